// Talking to the API. Paths are relative to /api/v1.

import { clearTrouble, showTrouble, url } from "./page.js";

export const apiUrl = (path, parameters) => url(`/api/v1${path}`, parameters);
export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
export const isActive = ({ status }) => ["queued", "running", "processing"].includes(status);

/** A problem document. `status` is 0 where the service could not be reached. */
export class Problem extends Error {
  constructor({ status, detail, errors }) {
    super(detail);
    this.status = status;
    this.errors = errors ?? [{ field: "", message: detail }];
  }
}

/** The response to a request that succeeded. `body` is form data, or is sent as JSON. */
export async function request(method, path, { parameters, body, headers = {} } = {}) {
  if (body && !(body instanceof FormData)) {
    body = JSON.stringify(body);
    headers = { ...headers, "Content-Type": "application/json" };
  }
  // After Back, a browser would otherwise reuse its stored reply without asking the service.
  const response = await fetch(apiUrl(path, parameters), { method, body, headers, cache: "no-cache" }).catch(() => {
    throw new Problem({ status: 0, detail: "the service cannot be reached" });
  });
  if (response.ok) return response;
  // The page's own route then sends the browser to the login, and back here afterwards.
  if (response.status === 401) location.reload();
  const { status } = response;
  throw new Problem(await response.json().catch(() => ({ status, detail: `error ${status}` })));
}

export const get = async (path, parameters) => (await request("GET", path, { parameters })).json();
export const post = async (path, body, headers) => (await request("POST", path, { body, headers })).json();
export const remove = (path, parameters) => request("DELETE", path, { parameters });

/** Every item of a list, however many pages it has. */
export async function getAll(path, parameters) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { ...parameters, limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/**
 * Call `show` with what `load` gives, and again whenever that changes, for as long as `goesOn`.
 * The browser revalidates each reply by its ETag, so an unchanged one costs a few bytes.
 * An outage is waited out; any other refusal ends it, and goes to `onGiveUp`.
 * Returns a function that loads at once, and drops any reply that is still on its way.
 */
export function poll(load, show, { goesOn = () => true, seconds = 2, onGiveUp } = {}) {
  let timer, shown, troubled;
  let turn = 0;

  const later = () => (timer = setTimeout(() => (document.hidden ? later() : refresh()), seconds * 1000));

  async function refresh() {
    clearTimeout(timer);
    const mine = ++turn;
    try {
      const reply = await load();
      if (mine !== turn) return;
      if (troubled) clearTrouble();
      troubled = false;
      const text = JSON.stringify(reply);
      if (text !== shown) await show(reply);
      shown = text;
      if (mine === turn && goesOn(reply)) later();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (mine !== turn) return;
      showTrouble(error);
      troubled = true;
      if (error.status === 0 || error.status >= 500) later();
      else onGiveUp?.(error);
    }
  }

  refresh();
  return refresh;
}
