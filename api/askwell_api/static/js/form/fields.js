// Form controls made from JSON Schemas.
//
// A control is `{element, value()}`. Its value is undefined while it is left at the default.
// `context` is `{root, catalog}`: the schema that references point into, and a `Catalog`.

import { h, newId, prose } from "../lib/dom.js";
import { capitalised, words } from "../lib/format.js";
import { componentControl, componentList, listControl } from "./components.js";
import { gridControl } from "./grids.js";
import { alternatives, isSame, listedValues } from "./schema.js";

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const asOption = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : asText(value));

const titleOf = (key) => capitalised(words(key));

/** An input with its label and help. */
export function labelled(title, input, help) {
  input.id = newId();
  if (help) input.setAttribute("aria-describedby", `${input.id}-help`);
  return h("div.field", h("label", { for: input.id }, title), input, help && h("p.help", { id: `${input.id}-help` }, prose(help)));
}

/** Text that is no JSON goes to the service as it is, which then says what is wrong with it. */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function asNumber(text) {
  if (text === "null") return null;
  const wouldBeRounded = /^\d+$/.test(text) && !Number.isSafeInteger(Number(text));
  return Number.isFinite(Number(text)) && !wouldBeRounded ? Number(text) : text;
}

function menuControl(title, schema, values, given) {
  const fallback = schema.default ?? null;
  const options = values.includes(fallback) ? values : [null, ...values];
  const menu = h("select", options.map((value) => h("option", value === null ? "automatic" : asOption(value))));
  menu.selectedIndex = options.indexOf(given ?? fallback);
  const value = () => (options[menu.selectedIndex] === fallback ? undefined : options[menu.selectedIndex]);
  return { element: labelled(title, menu, schema.description), value };
}

function textControl(title, schema, given, read, tag = "input") {
  const hasDefault = (schema.default ?? null) !== null && !isSame(schema.default, []);
  const input = h(tag, { placeholder: hasDefault && asText(schema.default), autocomplete: "off", spellcheck: "false" });
  if (given !== undefined && !isSame(given, schema.default ?? null)) input.value = asText(given);
  const value = () => (input.value.trim() ? read(input.value.trim()) : undefined);
  return { element: labelled(title, input, schema.description), value };
}

/** An object of strings, written as one `name: text` a line. */
function mappingControl(title, schema, given) {
  const written = Object.entries(given ?? {}).map((entry) => entry.join(": "));
  // A name may hold a colon, as in `LOC:city`, so one that a space follows is preferred.
  const entryOf = (line) => (line.match(/^(.*?):\s(.*)$/) ?? line.match(/^(.*?):(.*)$/) ?? [line, line, ""]).slice(1).map((part) => part.trim());
  const read = (text) => Object.fromEntries(text.split("\n").filter((line) => line.trim()).map(entryOf));
  const description = `${schema.description ?? ""} Write one \`name: text\` a line.`;
  const control = textControl(title, { description }, written.join("\n"), read, "textarea");
  control.element.classList.add("whole");
  return control;
}

function objectControl(title, schema, given, context) {
  const group = fieldGroup(schema, given ?? {}, context);
  const value = () => (Object.keys(group.value()).length ? group.value() : undefined);
  return { element: h("fieldset.field.whole", h("legend", title), group.element), value };
}

function objectList(title, schema, itemSchema, given, context) {
  const makeItem = (item) => fieldGroup(itemSchema, item, context);
  const fallback = schema.default ?? [];
  const noun = itemSchema.title.toLowerCase();
  const list = listControl({ title, noun, help: schema.description, given: given ?? fallback, makeItem, onAdd: (add) => add({}) });
  const untouched = fallback.map((item) => makeItem(item).value());
  list.element.classList.add("boxed", "alike");
  return { element: list.element, value: () => (isSame(list.value(), untouched) ? undefined : list.value()) };
}

function controlFor(title, schema, given, context) {
  const options = alternatives(schema, context.root);
  const [first] = options;
  const family = first["x-family"];
  const item = first.items && alternatives(first.items, context.root)[0];
  const fitsFirst = Object.keys(given ?? {}).every((key) => first.properties?.[key]);
  const isOneOf = (...types) => options.every((option) => listedValues(option) || types.includes(option.type));

  if (family) return componentControl({ title, family, schema, given }, context);
  if (item?.["x-family"]) return componentList({ title, family: item["x-family"], schema, given }, context);
  if (item?.properties) return objectList(title, schema, item, given, context);
  if (options.every(listedValues)) return menuControl(title, schema, options.flatMap(listedValues), given);
  if (isOneOf("string")) return textControl(title, schema, given, String);
  if (isOneOf("number", "integer", "string")) return textControl(title, schema, given, asNumber);
  if ([first.additionalProperties, ...Object.values(first.patternProperties ?? {})].some((value) => value?.type === "string")) return mappingControl(title, schema, given);
  if (first.properties && fitsFirst) return objectControl(title, first, given, context);
  if (item?.type === "string") return textControl(title, schema, given, (text) => (text.startsWith("[") ? parsed(text) : text));
  const description = `${schema.description ?? ""} Write it as JSON.`;
  const control = textControl(title, { ...schema, description }, given, parsed, "textarea");
  control.element.classList.add("whole");
  return control;
}

/** Mark a control with its key, by which the service's errors find it. */
export function keyed(key, control) {
  control.element.dataset.key = key;
  return control;
}

/** Where `context.takesGrids`, a field can be given several values, each of which makes an arm. */
export function field(key, schema, given, context) {
  const make = (value) => controlFor(titleOf(key), schema, value, context);
  const takesGrid = context.takesGrids && key !== "label";
  return keyed(key, takesGrid ? gridControl(make, given, schema.default ?? null) : make(given));
}

/** The values of `{key: control}`, less those left at their defaults. */
export function valuesOf(controls) {
  const entries = Object.entries(controls).map(([key, control]) => [key, control.value()]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** A control for each property of an object. */
export function fieldGroup(schema, given, context) {
  const controls = {};
  for (const [key, property] of Object.entries(schema.properties)) controls[key] = field(key, property, given[key], context);
  return { element: h("div.fields", Object.values(controls).map(({ element }) => element)), value: () => valuesOf(controls) };
}
