// Telling data sets of the same name apart.

import { outline } from "./description.js";
import { listed, moment } from "../lib/format.js";

const some = (names) => listed(names, 3);

/** What an upload predicts, and the hints that it was read with. */
export function readingSummary({ columns, hints, status }) {
  const labels = columns.filter(({ type }) => type === "label").map(({ name }) => name);
  const given = Object.entries(hints ?? {}).filter(([key]) => !["label", "purpose"].includes(key));
  const target = status === "ready" && (labels.length ? `predicts ${some(labels)}` : "no label");
  return [target, ...given.map(([key, value]) => `${key}: ${some([value].flat())}`)].filter(Boolean).join("; ");
}

/** A data set's name for a menu of `all`, with whatever tells it from its namesakes. */
export function distinctTitle(dataset, all) {
  const namesakes = all.filter(({ id, name }) => name === dataset.name && id !== dataset.id);
  if (!namesakes.length) return dataset.name;
  const details = [readingSummary, (one) => `uploaded ${moment(one.created_at)}`, ({ id }) => id];
  const detail = details.find((of) => namesakes.every((other) => of(other) !== of(dataset)));
  return `${dataset.name} (${detail(dataset)})`;
}

/** What a form offers: the uploads that can be learned from, the one that is `wanted`, and the built-in sets of `lists`. */
export function datasetEntries(datasets, lists, wanted) {
  const isUsable = (dataset) => dataset.status === "ready" && dataset.task && dataset.labelled_rows > 0 && !dataset.built_in;
  const uploads = datasets.filter((dataset) => isUsable(dataset) || dataset.id === wanted);
  const isBuiltIn = ({ id }) => lists.datasets.some(({ name }) => name === id);
  return [
    ...uploads.filter((one) => !isBuiltIn(one)).map((one) => ({ name: one.id, title: distinctTitle(one, uploads), summary: outline(one) })),
    ...lists.datasets,
  ];
}
