// Numbers and times as people read them. Times are in the browser's zone.
import { html } from "./dom.js";

export const MINUTE = 60;
export const HOUR = 3600;
export const DAY = 86400;
const NONE = "–";

export const count = (number) => number.toLocaleString("en");
export const compact = (number) => number.toLocaleString("en", { notation: "compact" });
export const percent = (share) => (share === null ? NONE : `${Math.round(share * 100)}%`);

/** Net sentiment, from −100 to +100. */
export function net(value) {
  if (value === null) return NONE;
  const points = Math.round(value * 100);
  return (points > 0 ? "+" : points < 0 ? "−" : "") + Math.abs(points);
}

/** The move since the previous period. `good` is 1 if up is good, −1 if bad, 0 if neither. */
export function change(now, before, good = 0, unit = "") {
  if (!Number.isFinite(now) || !Number.isFinite(before)) return null;
  const points = Math.round((now - before) * 100);
  const tone = points * good > 0 ? "positive" : points * good < 0 ? "negative" : "";
  const text = `${points > 0 ? "▲ " : points < 0 ? "▼ " : "± "}${count(Math.abs(points))}${unit}`;
  return html("span", { class: `change ${tone}`, title: "Against the previous period" }, text);
}

const date = (time) => new Date(time * 1000);
const written = (time, parts) => date(time).toLocaleString("en-GB", parts);
export const clock = (time) => written(time, { hour: "2-digit", minute: "2-digit" });

export function day(time) {
  const thisYear = date(time).getFullYear() === new Date().getFullYear();
  return written(time, { day: "numeric", month: "short", year: thisYear ? undefined : "numeric" });
}

export const moment = (time) =>
  day(time) === day(Date.now() / 1000) ? clock(time) : `${day(time)} ${clock(time)}`;

export const span = (start, end) =>
  `${moment(start)} – ${day(start) === day(end) ? clock(end) : `${day(end)} ${clock(end)}`}`;

export function ago(seconds) {
  if (seconds < 10) return "just now";
  if (seconds < MINUTE) return `${seconds} s ago`;
  if (seconds < 2 * HOUR) return `${Math.floor(seconds / MINUTE)} min ago`;
  if (seconds < 2 * DAY) return `${Math.floor(seconds / HOUR)} h ago`;
  return `${count(Math.floor(seconds / DAY))} days ago`;
}

export function length(seconds) {
  const [size, unit] =
    seconds < HOUR ? [MINUTE, "minute"] : seconds < DAY ? [HOUR, "hour"] : [DAY, "day"];
  return seconds === size ? unit : `${seconds / size} ${unit}s`;
}

export const language = (code) => new Intl.DisplayNames("en", { type: "language" }).of(code);

export const capital = (word) => word[0].toUpperCase() + word.slice(1);
