// The dialog that grows an experiment by arms, data sets, budget or repeats.

import { datasetEntries } from "../datasets/titles.js";
import { armList } from "../form/arms.js";
import { Catalog } from "../form/catalog.js";
import { componentList } from "../form/components.js";
import { labelled } from "../form/fields.js";
import { get, getAll, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { given } from "../lib/page.js";
import { confirm } from "../lib/widgets.js";

/** `send(extension)` makes the request. */
export async function openExtension({ spec, provenance }, repeats, send) {
  const [lists, datasets] = await Promise.all([get("/catalog"), getAll("/datasets")]);
  const unused = datasetEntries(datasets, lists).filter(({ name }) => !provenance.datasets.some(({ id }) => id === name));
  const catalog = new Catalog({ ...lists, datasets: unused });
  const context = { root: given.schema, catalog };
  const { strategies, name, ...draft } = spec;
  // Without the pairings every strategy is offered, and the service refuses those that do not fit.
  post("/pairings", draft).then((pairings) => catalog.restrict({ ...pairings, datasets: {} }), () => {});

  const arms = armList([], context);
  const added = componentList({ family: "data set", schema: {}, given: [] }, context);
  const total = h("input", { type: "number", min: repeats, placeholder: repeats });
  const budget = h("input", { placeholder: spec.budget, autocomplete: "off" });
  const rerun = h("input", { type: "checkbox" });
  const offerRerun = h("label.inline", { hidden: true }, rerun, "Replace the results of arms whose code has changed");
  const body = h(
    "div.stack",
    h("p.help", "Finished trials are kept, and only what is new runs."),
    !Array.isArray(spec.split) && labelled("Repeats in all", total),
    spec.budget !== null && labelled("Budget", budget),
    arms.element,
    added.element,
    offerRerun,
  );

  function act() {
    const written = budget.value.trim();
    const extension = {
      repeats: total.value ? total.valueAsNumber : null,
      budget: written ? (Number.isFinite(Number(written)) ? Number(written) : written) : null,
      strategies: arms.value(),
      datasets: added.value() ?? [],
      rerun: rerun.checked,
    };
    return send(extension).catch((error) => {
      if (error.message.includes("`rerun`")) offerRerun.hidden = false;
      throw error;
    });
  }

  confirm({ title: "Extend this experiment", body, action: "Extend", act });
}
