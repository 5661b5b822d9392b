// The strategies under comparison, and the dialog that offers more.

import { armStyle, swatch } from "../lib/arms.js";
import { fill, h, prose } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { empty, modal } from "../lib/widgets.js";
import { listControl, parameters } from "./components.js";
import { spelledOut } from "./schema.js";

function armControl(given, context) {
  const arm = spelledOut(given);
  const entry = context.catalog.entry("strategy", arm.name) ?? { name: arm.name };
  const { name, ...ownKeys } = context.root.$defs.Arm.anyOf[1].properties;
  const settings = parameters(entry, arm, context, ownKeys);
  const heading = h("h3");
  return {
    element: h("div.field", heading, h("p.help", prose(entry.summary)), settings.element),
    value: settings.value,
    place: (position) => fill(heading, swatch(armStyle(position)), entry.name),
  };
}

function choices(catalog, search, pick) {
  const has = (text) => words(text).toLowerCase().includes(words(search).trim().toLowerCase());
  const matching = catalog.entries("strategy").filter(({ name, summary }) => has(name) || has(summary));
  const entries = matching.sort((one, other) => has(other.name) - has(one.name));
  const incompatibility = ({ name }) => catalog.incompatibility("strategy", name);
  const otherLearner = ({ name }) => catalog.pairings?.other_learner[name];
  const offer = (entry) => {
    const learner = otherLearner(entry);
    const onclick = () => pick(learner ? { name: entry.name, learner } : entry.name);
    const title = h("strong", entry.name, learner && h("span.help", ` with ${learner}`));
    return h("button.choice", { type: "button", onclick }, title, h("span.help", prose(entry.summary)));
  };
  const refusal = (entry) => h("div.choice", h("strong", entry.name), h("span.help", prose(incompatibility(entry))));
  const group = (title, items) => items.length > 0 && [h("h3", title), items];
  if (!entries.length) return empty("No strategy matches", "Try a part of its name, or an author.");
  return [
    entries.filter((entry) => !incompatibility(entry)).map(offer),
    group("With a learner of its own", entries.filter(otherLearner).map(offer)),
    group("Not with this data and scenario", entries.filter((entry) => incompatibility(entry) && !otherLearner(entry)).map(refusal)),
  ];
}

function openPicker(catalog, add) {
  modal("dialog.picker", "Add a strategy", (heading, close) => {
    const list = h("div.choices");
    const show = () => fill(list, choices(catalog, search.value, (arm) => (add(arm), close())));
    const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search strategies", autofocus: true, oninput: show });
    search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      list.querySelector("button")?.click();
    });
    show();
    const closer = h("button.quiet.icon", { "aria-label": "Close", onclick: close }, "×");
    return h("div.stack", h("div.title", heading, closer), search, list);
  });
}

export function armList(given, context) {
  const list = listControl({
    noun: "strategy",
    given,
    makeItem: (arm) => armControl(arm, context),
    onAdd: (add) => openPicker(context.catalog, add),
  });
  list.element.classList.add("boxed");
  return list;
}
