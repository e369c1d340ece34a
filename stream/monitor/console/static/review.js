// The review queue: one key a post. The page moves on at once, and labels are sent in order.
import { $, empty, html, show } from "./dom.js";
import * as format from "./format.js";
import { showDrift, showProgress } from "./health.js";
import { LABELS, labeller, rename, vote } from "./labeller.js";
import { Refusal, ask, choose, chosen, trouble } from "./state.js";

const STRATEGIES = {
  "uncertain-diverse": "Uncertain and diverse",
  boundary: "Nearest the boundary",
  "feature-centroids": "Feature centroids",
  "probability-centroids": "Probability centroids",
  random: "Random",
};
const REFRESH_MS = 5000;
const MOST_SKIPPED = 300;
const HISTORY_ROWS = 5;

let items = [];
let loading = true;
let turn = 0;
let sending = Promise.resolve();
/** What has been done, oldest first. A skip has no label. */
const done = [];

async function load() {
  const mine = ++turn;
  [items, loading] = [[], true];
  render();
  await sending;
  const skipped = done.filter(({ label }) => !label).map(({ item }) => item.digest);
  const question = { ...chosen(), labeller: labeller(), skipped: skipped.slice(-MOST_SKIPPED) };
  try {
    const answer = await ask("queue", question);
    if (mine !== turn) return;
    items = answer.items;
    showOptions(answer);
  } catch (error) {
    if (mine !== turn) return;
    show($("#notice"), trouble(error));
  }
  loading = false;
  render();
  refreshProgress();
}

function answer(label) {
  if (!items.length) return;
  const step = { item: items.shift(), label, name: labeller() };
  done.push(step);
  if (label) {
    send(step, label, (error) => {
      if (done.includes(step)) done.splice(done.indexOf(step), 1);
      if (!(error instanceof Refusal)) offer(step.item);
    });
  }
  if (items.length) render();
  else load();
}

function undo() {
  const step = done.pop();
  if (!step) return;
  if (step.label) {
    send({ ...step, item: { ...step.item, reason: null } }, step.item.mine, () => done.push(step));
  }
  offer(step.item);
}

/** Put a post back on top. A batch that is on its way may hold it too, and is dropped. */
function offer(item) {
  turn++;
  [items, loading] = [[item, ...items.filter((other) => other !== item)], false];
  render();
}

function send({ item, name }, label, failed) {
  sending = sending
    .then(() => vote(item, label, name))
    .then(
      () => show($("#notice")),
      (error) => {
        show($("#notice"), `That was not saved. ${trouble(error)}`);
        failed(error);
        render();
      },
    );
}

function render() {
  const [item] = items;
  const labelled = done.filter(({ label }) => label);
  show($("#question"), `How does the writer feel${item?.towards ? ` about ${item.towards}` : ""}?`);
  show($("#tally"), `${format.count(labelled.length)} labelled on this visit`);
  show($("#card"), item ? card(item) : html("p", { class: "empty" }, nothing()));
  for (const button of document.querySelectorAll("[data-press]")) {
    button.disabled = button.dataset.press === "z" ? !done.length : !item;
  }
  const rows = done.slice(-HISTORY_ROWS).reverse().map(historyRow);
  show($("#history ol"), rows.length ? rows : empty("Your last labels show here. Z undoes them."));
}

const nothing = () =>
  loading
    ? "Choosing posts…"
    : "Nothing is left to label. Posts that name a brand will show here as they come.";

const card = (item) => [
  item.reason === "tie" &&
    html("span", { class: "badge warning" }, "The labellers are split: look again"),
  html("blockquote", { dir: "auto", "data-id": item.id }, item.text),
  html(
    "footer",
    { class: "aside" },
    [...item.brands, item.lang, item.source].map((note) => note && html("bdi", {}, note)),
  ),
];

const historyRow = ({ item, label }) =>
  html(
    "li",
    { class: label ?? "apart" },
    html("b", {}, format.capital(label ?? "skipped")),
    html("bdi", {}, item.text),
  );

function showOptions({ strategy, strategies, languages }) {
  const fill = (select, options, value) => {
    show(
      select,
      options.map(([value, caption]) => html("option", { value }, caption)),
    );
    select.value = value;
  };
  const spoken = languages.map((code) => [code, format.language(code)]);
  fill($("#lang"), [["", "All"], ...spoken], chosen().lang ?? "");
  const captioned = strategies.map((name) => [name, STRATEGIES[name] ?? name]);
  fill($("#strategy"), captioned, strategy);
}

// A failure of these shows as soon as a label is sent or a batch is asked for.
const refreshProgress = () => ask("progress").then(showProgress, () => {});
const refreshDrift = () => ask("drift").then(showDrift, () => {});

const ACTIONS = {
  ...Object.fromEntries(LABELS.map((label, index) => [index + 1, () => answer(label)])),
  s: () => answer(null),
  z: undo,
};

addEventListener("keydown", (event) => {
  // By position too, because a French keyboard has its digits under Shift.
  const key = /^Digit(\d)/.exec(event.code)?.[1] ?? event.key?.toLowerCase();
  const modified = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  if (event.repeat || modified || event.target.closest("input, select")) return;
  ACTIONS[key]?.();
});
for (const button of document.querySelectorAll("[data-press]")) {
  button.onclick = ACTIONS[button.dataset.press];
}
for (const select of [$("#lang"), $("#strategy")]) {
  select.onchange = () => {
    choose({ [select.id]: select.value });
    select.blur();
  };
}
$("#labeller").value = labeller();
$("#labeller").onchange = ({ target }) => {
  target.value = rename(target.value);
  target.blur();
  load();
};
$("#options").onsubmit = (event) => event.preventDefault();
addEventListener("hashchange", load);

(async function keepFresh() {
  if (!document.hidden) await Promise.all([refreshDrift(), refreshProgress()]);
  if (!document.hidden && !items.length && !loading) load();
  setTimeout(keepFresh, REFRESH_MS);
})();
load();
