import { get, poll } from "./api.js";
import { fill } from "./dom.js";
import { address, remember } from "./page.js";
import { pager } from "./widgets.js";

/**
 * Show one of the API's lists a page at a time, and keep it current while `goesOn(items)`.
 * The address holds the cursors that lead to the page on show. `filters()` may give a `limit`.
 * Returns `refresh`, and `restart` for when what `filters()` gives has changed.
 */
export function liveList(element, path, { filters, limit, render, goesOn }) {
  const cursors = () => address.get("after")?.split("_") ?? [];

  function goTo(trail) {
    remember({ after: trail.join("_") });
    return refresh();
  }

  function show({ items, next }) {
    const trail = cursors();
    if (!items.length && trail.length) return void goTo(trail.slice(0, -1)); // Its items were deleted.
    const previous = trail.length > 0 && (() => goTo(trail.slice(0, -1)));
    fill(element, render(items), pager(`Page ${trail.length + 1}`, previous, next && (() => goTo([...trail, next]))));
  }

  async function load() {
    const parameters = { limit, ...filters(), cursor: cursors().at(-1) };
    // With the parameters in the reply, a new filter redraws even a list that it leaves the same.
    return { ...(await get(path, parameters)), parameters };
  }

  const refresh = poll(load, show, { goesOn: ({ items }) => goesOn(items) });
  return { refresh, restart: () => goTo([]) };
}
