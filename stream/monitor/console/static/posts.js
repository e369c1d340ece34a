// The posts behind the chosen brand and time, and the terms that are rising in them.
import { $, empty, html, show, showChoices } from "./dom.js";
import * as format from "./format.js";
import { LABELS, labeller, vote } from "./labeller.js";
import { Refusal, ask, choose, chosen, query, trouble } from "./state.js";

const CATEGORIES = [
  [undefined, "All"],
  ["negative", "Negative"],
  ["neutral", "Neutral"],
  ["positive", "Positive"],
  ["repost", "Reposts"],
  ["copy", "Copies"],
];
const SKIPPED = { unsupported_language: "Language not supported", no_text: "No text" };
const SIGNS = { negative: "−", neutral: "0", positive: "+" };
const TERMS_EVERY_MS = 10000;
const TYPING_PAUSE_MS = 200;

const [search, scroller, more] = [$("#search"), $("#posts .scroller"), $("#more")];
let listed = { view: null, question: null, posts: [], next: null };
let terms = { view: null, asked: 0 };
let typing = null;

/** `isCurrent` turns false once the user has chosen something else. */
export async function showPosts(board, isCurrent) {
  const { start = board.period.start, end = board.period.end, category, search: words } = chosen();
  const question = { brand: board.chart.brand, start, end, category, search: words };
  const view = question.brand + location.hash;
  showFilters(question);
  // The list holds still while someone is reading down it, or is about to correct a post.
  const reading =
    scroller.scrollTop > 0 ||
    scroller.querySelector(".correct:hover, .correct :focus-visible") ||
    (scroller.contains(getSelection().anchorNode) && !getSelection().isCollapsed);
  if (view !== listed.view || !reading) {
    const page = await askPosts(question).catch(refusedPage);
    if (!isCurrent()) return;
    if (view !== listed.view) scroller.scrollTop = 0;
    list({ view, question, ...page });
  }
  if (view !== terms.view || Date.now() - terms.asked > TERMS_EVERY_MS) {
    const answer = await ask("terms", { brand: question.brand, start, end });
    if (!isCurrent()) return;
    terms = { view, asked: Date.now() };
    showTerms(answer);
  }
}

/** On a phone the list is a screen or two further down. */
export function lookAtPosts(changes) {
  choose(changes);
  $("#posts").scrollIntoView({ block: "nearest" });
}

const askPosts = (question) => ask("posts", { ...question, labeller: labeller() });

/** Pressing one's own label again withdraws it. The post stays in its place, whatever the filter. */
async function correct(post, label) {
  let fresh;
  try {
    await vote(post, label === post.mine ? null : label);
    const { posts } = await askPosts({
      brand: listed.question.brand,
      before: BigInt(post.key) + 1n,
    });
    fresh = posts.find(({ id }) => id === post.id);
  } catch (error) {
    fresh = { ...post, problem: `Not saved. ${trouble(error)}` };
  }
  list({ ...listed, posts: listed.posts.map((each) => (each.id === fresh?.id ? fresh : each)) });
}

function corrections(post) {
  const button = (label) =>
    html(
      "button",
      {
        class: label,
        title: `Label as ${label}`,
        "aria-label": `Label as ${label}`,
        "aria-pressed": label === post.mine,
        "data-key": `${label} ${post.id}`,
        onclick: () => correct(post, label),
      },
      SIGNS[label],
    );
  return html("span", { class: "correct" }, LABELS.map(button));
}

function refusedPage(error) {
  if (error instanceof Refusal) return { posts: [], next: null, problem: error.message };
  throw error;
}

function showFilters(question) {
  showChoices($("#categories"), CATEGORIES, question.category, (category) => choose({ category }));
  if (typing === null) search.value = question.search ?? "";
  $("#moment").hidden = !chosen().start;
  show($("#moment"), `${format.span(+question.start, +question.end)}  ✕`);
  $("#download").href = `api/posts.csv?${query(question)}`;
}

function list(latest) {
  listed = latest;
  const { posts, next, question, problem } = listed;
  const none = question.search
    ? "No post here holds all of these words. Search matches whole words."
    : "No such posts in this period. Try a longer one.";
  show($("#posts ol"), posts.length ? posts.map(postItem) : empty(problem ?? none));
  more.hidden = !next;
}

function postItem(post) {
  const verdict = post.label
    ? `${format.capital(post.label)} ${post.labelled ? "✓" : format.net(post.score)}`
    : SKIPPED[post.skipped];
  const apart = ["repost", "copy"].includes(post.category) && post.category;
  const link = linkTo(post);
  const attributes = { href: link, "data-key": post.id, target: "_blank", rel: "noreferrer" };
  return html(
    "li",
    { class: `post ${post.label ?? ""}`, "data-id": post.id },
    html("p", { dir: "auto" }, post.text),
    html(
      "footer",
      {},
      html("b", post.labelled ? { title: "Labelled by a person" } : {}, verdict),
      [
        post.lang,
        apart,
        post.edited && "edited",
        post.undated && "undated",
        post.tied && "labellers split",
        post.problem,
      ]
        .filter(Boolean)
        .map((note) => html("span", {}, note)),
      post.source && (link ? html("a", attributes, post.source) : html("span", {}, post.source)),
      corrections(post),
      html("time", {}, format.moment(post.time)),
    ),
  );
}

function linkTo({ id, source }) {
  if (source === "x" && /^\d+$/.test(id)) return `https://x.com/i/status/${id}`;
  if (source === "mastodon" && id.startsWith("https://")) return id;
  const at = /^at:\/\/([\w:.-]+)\/app\.bsky\.feed\.post\/(\w+)$/.exec(id);
  return at && `https://bsky.app/profile/${at[1]}/post/${at[2]}`;
}

function showTerms({ terms, compared }) {
  const chip = ({ term, posts, expected }) =>
    html(
      "li",
      {},
      html(
        "button",
        { "data-key": term, onclick: () => lookAtPosts({ search: term }) },
        html("bdi", {}, term),
        html(
          "span",
          { class: "change" },
          expected ? `×${(posts / expected).toFixed(posts < 10 * expected ? 1 : 0)}` : "new",
        ),
      ),
    );
  const none = compared
    ? "No word stands out from before."
    : "There are no earlier posts to compare with yet.";
  show($("#terms ol"), terms.length ? terms.map(chip) : empty(none));
}

more.onclick = async () => {
  const asked = listed;
  const page = await askPosts({ ...asked.question, before: asked.next });
  if (listed === asked) list({ ...asked, posts: [...asked.posts, ...page.posts], next: page.next });
};

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = null;
    choose({ search: search.value });
  }, TYPING_PAUSE_MS);
};

$("#moment").onclick = () => {
  choose({ start: null, end: null });
  $("#chart").focus({ preventScroll: true });
};
