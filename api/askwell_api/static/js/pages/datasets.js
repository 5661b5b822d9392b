import { taskOf } from "../datasets/description.js";
import { readingSummary } from "../datasets/titles.js";
import { labelled } from "../form/fields.js";
import { getAll, isActive, poll, post } from "../lib/api.js";
import { byId, h } from "../lib/dom.js";
import { amount, moment } from "../lib/format.js";
import { url } from "../lib/page.js";
import { badge, confirm, empty, paged, table } from "../lib/widgets.js";

const ifReady = (cell) => (dataset) => (dataset.status === "ready" ? cell(dataset) : null);
const nameAndReading = (one) => [h("a", { href: url(`/datasets/${one.id}`) }, one.name), one.file_name && h("span.help", readingSummary(one))];
const COLUMNS = [
  { title: "Name", kind: "name", cell: nameAndReading },
  { title: "Task", kind: "tight", cell: (dataset) => ifReady(taskOf)(dataset) ?? badge(dataset.status) },
  { title: "Rows", kind: "number", cell: ifReady(({ rows }) => amount(rows)) },
  { title: "Features", kind: "number optional", cell: ifReady(({ features }) => amount(features)) },
];
const UPLOADED = { title: "Uploaded", kind: "number optional", cell: (dataset) => moment(dataset.created_at) };

const showUploads = paged(byId("uploads"), 25, (some) =>
  some.length
    ? table("Uploads", [...COLUMNS, UPLOADED], some)
    : empty("Nothing has been uploaded yet", "A table with a label column is all it takes: numbers, categories and text are recognised."),
  "page",
);
const showBuiltIn = paged(byId("built-in"), 25, (some) => table("Built-in data sets", COLUMNS, some));

function show(datasets) {
  showUploads(datasets.filter((dataset) => !dataset.built_in));
  showBuiltIn(datasets.filter((dataset) => dataset.built_in).sort((one, other) => one.name.localeCompare(other.name)));
}

poll(() => getAll("/datasets"), show, { goesOn: (datasets) => datasets.some(isActive) });

byId("openml")?.addEventListener("click", () => {
  const number = h("input", { type: "number", min: 1, required: true });
  const body = labelled("OpenML id", number, "The number in the data set's address. A worker fetches it once, and it is kept like an upload.");
  const act = () => post("/datasets/openml", { id: number.valueAsNumber }).then(({ id }) => location.assign(url(`/datasets/${id}`)));
  confirm({ title: "Fetch from OpenML", body, action: "Fetch", act });
});
