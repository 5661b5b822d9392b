// What every page's script shares with the frame in base.html.

import { byId, fill, h } from "./dom.js";

const { dataset } = document.documentElement;

export const given = JSON.parse(byId("given").textContent);
export const canWrite = "canWrite" in dataset;
export const address = new URLSearchParams(location.search);

/** A URL on this service. Empty parameters are left out. */
export function url(path, parameters = {}) {
  const filled = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return dataset.root + path + (filled.length ? `?${new URLSearchParams(filled)}` : "");
}

/** Keep a view's choices in the address bar, so that it can be reloaded and shared. */
export function remember(choices) {
  for (const [key, value] of Object.entries(choices)) {
    if (value) address.set(key, value);
    else address.delete(key);
  }
  history.replaceState(null, "", address.size ? `?${address}` : location.pathname);
}

export function setTitle(title) {
  document.title = `${title} · askwell`;
  document.querySelector("h1").textContent = title;
}

export function showTrouble(error) {
  const lead = error.status === 404 ? "Not found" : "That did not work";
  fill(byId("trouble"), h("strong", `${lead}: `), error.message);
  byId("trouble").hidden = false;
  for (const waiting of document.querySelectorAll("[aria-busy]")) waiting.removeAttribute("aria-busy");
}

export function clearTrouble() {
  byId("trouble").hidden = true;
}

let bringUpToDate = null;

/**
 * Back restores a page as it was left, though its reader may have signed out or its data changed.
 * So it stays blank while it reloads. A form keeps what was typed by giving an `update` instead,
 * which must ask the API for something.
 */
export const onReturn = (update) => (bringUpToDate = update);

addEventListener("pagehide", ({ persisted }) => persisted && document.body.classList.add("stale"));
addEventListener("pageshow", async ({ persisted }) => {
  if (!persisted) return;
  const isUpToDate = await bringUpToDate?.().then(() => true, () => false);
  if (isUpToDate) document.body.classList.remove("stale");
  else location.reload();
});
addEventListener("unhandledrejection", (event) => showTrouble(event.reason));
addEventListener("error", (event) => event.error && showTrouble(event.error));
