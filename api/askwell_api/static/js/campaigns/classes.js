// The owner's changes to a campaign's classes.

import { labelled } from "../form/fields.js";
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { confirm } from "../lib/widgets.js";

export function askForClass(path, then) {
  const input = h("input", { required: true, maxlength: 200, autofocus: true });
  const act = () => post(`${path}/classes`, { classes: [input.value.trim()] }).then(then);
  confirm({ title: "Add a class", body: labelled("Name", input), action: "Add", act });
}
