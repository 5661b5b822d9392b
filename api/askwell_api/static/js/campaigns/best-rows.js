// The best rows so far, for a campaign that seeks a high target.

import { get, poll } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { exact } from "../lib/format.js";
import { table } from "../lib/widgets.js";

const COLUMNS = [
  { title: "Row", kind: "tight", cell: ({ row }) => row },
  { title: "Value", kind: "number", cell: ({ label }) => exact(label) },
  { title: "Content", kind: "glimpse", cell: ({ content }) => h("span", Object.values(content).filter(Boolean).join(" · ")) },
];

export function bestRows(path) {
  const show = ({ items }) => fill(byId("best"), h("h2", "Best rows so far"), items.length ? table("Best rows", COLUMNS, items) : h("p.help", "None has a value yet."));
  byId("best").hidden = false;
  poll(() => get(`${path}/best`), show, { seconds: 3 });
}
