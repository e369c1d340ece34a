// How the model is doing: drift, live accuracy, and the labels so far.
import { $, empty, html, show } from "./dom.js";
import * as format from "./format.js";

const tenths = (share) => `${(share * 100).toFixed(1)}%`;
const CAPTIONS = {
  unfamiliar_words: "Unfamiliar words",
  new_word: "Top new word",
  confidence: "Confidence",
};
// A meter is full at this score, so that the mark for drift stands inside it.
const FULL_SCORE = 1.5;

export function showDrift({ profiled, languages }) {
  const none = profiled
    ? "Drift is measured once a language has 100 recent posts."
    : "The serving model has no training profile to measure against.";
  show($("#drift ol"), languages.length ? languages.map(language) : empty(none));
}

const language = ({ lang, posts, score, signals, words }) =>
  html(
    "li",
    {},
    html(
      "div",
      { class: "heading" },
      html(
        "span",
        {},
        html("b", {}, format.language(lang)),
        html("span", { class: "aside" }, ` · newest ${format.count(posts)} posts`),
      ),
      html(
        "span",
        { class: `badge ${score < 1 ? "calm" : "warning"}` },
        score < 1 ? "Steady" : "Drifting",
      ),
    ),
    Object.entries(signals).map(meter),
    html(
      "p",
      { class: "words", title: "The commonest unfamiliar words, and how many posts hold each" },
      words.map(([word, count]) =>
        html("span", {}, html("bdi", {}, word), html("span", { class: "change" }, count)),
      ),
    ),
  );

function meter([name, signal]) {
  const caption = CAPTIONS[name] ?? `${format.capital(signal.label)} share`;
  const written = name === "unfamiliar_words" ? tenths : format.percent;
  const width = `${100 * Math.min(1, signal.score / FULL_SCORE)}%`;
  return html(
    "div",
    { class: `signal ${signal.score < 1 ? "" : "warning"}` },
    html("span", {}, caption),
    html("span", { class: "meter" }, html("i", { style: { width } })),
    html(
      "span",
      { class: "change" },
      written(signal.value),
      name === "new_word" ? " of posts" : `, usual ${written(signal.usual)}`,
    ),
  );
}

export function showProgress({ standing, accuracy }) {
  const about = accuracy
    ? `Of the serving model, on ${format.count(accuracy.posts)} posts drawn at random and never trained on.`
    : "One post in five is drawn at random and never trained on. Your labels on those measure the model.";
  show($("#accuracy div"), accuracy && estimate(accuracy), html("p", { class: "aside" }, about));
  const figure = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  show(
    $("#standing dl"),
    figure("Posts", format.count(standing.posts)),
    figure("Set aside", format.count(standing.set_aside)),
    figure("Ties", format.count(standing.ties)),
    figure("Agreement", format.percent(standing.agreement)),
  );
  const people = Object.entries(standing.labellers).map(([name, votes]) => `${name} ${votes}`);
  const alpha = standing.alpha === null ? "" : `, alpha ${standing.alpha.toFixed(2)}`;
  show(
    $("#standing p"),
    people.length > 0 && `${people.join(" · ")}. `,
    standing.shared > 0 &&
      `Agreement is on ${format.count(standing.shared)} shared posts${alpha}. `,
    "To teach the model, run ",
    html("code", {}, "moodwire retrain"),
    ".",
  );
}

const estimate = ({ share, interval }) =>
  html(
    "p",
    { class: "estimate" },
    html("b", {}, format.percent(share)),
    html("span", { class: "change" }, `95% interval ${interval.map(format.percent).join(" to ")}`),
  );
