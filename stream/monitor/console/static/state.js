// What the user has chosen. It lives in the address, so any view can be bookmarked or shared.

export const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Change some of: brand, range, start, end, category, search, lang, strategy. Null clears one. */
export function choose(changes) {
  const hash = `#${query({ ...chosen(), ...changes })}`;
  // Typing is not worth a step of the Back button for each word.
  if ("search" in changes && chosen().search) location.replace(hash);
  else location.hash = hash;
}

export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0));

export class Refusal extends Error {}

export const trouble = (error) =>
  error instanceof Refusal
    ? `The monitor refused: ${error.message}`
    : "The monitor does not answer.";

export const tell = (path, body) =>
  ask(
    path,
    {},
    {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      keepalive: true,
    },
  );

/** The monitor's answer. Throws a Refusal with its reason, or another error if it is silent. */
export async function ask(path, values = {}, options = {}) {
  // Not relative to the page, whose address may hold the token: fetch refuses such a one.
  const url = new URL(`api/${path}?${query(values)}`, location.origin + location.pathname);
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(30000) });
  if (response.ok) return response.json();
  throw response.status < 500 ? new Refusal(await response.text()) : new Error(response.statusText);
}
