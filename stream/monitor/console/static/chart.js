// Net sentiment above, volume below, on one time axis, with outages, models and incidents marked.
import { $, html, pathThrough, show, svg } from "./dom.js";
import * as format from "./format.js";
import { DAY, HOUR, MINUTE } from "./format.js";
import { choose, chosen } from "./state.js";

const TICK_STEPS = [
  5 * MINUTE,
  10 * MINUTE,
  30 * MINUTE,
  HOUR,
  2 * HOUR,
  3 * HOUR,
  6 * HOUR,
].concat([1, 2, 7, 14, 30, 91, 365, 1826, 7305].map((days) => days * DAY));
const STACK = {
  negative: (point) => point.negative,
  neutral: (point) => point.neutral,
  positive: (point) => point.positive,
  apart: (point) => point.volume - point.judged,
};

const chart = $("#chart");
let board = null;
let frame = null;
let cursor = null;

export function showChart(latest) {
  board = latest;
  draw();
}

function draw() {
  if (!board?.chart || !chart.clientWidth) return;
  const { start, end, step } = board.period;
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const [left, right, bottom] = [2.25 * rem, chart.clientWidth - 6, chart.clientHeight - 1.4 * rem];
  const x = (time) => left + ((right - left) * (clamp(time, start, end) - start)) / (end - start);
  const middle = (index) => x(start + (index + 0.5) * step);
  frame = { rem, left, right, top: 1.75 * rem, split: bottom * 0.6, bottom, x, middle };
  const hatch = { id: "hatch", width: 8, height: 8, patternUnits: "userSpaceOnUse" };
  show(
    $("#chart svg"),
    svg("pattern", hatch, svg("path", { d: "M0,8L8,0" })),
    drawMarks(),
    chosen().start && strip("chosen", +chosen().start, +chosen().end),
    drawSentiment(),
    drawVolume(),
    drawTimes(),
    svg("g", { id: "cursor" }),
  );
  drawCursor();
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const path = (name, d) => svg("path", { class: name, d });
const label = (x, y, text, anchor, name = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: name }, text);

function strip(name, start, end) {
  const { x, top, bottom } = frame;
  const width = Math.max(1, x(end) - x(start));
  return svg("rect", { class: name, x: x(start), y: top, width, height: bottom - top });
}

function rule(y, text, name = "grid") {
  const { left, right, rem } = frame;
  return [path(name, `M${left},${y}H${right}`), label(left - rem / 2, y + rem / 4, text, "end")];
}

function drawSentiment() {
  const { points, previous } = board.chart;
  const { top, split, middle, rem } = frame;
  const values = [...points, ...previous].map((point) => point.net ?? 0);
  const low = Math.max(-1, Math.floor(Math.min(-0.1, ...values) * 4 - 0.2) / 4);
  const high = Math.min(1, Math.ceil(Math.max(0.1, ...values) * 4 + 0.2) / 4);
  const y = (value) => top + ((split - top) * (high - clamp(value, low, high))) / (high - low);
  const spots = (list) => list.map((point, i) => point.net !== null && [middle(i), y(point.net)]);
  const ticks = [-1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1].filter(
    (tick) => tick >= low && tick <= high && (high - low <= 1.25 || tick % 0.5 === 0),
  );
  const edge = (i, side) => [middle(i), y(points[i].interval[side])];
  const band = runsOf(points).map((run) => {
    const outline = [...run.map((i) => edge(i, 1)), ...run.toReversed().map((i) => edge(i, 0))];
    return `M${outline.join("L")}Z`;
  });
  const dots = spots(points).filter(
    (spot, i, all) => spot && !all[i + 1] && (!all[i - 1] || i === all.length - 1),
  );
  return [
    label(0, rem * 0.9, "Net sentiment", "start", "title"),
    ...ticks.flatMap((tick) => rule(y(tick), format.net(tick), tick ? "grid" : "zero")),
    path("band", band.join("")),
    path("previous", pathThrough(spots(previous))),
    path("line", pathThrough(spots(points))),
    ...dots.map(([cx, cy]) => svg("circle", { class: "dot", cx, cy, r: rem / 4 })),
  ];
}

/** The indexes of each unbroken stretch of points that have a sentiment. */
function runsOf(points) {
  const runs = [];
  points.forEach((point, index) => {
    if (point.net === null) return;
    if (runs.at(-1)?.at(-1) === index - 1) runs.at(-1).push(index);
    else runs.push([index]);
  });
  return runs;
}

function drawVolume() {
  const { points, previous } = board.chart;
  const { left, right, split, bottom, middle, rem } = frame;
  const most = Math.max(2, ...[...points, ...previous].map((point) => point.volume));
  const unit = Math.ceil(10 ** Math.floor(Math.log10(most / 2)) / 2);
  const high = 2 * unit * Math.ceil(most / 2 / unit);
  const y = (posts) => bottom - ((bottom - split - 2.4 * rem) * posts) / high;
  const width = ((right - left) / points.length) * 0.74;
  const stacked = points.map(() => 0);
  const bars = Object.entries(STACK).map(([name, postsOf]) => {
    const bar = (point, i) => {
      const [from, to] = [stacked[i], (stacked[i] += postsOf(point))];
      return `M${middle(i) - width / 2},${y(from)}V${y(to)}h${width}V${y(from)}Z`;
    };
    return path(`stack ${name}`, points.map(bar).join(""));
  });
  const before = previous.map((point, i) => point.volume && [middle(i), y(point.volume)]);
  return [
    label(0, split + 1.6 * rem, `Posts per ${format.length(board.period.step)}`, "start", "title"),
    ...[0, high / 2, high].flatMap((tick) => rule(y(tick), format.compact(tick))),
    ...bars,
    path("previous", pathThrough(before)),
  ];
}

function drawTimes() {
  const { start, end } = board.period;
  const { left, right, bottom, x, rem } = frame;
  const step = TICK_STEPS.find((step) => ((right - left) * step) / (end - start) > 5 * rem);
  const zone = new Date(end * 1000).getTimezoneOffset() * MINUTE;
  const labels = [];
  for (let time = Math.ceil((start - zone) / step) * step + zone; time < end; time += step) {
    const text = (time - zone) % DAY ? format.clock(time) : format.day(time + HOUR);
    if (x(time) < right - 1.25 * rem)
      labels.push(label(x(time), bottom + 1.15 * rem, text, "middle"));
  }
  return labels;
}

/** Everything that explains the curve, other than mood. */
function marks() {
  const { brand, outages, models } = board.chart;
  const silences = board.sources
    .filter(({ state, last_post }) => ["down", "silent"].includes(state) && last_post)
    .map(({ name, last_post }) => ({ source: name, start: last_post, end: board.now }));
  const incidents = board.alerts.filter(({ alert }) => alert.brand === brand);
  return [
    ...incidents.map(({ alert, until }) => [
      "incident",
      Date.parse(alert.start) / 1000,
      until,
      "Alert",
    ]),
    ...[...outages, ...silences].map((gap) => [
      "outage",
      gap.start,
      gap.end,
      `No posts from ${gap.source}`,
    ]),
    ...models.map(({ time, model }) => ["model", time, time, "New model", `New model: ${model}`]),
  ].filter(([, start, end]) => start < board.period.end && end >= board.period.start);
}

function drawMarks() {
  const { x, top, right, rem } = frame;
  const taken = [[0, 6 * rem]];
  return marks().flatMap(([kind, start, end, text]) => {
    const reach = text.length * 0.21 * rem;
    const centre = clamp((x(start) + x(end)) / 2, 6 * rem + reach, right - reach);
    const free = taken.every(([from, to]) => centre + reach <= from || centre - reach >= to);
    if (free) taken.push([centre - reach, centre + reach]);
    return [strip(kind, start, end), free && label(centre, top - rem / 2, text, "middle", kind)];
  });
}

function stepAt(index) {
  const start = board.period.start + index * board.period.step;
  return { start, end: start + board.period.step };
}

function drawCursor() {
  const { points, previous } = board.chart;
  const index = Math.min(cursor ?? Infinity, points.length - 1);
  const [point, { start, end }] = [points[index], stepAt(index)];
  const rows = [
    [format.span(start, end), ""],
    ["Net sentiment", format.net(point.net)],
    point.judged && ["95% interval", point.interval.map(format.net).join(" to ")],
    previous[index].judged && ["Previous period", format.net(previous[index].net)],
    ...["volume", "positive", "neutral", "negative", "reposts", "copies", "skipped"]
      .filter((name) => point[name] || name === "volume")
      .map((name) => [format.capital(name), format.count(point[name])]),
    ...marks()
      .filter(([, from, to]) => from < end && to >= start)
      .map((mark) => [mark.at(-1), ""]),
  ].filter(Boolean);
  chart.setAttribute("aria-valuemax", points.length - 1);
  chart.setAttribute("aria-valuenow", index);
  chart.setAttribute("aria-valuetext", rows.map((row) => row.join(" ").trim()).join(", "));
  const tip = $("#tip");
  tip.hidden = cursor === null;
  show($("#cursor"), cursor !== null && strip("cursor", start, end));
  show(
    tip,
    rows.map(([name, value]) => html("p", {}, value && name, html("b", {}, value || name))),
  );
  const fits = frame.x(end) + 8 + tip.offsetWidth < frame.right;
  tip.style.left = `${Math.max(0, fits ? frame.x(end) + 8 : frame.x(start) - 8 - tip.offsetWidth)}px`;
}

function moveTo(index) {
  cursor = index === null ? null : clamp(index, 0, board.chart.points.length - 1);
  drawCursor();
}

function follow(event) {
  const across =
    (event.clientX - chart.getBoundingClientRect().left - frame.left) / (frame.right - frame.left);
  moveTo(Math.floor(across * board.chart.points.length));
}

chart.onpointermove = follow;
chart.onpointerleave = chart.onblur = () => moveTo(null);
chart.onfocus = () => moveTo(cursor ?? Infinity);
chart.onclick = (event) => {
  follow(event);
  choose(stepAt(cursor));
};
chart.onkeydown = (event) => {
  const from = cursor ?? board.chart.points.length - 1;
  const move = {
    ArrowLeft: -1,
    ArrowRight: 1,
    PageUp: -10,
    PageDown: 10,
    Home: -Infinity,
    End: Infinity,
  };
  if (event.altKey || event.metaKey) return;
  if (event.key in move) moveTo(from + move[event.key]);
  else if (event.key === "Enter" || event.key === " ") choose(stepAt(from));
  else return;
  event.preventDefault();
};
new ResizeObserver(draw).observe(chart);
