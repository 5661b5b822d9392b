// A form for one new row, and the model's prediction for it.

import { get, post } from "../lib/api.js";
import { byId, fill, h, newId, wrappable } from "../lib/dom.js";
import { capitalised, score } from "../lib/format.js";
import { shares } from "../lib/widgets.js";
import { percent } from "./scores.js";

const MOST_FIELDS = 40;
const MOST_CLASSES = 5;
const EXAMPLE_ROWS = 100;
const LONGEST_EXAMPLE = 80;

const inBase64 = (file) =>
  new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result) });
    reader.readAsDataURL(file);
  });

function shown({ label, probabilities, low, high }) {
  if (typeof label === "number") return h("p", h("strong", score(label)), low !== null && ` (95% interval ${score(low)} to ${score(high)})`);
  const likeliest = Object.entries(probabilities ?? {}).sort(([, one], [, other]) => other - one).slice(0, MOST_CLASSES);
  return [h("p", h("strong", wrappable(label))), probabilities && shares(likeliest, percent)];
}

/** Returns the function to call with the columns that the model needs; none hides the form. */
export function tryARow(path, dataset, whichModel) {
  const types = new Map(dataset.columns.map(({ name, type }) => [name, type]));
  let inputs = [];

  function field(name) {
    const type = types.get(name);
    const input = type === "text" ? h("textarea", { rows: 3 }) : h("input", type === "image" ? { type: "file", accept: "image/*", required: true } : {});
    return [name, input, h("label.field", { class: type === "text" && "whole" }, name, input)];
  }

  /** Show how the file writes each column, and offer its categories. */
  async function suggestValues() {
    const rows = [...Array(Math.min(EXAMPLE_ROWS, dataset.rows)).keys()];
    const { columns, cells } = await get(`/datasets/${dataset.id}/rows`, { rows });
    for (const [name, input] of inputs) {
      const values = [...new Set(cells.map((row) => row[columns.indexOf(name)]).filter(Boolean))];
      if (values.length) input.placeholder = `such as ${values[0].slice(0, LONGEST_EXAMPLE)}`;
      if (types.get(name) !== "category") continue;
      const list = byId("try").appendChild(h("datalist", { id: newId() }, values.sort().map((value) => h("option", { value }))));
      input.setAttribute("list", list.id);
    }
  }

  byId("try").addEventListener("submit", async (event) => {
    event.preventDefault();
    const cells = inputs.map(async ([name, input]) => [name, input.files ? await inBase64(input.files[0]) : input.value]);
    const rows = [Object.fromEntries(await Promise.all(cells))];
    const reply = await post(`${path}/predict`, { rows, ...whichModel() }).catch((problem) => problem);
    fill(byId("prediction"), reply.errors ? h("p.error", capitalised(reply.errors[0].message)) : shown(reply.predictions[0]));
  });

  return (columns) => {
    byId("try").hidden = !columns.length || columns.length > MOST_FIELDS;
    fill(byId("prediction"));
    if (byId("try").hidden || inputs.length) return;
    inputs = columns.map(field);
    fill(byId("cells"), inputs.map(([, , label]) => label));
    suggestValues();
  };
}
