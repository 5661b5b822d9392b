import { hasRowsToLabel } from "../campaigns/origin.js";
import { description } from "../datasets/description.js";
import { get, isActive, poll, remove } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { canWrite, given as id, setTitle, url } from "../lib/page.js";
import { confirm } from "../lib/widgets.js";

const path = `/datasets/${encodeURIComponent(id)}`;

function askToDelete() {
  confirm({
    title: "Delete this data set?",
    body: h("p", "The service's copy is removed for good."),
    action: "Delete",
    isDangerous: true,
    act: () => remove(path).then(() => location.assign(url("/datasets"))),
  });
}

async function show(dataset) {
  setTitle(dataset.name);
  fill(
    byId("actions"),
    h("a.button", { href: url("/", { dataset: id }) }, "Its experiments"),
    canWrite && !dataset.built_in && h("button.danger", { onclick: askToDelete }, "Delete"),
    canWrite && hasRowsToLabel(dataset) && h("a.button", { href: url("/campaigns/new", { dataset: id }) }, "Label it"),
    canWrite && dataset.task && h("a.button.primary", { href: url("/experiments/new", { dataset: id }) }, "Use in an experiment"),
  );
  fill(byId("description"), await description(dataset));
}

poll(() => get(path), show, { goesOn: isActive });
