// A query as the annotator sees it. Nothing shows what the model thinks, or which rows are audited.

import { h } from "../lib/dom.js";
import { rowImage } from "../lib/images.js";
import { facts } from "../lib/widgets.js";

const QUESTIONS = {
  row: "Which class is this?",
  feature: "Which class does this word suggest?",
  synthesized: "A document has these words. Which class is it?",
};

export const questionOf = (query, hasClasses) => (hasClasses ? QUESTIONS[query.kind] : "What is this row's value?");
export const nameOf = ({ kind, row, words }) => (kind === "row" ? `Row ${row}` : `“${words.slice(0, 3).join(" ")}”`);

/** An image comes first, then text as documents, and other cells beneath. */
export function subjectOf(query, dataset) {
  const { columns } = dataset;
  if (query.kind !== "row") return h("div.row.terms", query.words.map((word) => h("span.word", word)));
  const typeOf = new Map(columns.map(({ name, type }) => [name, type]));
  const cells = Object.entries(query.content).filter(([name, cell]) => cell || typeOf.get(name) !== "label");
  const texts = cells.filter(([name]) => typeOf.get(name) === "text");
  const others = cells.filter(([name]) => typeOf.get(name) !== "text").map(([name, cell]) => [name, cell ?? "–"]);
  const text = ([name, cell]) => h("div", texts.length > 1 && h("p.help", name), h("p.document", { dir: "auto" }, cell ?? "(empty)"));
  const image = columns.some(({ type }) => type === "image") && rowImage(dataset, query.row, "large");
  return h("div.stack", image, texts.map(text), facts(...others, ["Row", String(query.row)]));
}
