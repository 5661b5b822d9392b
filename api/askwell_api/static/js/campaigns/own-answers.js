// The list of an annotator's own answers, from which any can be changed.

import { get } from "../lib/api.js";
import { byId, debounced, fill, h } from "../lib/dom.js";
import { pager, table } from "../lib/widgets.js";
import { nameOf } from "./subject.js";

const PAGE_SIZE = 10;
const GLIMPSE_LENGTH = 200;

export const labelText = (label) => (label === null ? "skipped" : [label].flat().join(", ") || "no class");

function glimpse({ content, words }, columnTypes) {
  const cells = Object.entries(content).filter(([, cell]) => cell);
  const texts = cells.filter(([name]) => columnTypes[name] === "text");
  return [...words, ...(texts.length ? texts : cells).map(([, cell]) => cell)].join(" · ").slice(0, GLIMPSE_LENGTH);
}

/** `view()` gives `{annotator, columnTypes}`. Returns the function that brings the list up to date. */
export function ownAnswers(path, view, onEdit) {
  let cursors = [];
  let turn = 0;

  async function refresh() {
    if (!byId("history").open) return;
    const mine = ++turn;
    const { annotator, columnTypes } = view();
    const row = byId("wanted-row").value;
    const { items, next } = await get(`${path}/answers`, { annotator, limit: PAGE_SIZE, cursor: cursors.at(-1), row });
    if (mine !== turn) return;
    const change = (answer) => h("button.small", { type: "button", "aria-label": `Change ${nameOf(answer)}`, onclick: () => onEdit(answer) }, "Change");
    const columns = [
      { title: "Row", kind: "tight", cell: ({ row }) => row },
      { title: "Content", kind: "glimpse", cell: (answer) => h("span", glimpse(answer, columnTypes)) },
      { title: "Answer", kind: "given", cell: ({ label }) => labelText(label) },
      { title: "", kind: "tight", cell: change },
    ];
    const goTo = (trail) => () => ((cursors = trail), refresh());
    fill(
      byId("own-answers"),
      items.length ? table("My answers", columns, items) : h("p.help", row ? `You have not answered row ${row}.` : "None yet."),
      pager(`Page ${cursors.length + 1}`, cursors.length > 0 && goTo(cursors.slice(0, -1)), next && goTo([...cursors, next])),
    );
  }

  byId("history").addEventListener("toggle", refresh);
  byId("wanted-row").addEventListener("input", debounced(() => ((cursors = []), refresh())));
  return refresh;
}
