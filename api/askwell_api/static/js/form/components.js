// Controls for components: a choice from the catalogue, with its parameters folded beneath.

import { fill, h, prose } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { fieldGroup, labelled } from "./fields.js";
import { isSame, spelledOut } from "./schema.js";

const changed = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

/** The parameters of a catalogue entry, and any `more` properties. Its value is the whole component. */
export function parameters(entry, given, { catalog, takesGrids }, more = {}) {
  const root = entry.parameters ?? {};
  const properties = { ...root.properties, ...more };
  const group = fieldGroup({ properties }, given, { root, catalog, takesGrids });
  const isSet = () => Object.keys(group.value()).length > 0;
  const details = entry.details && h("p.help", prose(entry.details));
  const fold = h("details", { open: isSet() || Boolean(root.required?.length) }, h("summary", "Options"), h("div.stack", group.element, details));
  return {
    element: Object.keys(properties).length > 0 && fold,
    value: () => (isSet() ? { name: entry.name, ...group.value() } : entry.name),
  };
}

/** One component of a family. Without a `title` it is an item of a list. */
export function componentControl({ title, family, schema = {}, given }, context) {
  const { catalog } = context;
  const fallback = spelledOut(schema.default);
  const start = spelledOut(given) ?? fallback;
  const menu = h("select", { "aria-label": !title && family });
  const [summary, unfit] = [h("p.help"), h("details", { hidden: true })];
  const element = title ? labelled(title, menu) : h("div.field", menu);
  let chosen = start?.name ?? "";
  let settings = null;

  // A strategy within another may run with its arm's own learner, which the pairings do not know.
  const incompatibility = ({ name }) => family !== "strategy" && catalog.incompatibility(family, name);

  function offer() {
    const entries = catalog.entries(family);
    const [fitting, others] = [entries.filter((entry) => !incompatibility(entry)), entries.filter(incompatibility)];
    const option = (entry) => h("option", { value: entry.name, disabled: Boolean(incompatibility(entry)) && entry.name !== chosen }, entry.title ?? entry.name);
    const usual = !chosen && schema.usual?.();
    const blank = title && !fallback && h("option", { value: "" }, usual ? `default (${usual})` : "default");
    fill(menu, blank, fitting.map(option), others.length > 0 && h("optgroup", { label: "Does not fit" }, others.map(option)));
    menu.value = chosen;
    unfit.hidden = !others.length || !schema.explains;
    const reasons = others.map((entry) => h("li.help", prose(incompatibility(entry))));
    fill(unfit, h("summary", `Why ${plural(others.length, "other")} cannot be used`), h("ul.reasons", reasons));
    fill(summary, prose(catalog.entry(family, chosen || usual)?.summary ?? schema.description));
  }

  function choose(values) {
    const entry = catalog.entry(family, chosen);
    if (settings?.element) settings.element.remove();
    settings = entry && parameters(entry, values, context);
    if (settings?.element) summary.after(settings.element);
    offer();
  }

  element.classList.add("whole");
  element.append(summary, unfit);
  menu.addEventListener("input", () => ((chosen = menu.value), choose({})));
  catalog.addEventListener("change", offer);
  choose(start ?? {});
  const untouched = fallback && parameters(catalog.entry(family, fallback.name), fallback, context).value();
  const value = () => (isSame(settings?.value(), untouched) ? undefined : settings?.value());
  return { element, value };
}

/** A list to add to and remove from. `makeItem(given)` gives an item's control; `onAdd` calls `add`. */
export function listControl({ title, noun, help, given, makeItem, onAdd, fewest = 0 }) {
  const rows = h("div.items");
  let items = [];

  function renumber() {
    items.forEach((item, position) => {
      item.element.dataset.key = position;
      item.remover.hidden = items.length <= fewest;
      item.place?.(position);
    });
  }

  function append(value) {
    const item = makeItem(value);
    const onclick = () => {
      items = items.filter((other) => other !== item);
      item.element.parentElement.remove();
      renumber();
      adder.focus();
      changed(rows);
    };
    item.remover = h("button.quiet.icon", { type: "button", "aria-label": `Remove this ${noun}`, title: "Remove", onclick }, "×");
    items.push(item);
    rows.append(h("div.item", item.element, item.remover));
  }

  function set(values) {
    items = [];
    rows.replaceChildren();
    values.forEach(append);
    renumber();
  }

  const add = (value) => (append(value), renumber(), changed(rows));
  const adder = h("button.small.add", { type: "button", onclick: () => onAdd(add) }, `Add ${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`);
  set(given);
  return {
    element: h("fieldset.field.list.whole", title && h("legend", title), help && h("p.help", prose(help)), rows, adder),
    value: () => items.map((item) => item.value()),
    set,
  };
}

export function componentList({ title, family, schema, given, fewest }, context) {
  const { catalog } = context;
  const fallback = schema.default ?? [];
  const list = listControl({
    title,
    fewest,
    noun: family,
    help: schema.description,
    given: given ?? fallback,
    makeItem: (item) => componentControl({ family, given: item, schema: { explains: schema.explains } }, context),
    onAdd(add) {
      const names = catalog.entries(family).map(({ name }) => name);
      const taken = list.value().map((item) => spelledOut(item)?.name);
      add(names.find((name) => !taken.includes(name) && !catalog.incompatibility(family, name)) ?? names[0]);
    },
  });
  list.element.hidden = !catalog.entries(family).length;
  return { element: list.element, value: () => (isSame(list.value(), fallback) ? undefined : list.value()) };
}
