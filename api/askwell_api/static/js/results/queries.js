// What a trial asked, and what it was told.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { amount, exact, score } from "../lib/format.js";
import { rowImage } from "../lib/images.js";
import { badge, empty, excerpt, table } from "../lib/widgets.js";

const MOST_CELLS = 12;
const MOST_COORDINATES = 8;
const MOST_LETTERS = 24;
const FIRST_TYPES = ["text", "image"];
const NO_CLASS = "no class";

const chips = (texts) => h("div.row", texts.map((text) => h("span.word", text)));

function spelled(answer) {
  if (answer === null) return "no answer";
  if (Array.isArray(answer)) return answer.join(", ") || NO_CLASS;
  if (typeof answer === "object") return Object.entries(answer).map(([task, one]) => `${task}: ${spelled(one)}`).join(", ");
  return typeof answer === "number" ? exact(answer) : answer;
}

function subject(query) {
  if (query.words) return [chips(query.words), query.kind === "synthesized" && h("span.help", "a synthesized document")];
  if (query.point) return `(${query.point.slice(0, MOST_COORDINATES).map((at) => score(at)).join(", ")}${query.point.length > MOST_COORDINATES ? ", …" : ""})`;
  return h("span.tight", `row ${query.row}`);
}

function answerOf({ answer, votes }) {
  const each = votes?.map((vote) => h("span.help", `${vote.annotator}: ${spelled(vote.answer)}`));
  return [spelled(answer), each];
}

/** Columns that show the file's own cells for the rows that were asked, images and text first. */
async function contentColumns(dataset, queries) {
  const rows = [...new Set(queries.map(({ row }) => row))].filter((row) => row !== null);
  if (!rows.length || dataset.built_in) return [];
  const { columns, cells } = await get(`/datasets/${dataset.id}/rows`, { rows });
  const typeOf = (name) => dataset.columns.find((column) => column.name === name)?.type;
  return columns
    .map((name, at) => ({
      title: name,
      type: typeOf(name),
      kind: { text: "prose", number: "number" }[typeOf(name)],
      cell: ({ row }) => (row === null ? "" : typeOf(name) === "image" ? rowImage(dataset, row) : excerpt(cells[rows.indexOf(row)][at])),
    }))
    .filter(({ type }) => type !== "label")
    .sort((one, other) => FIRST_TYPES.indexOf(other.type) - FIRST_TYPES.indexOf(one.type))
    .slice(0, MOST_CELLS);
}

export async function queryTable(dataset, queries) {
  if (!queries.length) return empty("Nothing has been asked", "Queries appear here as the trial stores its rounds.");
  const isLong = queries.some(({ answer, votes }) => votes?.length || spelled(answer).length > MOST_LETTERS);
  const columns = [
    { title: "Round", kind: "optional", cell: ({ round }) => amount(round) },
    { title: "Query", cell: subject },
    { title: "Answer", kind: isLong ? "name prose" : "name", cell: answerOf },
    { title: "Score", kind: "number optional", hint: "The strategy's own; higher is better", cell: (query) => (query.cold_start ? badge("cold start") : score(query.score)) },
    queries.some(({ cost }) => cost !== 1) && { title: "Cost", kind: "number", cell: ({ cost }) => amount(cost) },
    ...(await contentColumns(dataset, queries)),
  ];
  return table("Queries", columns, queries);
}

/** The words that were asked about, gathered under each answer. */
export function wordsByAnswer(queries) {
  const groups = new Map();
  for (const { words, answer } of queries.filter((query) => query.words)) {
    const answers = Array.isArray(answer) && answer.length ? answer : [spelled(answer)];
    for (const one of answers) groups.set(one, [...(groups.get(one) ?? []), ...words]);
  }
  return [...groups].map(([answer, words]) => h("div.field", h("h3", answer), chips([...new Set(words)])));
}
