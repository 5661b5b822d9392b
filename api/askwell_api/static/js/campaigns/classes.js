// The owner's changes to a campaign's classes, and bringing skipped rows back.

import { labelled } from "../form/fields.js";
import { post } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { amount, plural } from "../lib/format.js";
import { confirm, table } from "../lib/widgets.js";

const nameInput = (value) => h("input", { required: true, maxlength: 200, autofocus: true, value });

export function askForClass(path, then) {
  const input = nameInput();
  const act = () => post(`${path}/classes`, { classes: [input.value.trim()] }).then(then);
  confirm({ title: "Add a class", body: labelled("Name", input, "Skipped rows are then asked about again."), action: "Add", act });
}

/** `latest()` gives the campaign, and `onChange()` follows each change. Returns the function that redraws it. */
export function classEditor(path, latest, onChange) {
  if (!latest().classes.length) byId("class-editor")?.querySelector("summary").replaceChildren("Skipped rows");
  const send = (verb, body) => post(`${path}/${verb}`, body).then(onChange);

  function rename(name) {
    const input = nameInput(name);
    const act = () => send("classes/rename", { name, to: input.value.trim() });
    confirm({ title: `Rename “${name}”`, body: labelled("New name", input), action: "Rename", act });
  }

  function merge(name, classes) {
    const menu = h("select", classes.filter((other) => other !== name).map((value) => h("option", { value }, value)));
    const act = () => send("classes/rename", { name, to: menu.value, merge: true });
    const body = labelled("Into", menu, "That class gets all of its labels. This cannot be undone.");
    confirm({ title: `Merge “${name}”`, body, action: "Merge", isDangerous: true, act });
  }

  function remove(name) {
    const body = h("p", "Any answers with this class are taken back, and their rows are asked about again.");
    const act = () => send("classes/remove", { name, discard_answers: true });
    confirm({ title: `Remove “${name}”?`, body, action: "Remove", isDangerous: true, act });
  }

  function show() {
    if (!byId("class-editor").open) return;
    const { classes, class_counts, skipped } = latest();
    const button = (title, act, name) => h("button.small", { "aria-label": `${title} ${name}`, onclick: () => act(name, classes) }, title);
    const canShrink = classes.length > 2;
    const columns = [
      { title: "Class", kind: "name", cell: (name) => name },
      { title: "Rows", kind: "number", cell: (name) => amount(class_counts[name]) },
      { title: "", cell: (name) => h("div.row", button("Rename", rename, name), canShrink && [button("Merge", merge, name), button("Remove", remove, name)]) },
    ];
    const again = h("button", { onclick: () => send("skipped/return") }, `Ask ${plural(skipped, "skipped row")} again`);
    fill(byId("class-list"), classes.length > 0 && table("Classes", columns, classes), skipped ? h("div.row", again) : h("p.help", "No row has been skipped."));
  }

  byId("class-editor")?.addEventListener("toggle", show);
  return show;
}
