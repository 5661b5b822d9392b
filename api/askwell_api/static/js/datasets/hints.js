// The hints that say how to read a file: a field for each, and a menu of types for each column.
//
// The fields are the only state. A menu rewrites them, so what is sent is always on show.

import { field, valuesOf } from "../form/fields.js";
import { byId, fill, h } from "../lib/dom.js";

const AUTOMATIC = "automatic";
const EXTRA_LABEL = "extra label";
const NO_LABEL = "none";
const DELIMITER_NAMES = { "\t": "tab", " ": "space" };

const hintOf = (type) => (type === "ignored" ? "ignore" : type);
const asList = (value) => [value ?? []].flat().map(String);

export class HintEditor {
  #schema;
  #types;
  #fields = {};
  #columns = [];
  /** The types that were chosen since the file was last read, by column name. */
  #chosen = new Map();

  /** `schema` is that of an upload's options, and `types` lists the types of column. */
  constructor({ schema, types }) {
    this.#schema = schema;
    this.#types = types.filter((type) => schema.properties[hintOf(type)]);
    this.reset({});
  }

  value = () => valuesOf(this.#fields);

  /** Start again from `hints`, which gave `columns`. */
  reset(hints, columns = []) {
    this.#columns = columns;
    this.#chosen.clear();
    this.#draw({ ...hints, delimiter: DELIMITER_NAMES[hints.delimiter] ?? hints.delimiter });
  }

  typeMenu = (column) => {
    const hasOtherLabel = this.#labels().some((name) => name !== column.name);
    const types = [...new Set([...this.#types, column.type]), ...(hasOtherLabel ? [EXTRA_LABEL] : []), AUTOMATIC];
    const oninput = () => this.choose(column.name, menu.value);
    const menu = h("select", { "aria-label": `Read ${column.name} as`, "data-column": column.name, oninput }, types.map((type) => h("option", type)));
    menu.value = this.#typeOf(column);
    return menu;
  };

  /** Give a column a type. A role that only one column can have, such as the label, moves to it. */
  choose(name, choice) {
    const type = choice === EXTRA_LABEL ? "label" : choice;
    const wasLabel = this.#labels().includes(name);
    const hints = this.value();
    for (const one of this.#types) {
      const hint = hintOf(one);
      const others = this.#named(one, hints[hint]).filter((other) => other !== name);
      const takesOne = choice === "label" || this.#schema.properties[hint].type !== "array";
      if (one !== type) hints[hint] = others;
      else hints[hint] = takesOne ? [name] : [...others, name];
      if (one === type && takesOne) this.#having(type).forEach((other) => this.#chosen.set(other, AUTOMATIC));
    }
    this.#chosen.set(name, type);
    // With no `label` hint, the same column would be guessed again.
    const labels = this.#labels();
    if (labels.length && (wasLabel || type === "label")) hints.label = labels;
    else if (wasLabel && type !== AUTOMATIC) hints.label = [NO_LABEL];
    this.#draw(hints);
    for (const menu of document.querySelectorAll("select[data-column]")) menu.value = this.#chosen.get(menu.dataset.column) ?? menu.value;
  }

  chooseNoLabel() {
    this.#draw({ ...this.value(), label: NO_LABEL });
  }

  #typeOf = (column) => this.#chosen.get(column.name) ?? column.type;
  #having = (type) => this.#columns.filter((column) => this.#typeOf(column) === type).map(({ name }) => name);
  #labels = () => this.#having("label");

  /** A hint's columns by name, though it may give them as positions, ranges or a list with commas. */
  #named(type, value) {
    const entries = asList(value);
    const isName = (entry) => this.#columns.some(({ name }) => name === entry);
    if (entries.every(isName) || (type === "label" && entries[0] === NO_LABEL)) return entries;
    return this.#having(type);
  }

  #draw(hints) {
    const { properties } = this.#schema;
    const keys = [...new Set(["name", ...Object.keys(properties)])];
    const briefly = (value) => (Array.isArray(value) && value.length < 2 && !value[0]?.startsWith("[") ? value[0] : value);
    this.#fields = Object.fromEntries(keys.map((key) => [key, field(key, properties[key], briefly(hints[key]), { root: this.#schema })]));
    const givesType = (key) => key !== "label" && this.#types.map(hintOf).includes(key);
    const elements = (some) => some.map((key) => this.#fields[key].element);
    fill(byId("options"), elements(keys.filter((key) => !givesType(key))));
    fill(byId("column-options"), elements(keys.filter(givesType)));
  }
}
