// Asks the monitor every two seconds, and at once when the user chooses something.
import { showBoard, showSources, showWelcome } from "./board.js";
import { showChart } from "./chart.js";
import { $, show, showChoices } from "./dom.js";
import { moment } from "./format.js";
import { showPosts } from "./posts.js";
import { ask, choose, chosen, trouble } from "./state.js";

const REFRESH_MS = 2000;
const DRIFT_EVERY_MS = 30000;
const RANGES = ["1h", "6h", "24h", "7d", "30d"]
  .map((name) => [name, name])
  .concat([["all", "All"]]);

let turn = 0;
let timer = null;
let shown = null;

async function refresh() {
  const mine = ++turn;
  const isCurrent = () => mine === turn;
  clearTimeout(timer);
  try {
    const { brand, range } = chosen();
    const board = await ask("board", { brand, range });
    if (isCurrent()) await render(board, isCurrent);
  } catch (error) {
    if (isCurrent()) showTrouble(error);
  }
  if (isCurrent() && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

async function render(board, isCurrent) {
  shown = board;
  document.body.classList.remove("offline");
  $("main").hidden = $("#ranges").hidden = !board.chart;
  $("#welcome").hidden = Boolean(board.chart);
  showSources(board);
  if (!board.chart) return showWelcome(board);
  // Left alone, the page follows whichever brand is in trouble; a search or a chosen time stays put.
  if (!chosen().brand && (chosen().start || chosen().search)) {
    history.replaceState(
      null,
      "",
      `${location.hash}&brand=${encodeURIComponent(board.chart.brand)}`,
    );
  }
  showChoices($("#ranges"), RANGES, board.period.range, (range) =>
    choose({ range, start: null, end: null }),
  );
  showBoard(board);
  showChart(board);
  await showPosts(board, isCurrent);
}

function showTrouble(error) {
  const since = shown ? ` These figures are from ${moment(shown.now)}.` : "";
  document.body.classList.add("stale", "offline");
  show($("#notice"), trouble(error) + since);
}

async function flagDrift() {
  if (document.hidden) return;
  const { languages } = await ask("drift").catch(() => ({ languages: [] }));
  $("#drifting").hidden = languages.every(({ score }) => score < 1);
}

flagDrift();
setInterval(flagDrift, DRIFT_EVERY_MS);
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", refresh);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") choose({ start: null, end: null, search: null });
  if (event.key === "/" && event.target !== $("#search")) {
    event.preventDefault();
    $("#search").focus();
  }
});
refresh();
