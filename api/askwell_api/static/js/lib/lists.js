import { get, poll } from "./api.js";
import { fill } from "./dom.js";
import { pager } from "./widgets.js";

/**
 * Show one of the API's lists a page at a time, and keep it current while `goesOn(items)`.
 * Returns `refresh`, and `restart` for when what `filters()` gives has changed.
 */
export function liveList(element, path, { filters, limit, render, goesOn }) {
  let cursors = [];

  function show({ items, next }) {
    const goTo = (trail) => () => ((cursors = trail), refresh());
    const previous = cursors.length > 0 && goTo(cursors.slice(0, -1));
    fill(element, render(items), pager(`Page ${cursors.length + 1}`, previous, next && goTo([...cursors, next])));
  }

  async function load() {
    const parameters = { ...filters(), limit, cursor: cursors.at(-1) };
    // With the parameters in the reply, a new filter redraws even a list that it leaves the same.
    return { ...(await get(path, parameters)), parameters };
  }

  const refresh = poll(load, show, { goesOn: ({ items }) => goesOn(items) });
  return { refresh, restart: () => ((cursors = []), refresh()) };
}
