// A campaign that searches for one class: what it has found, and how quickly.

import { apiUrl, get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { amount, plural } from "../lib/format.js";
import { downloadLine, facts, table, TABLE_FORMATS } from "../lib/widgets.js";

const COLUMNS = [
  { title: "Row", kind: "tight", cell: ({ row }) => row },
  { title: "Content", kind: "glimpse", cell: ({ content }) => content.title ?? Object.values(content).filter(Boolean).join(" · ") },
];

export function searchFacts({ found, read, unread, duplicates, since_last_find }) {
  return [
    facts(["Found", amount(found)], ["Read", amount(read)], ["Unread", amount(unread)]),
    h("progress", { value: read, max: read + unread, "aria-label": "Rows read" }),
    h("p.help", found > 0 && `${plural(since_last_find, "row")} since the last find. `, duplicates > 0 && `${plural(duplicates, "duplicate")} set aside.`),
  ];
}

/** Returns the function that brings the list in `element` up to date with a campaign. */
export function foundList(element, path) {
  let shown = null;
  return async ({ spec, class_counts }) => {
    const count = class_counts[spec.find];
    if (count === shown) return;
    shown = count;
    const { total, items } = await get(`${path}/found`);
    if (shown !== count) return;
    element.hidden = false;
    const more = total > items.length && h("p.help", `The latest ${items.length} of ${amount(total)}. The download has them all.`);
    fill(element, h("h2", "Found so far"), total ? table("Found", COLUMNS, items) : h("p.help", `No row is “${spec.find}” yet.`), more);
  };
}

export function searchDownloads(path, dataset) {
  const isRis = dataset.columns.some(({ name }) => name === "type_of_reference");
  const formats = isRis ? ["ris", ...TABLE_FORMATS] : TABLE_FORMATS;
  const line = (title, table) => downloadLine(title, formats, (format) => apiUrl(`${path}/export`, { table, format }));
  return [line("Found", "found"), line("Unread, likeliest first", "unread")];
}
