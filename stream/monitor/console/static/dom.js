// Everything on the page is built here, from text nodes, so a post can never become markup.

export const $ = (selector) => document.querySelector(selector);

export const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);

export const svg = (tag, ...rest) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

function fill(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.onclick = value;
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat().filter((child) => child || child === 0);

/** Replace an element's content if it differs. Keyboard focus stays with its `data-key`. */
export function show(parent, ...children) {
  const fresh = parent.cloneNode();
  fresh.append(...present(children));
  if (fresh.isEqualNode(parent)) return;
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...fresh.childNodes);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const empty = (text) => html("li", { class: "empty" }, text);

/** Buttons of which one is pressed. `options` are pairs of a value and its caption. */
export function showChoices(parent, options, chosen, choose) {
  const button = ([value, caption]) =>
    html(
      "button",
      { "data-key": caption, "aria-pressed": value === chosen, onclick: () => choose(value) },
      caption,
    );
  show(parent, options.map(button));
}

/** An SVG path through points, lifted where one is null. A lone point shows as a dot. */
export function pathThrough(points) {
  const step = (point, index) => (points[index - 1] ? `L${point}` : `M${point}h0`);
  return points.map((point, index) => (point ? step(point, index) : "")).join("");
}
