// A query as the annotator sees it. Nothing shows what the model thinks, or which rows are audited.

import { apiUrl } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { facts } from "../lib/widgets.js";

const QUESTIONS = {
  row: "Which class is this?",
  feature: "Which class does this word suggest?",
  synthesized: "A document has these words. Which class is it?",
};

export const questionOf = (query, hasClasses) => (hasClasses ? QUESTIONS[query.kind] : "What is this row's value?");
export const nameOf = ({ kind, row, words }) => (kind === "row" ? `Row ${row}` : `“${words.slice(0, 3).join(" ")}”`);

/** An image comes first, then text as documents, and other cells beneath. `path` is the campaign's. */
export function subjectOf(query, columnTypes, path) {
  if (query.kind !== "row") return h("div.row.terms", query.words.map((word) => h("span.word", word)));
  const typeOf = new Map(Object.entries(columnTypes));
  const cells = Object.entries(query.content).filter(([name, cell]) => cell || typeOf.get(name) !== "label");
  const texts = cells.filter(([name]) => typeOf.get(name) === "text");
  const others = cells.filter(([name]) => typeOf.get(name) !== "text").map(([name, cell]) => [name, cell ?? "–"]);
  const text = ([name, cell]) => h("div", texts.length > 1 && h("p.help", name), h("p.document", { dir: "auto" }, cell ?? "(empty)"));
  const picture = { src: apiUrl(`${path}/images/${query.row}`), alt: `The image of row ${query.row}` };
  const image = Object.values(columnTypes).includes("image") && h("img.row-image.large", picture);
  return h("div.stack", image, texts.map(text), facts(...others, ["Row", String(query.row)]));
}
