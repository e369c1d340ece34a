// Who is labelling. Each browser starts with a name of its own, so that two people never share a vote.
import { tell } from "./state.js";

export const LABELS = ["negative", "neutral", "positive"];

export const labeller = () =>
  (localStorage.labeller ||= `labeller-${Math.random().toString(36).slice(2, 6)}`);

export const rename = (name) => (localStorage.labeller = name.trim() || labeller());

/** No label withdraws the vote. */
export const vote = ({ id, digest, towards, reason }, label, name = labeller()) =>
  tell("labels", { id, digest, towards, reason, label, labeller: name });
