// The parts of the page that sum up: sources, brand cards, figures, alerts and share of voice.
import { $, empty, html, pathThrough, show, svg } from "./dom.js";
import * as format from "./format.js";
import { lookAtPosts } from "./posts.js";
import { choose } from "./state.js";

const HEADLINES = { negative_share: "negative posts are up", volume: "volume is up" };

export function showSources({ sources, now }) {
  const lastPost = ({ last_post }) =>
    last_post ? `last post ${format.ago(now - last_post)}` : "no post yet";
  const pill = (source) =>
    html(
      "li",
      { class: source.state },
      html("b", {}, source.name),
      ` ${source.state} · ${lastPost(source)}`,
    );
  show($("#sources"), sources.map(pill));
  const stopped = sources.filter(({ state }) => state === "down" || state === "silent");
  const stale = stopped.length > 0 && !sources.some(({ state }) => state === "live");
  const sentences = stopped.map(
    ({ name, state, last_post }) =>
      `Source ${name} is ${state}${last_post ? `; its last post was at ${format.moment(last_post)}` : ""}. `,
  );
  document.body.classList.toggle("stale", stale);
  show($("#notice"), sentences.join("") + (stale ? "These figures are not live." : ""));
}

export function showWelcome({ sources }) {
  const flowing = sources.some(({ last_post }) => last_post);
  show($("#welcome h2"), flowing ? "No post has named a brand yet" : "Waiting for the first post");
  show(
    $("#welcome p"),
    flowing
      ? "Posts are being scored, and those that match a brand's query will show here. Brands are set like this:"
      : "Nothing has been scored so far. This follows a brand on a free live source:",
  );
}

export function showBoard(board) {
  const brand = board.brands.find(({ name }) => name === board.chart.brand);
  const { start, end } = board.period;
  show(
    $("#brands"),
    board.brands.map((each) => card(each, each === brand)),
  );
  show($("#brand-name"), brand.name);
  show(
    $("#period"),
    brand.current.volume ? format.span(start, end) : "No posts in this period; try All",
  );
  show($("#figures"), figures(brand));
  show($("#voice ol"), voices(board.brands));
  show(
    $("#alerts ol"),
    board.alerts.length
      ? board.alerts.map(alertItem)
      : empty(
          "None in this period. An alert comes when negative posts or volume rise well above a brand's own history.",
        ),
  );
  const urgent = board.alerts.filter(({ ongoing }) => ongoing).map(({ alert }) => headline(alert));
  show($("#announcer"), urgent.join(". "));
  document.title = `${urgent.length ? `(${urgent.length}) ` : ""}${brand.name} · Moodwire`;
}

const headline = (alert) => `${alert.brand}: ${HEADLINES[alert.kind]}`;

/** A move that chance could explain gets no colour. */
const isRealChange = (current, previous) =>
  previous &&
  (current.interval[0] > previous.interval[1] || current.interval[1] < previous.interval[0]);

function card({ name, troubled, current, previous, trend }, pressed) {
  const known = trend.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  // At least 100 points tall, so that noise looks small.
  const y = (value) => 0.5 - (value - (low + high) / 2) / Math.max(1, high - low);
  const line = pathThrough(
    trend.map((value, i) => value !== null && [i / (trend.length - 1), y(value)]),
  );
  return html(
    "button",
    {
      class: `panel card ${troubled ? "troubled" : ""}`,
      "data-key": name,
      "aria-pressed": pressed,
      onclick: () => choose({ brand: name }),
    },
    html(
      "span",
      { class: "name" },
      html("bdi", {}, name),
      troubled && html("span", { class: "badge" }, "Alert"),
    ),
    html(
      "span",
      { class: "net", title: "Net sentiment, from −100 to +100" },
      html("b", {}, format.net(current.net)),
      format.change(current.net, previous?.net, isRealChange(current, previous) ? 1 : 0),
    ),
    svg(
      "svg",
      { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true },
      svg("path", { d: line }),
    ),
    html(
      "span",
      { class: "aside" },
      `${format.count(current.volume)} posts · ${format.percent(current.negative_share)} negative`,
    ),
  );
}

function figures({ current, previous }) {
  const figure = (name, value, change) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, html("b", {}, value), change));
  const interval =
    current.judged &&
    html(
      "span",
      { class: "change", title: "95% interval" },
      current.interval.map(format.net).join(" to "),
    );
  return [
    figure("Net sentiment", format.net(current.net), interval),
    figure(
      "Negative",
      format.percent(current.negative_share),
      format.change(
        current.negative_share,
        previous?.negative_share,
        isRealChange(current, previous) ? -1 : 0,
      ),
    ),
    figure(
      "Posts",
      format.count(current.volume),
      format.change(current.volume / previous?.volume, 1, 0, "%"),
    ),
    figure(
      "Reposts · copies",
      `${format.count(current.reposts)} · ${format.count(current.copies)}`,
    ),
  ];
}

function voices(brands) {
  const heard = brands.filter(({ current }) => current.share_of_voice);
  heard.sort((a, b) => b.current.share_of_voice - a.current.share_of_voice);
  const row = ({ name, current, previous }) => {
    const width = `${(100 * current.share_of_voice) / heard[0].current.share_of_voice}%`;
    const part = (tone) =>
      current[tone] > 0 && html("i", { class: tone, style: { flex: current[tone] } });
    return html(
      "li",
      {},
      html(
        "button",
        { class: "bars", "data-key": name, onclick: () => choose({ brand: name }) },
        html("bdi", {}, name),
        html(
          "span",
          {},
          format.percent(current.share_of_voice),
          format.change(current.share_of_voice, previous?.share_of_voice),
        ),
        html(
          "span",
          { class: "track", style: { width } },
          ["negative", "neutral", "positive"].map(part),
        ),
      ),
    );
  };
  return heard.length ? heard.map(row) : empty("No brand was named in this period.");
}

function alertItem({ alert, until, ongoing }) {
  const start = Date.parse(alert.start) / 1000;
  const category = alert.kind === "negative_share" ? "negative" : null;
  const open = () => lookAtPosts({ brand: alert.brand, start, end: until, category, search: null });
  return html(
    "li",
    {},
    html(
      "button",
      { class: ongoing ? "ongoing" : "", "data-key": alert.id, "data-until": until, onclick: open },
      html(
        "span",
        { class: "heading" },
        html("b", {}, headline(alert)),
        ongoing && html("span", { class: "badge" }, "Now"),
      ),
      html("span", {}, alert.summary),
      alert.terms.length > 0 &&
        html("span", { class: "aside" }, alert.terms.map(({ term }) => term).join(" · ")),
      html(
        "span",
        { class: "aside" },
        ongoing ? `Since ${format.moment(start)}` : format.span(start, until),
      ),
    ),
  );
}
