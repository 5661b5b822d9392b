// This browser tab at one campaign's desk: its id, and the answers that it can undo.

import { randomKey } from "../lib/api.js";

const MOST_UNDONE = 1000;

/** It outlives a reload. It is stored only while the page is away, so a duplicated tab starts its own. */
export function openSession(path) {
  const key = `askwell-session ${path}`;
  const session = JSON.parse(sessionStorage.getItem(key)) ?? { id: randomKey(), answered: [] };
  sessionStorage.removeItem(key);
  addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify({ ...session, answered: session.answered.slice(-MOST_UNDONE) })));
  return session;
}
