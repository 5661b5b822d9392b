// What was found in a data set: its size, warnings, classes and columns.

import { get } from "../lib/api.js";
import { h, prose, wrappable } from "../lib/dom.js";
import { amount, plural } from "../lib/format.js";
import { rowImage } from "../lib/images.js";
import { badge, empty, facts, paged, shares, table } from "../lib/widgets.js";

const EXAMPLE_ROWS = 3;
const LONGEST_EXAMPLE = 70;
const MOST_CLASSES = 100;
const COLUMNS_A_PAGE = 50;

const classCount = (dataset) => Object.keys(dataset.classes).length;

export function taskOf(dataset) {
  if (dataset.task === "classification") return plural(classCount(dataset), "class", "classes");
  return { regression: "regression", multilabel: "several labels" }[dataset.task] ?? "no labels";
}

export const outline = (dataset) => `${plural(dataset.rows, "row")}, ${plural(dataset.features, "feature")}, ${taskOf(dataset)}.`;

/** The first few cells of each column, by the column's name. */
async function examplesOf(dataset) {
  const rows = [...Array(Math.min(EXAMPLE_ROWS, dataset.rows)).keys()];
  const { columns, cells } = await get(`/datasets/${dataset.id}/rows`, { rows });
  const brief = (cell) => (cell.length > LONGEST_EXAMPLE ? `${cell.slice(0, LONGEST_EXAMPLE)}…` : cell);
  return new Map(columns.map((name, at) => [name, cells.map((row) => row[at]).filter(Boolean).map(brief)]));
}

function readingOf({ reading }) {
  const parts = Object.entries(reading ?? {}).filter(([, value]) => value !== null);
  const shown = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : h("code", value === "\t" ? "tab" : value));
  return parts.length > 0 && h("p.help", "Read with ", parts.map(([key, value], at) => [at > 0 && ", ", `${key} `, shown(value)]));
}

function classesOf(dataset) {
  const classes = Object.entries(dataset.classes).sort(([, one], [, other]) => other - one);
  const title = classes.length > MOST_CLASSES ? `The ${MOST_CLASSES} largest classes` : "Classes";
  return classes.length > 0 && h("section.card.stack", h("h2", title), shares(classes.slice(0, MOST_CLASSES)));
}

const plainType = (column) => badge(column.type, column.type === "label" && "active");

/** `typeCell(column)` may show a column's type as something to change. */
export async function description(dataset, typeCell = plainType) {
  if (dataset.status === "failed") return h("div.notice.bad", h("strong", "The file could not be read: "), prose(dataset.error));
  if (dataset.status !== "ready") return h("div.card", empty("Reading the file…", "A worker reads large files. This page follows along."));
  const examples = await examplesOf(dataset);
  const example = (column) => (cell, row) => (column.type === "image" ? rowImage(dataset, row) : h("span.word", cell));
  const columns = [
    { title: "Name", kind: "name", cell: (column) => [wrappable(column.name), column.note && h("span.help", prose(column.note))] },
    { title: "Read as", kind: "control", cell: typeCell },
    { title: "Missing", kind: "number optional", cell: (column) => amount(column.missing) },
    examples.size > 0 && { title: "First values", kind: "wide", cell: (column) => h("div.row", examples.get(column.name)?.map(example(column))) },
  ];
  const list = h("div");
  await paged(list, COLUMNS_A_PAGE, (some) => table("Columns", columns, some, { asCards: true }))(dataset.columns);
  const size = facts(
    ["Rows", amount(dataset.rows)],
    ["Labelled", amount(dataset.labelled_rows)],
    ["Features", amount(dataset.features)],
    ["Task", taskOf(dataset)],
    ["Missing cells", amount(dataset.missing_cells)],
    ["Duplicate rows", amount(dataset.duplicate_rows)],
  );
  return [
    h("div.card.stack", size, readingOf(dataset)),
    dataset.warnings.length > 0 && h("div.notice.warn", h("ul", dataset.warnings.map((warning) => h("li", prose(warning))))),
    h("section.card.flush", h("h2", "Columns"), list),
    classesOf(dataset),
  ];
}
