// A field that can be given several values, as `{"grid": [...]}`.

import { h } from "../lib/dom.js";

/** `make(given)` builds one value's control. `fallback` stands for a control left at its default. */
export function gridControl(make, given, fallback) {
  const first = make(given);
  const others = new Set();
  const rows = h("div.items");
  const changed = () => rows.dispatchEvent(new Event("input", { bubbles: true }));

  function add() {
    const control = make(undefined);
    const remove = () => (others.delete(control), row.remove(), adder.focus(), changed());
    const remover = h("button.quiet.icon", { type: "button", "aria-label": "Remove this value", title: "Remove", onclick: remove }, "×");
    const row = h("div.item", control.element, remover);
    others.add(control);
    rows.append(row);
    row.querySelector("input, select, textarea")?.focus();
    changed();
  }

  function value() {
    const distinct = new Map([first, ...others].map((one) => one.value() ?? fallback).map((one) => [JSON.stringify(one), one]));
    return distinct.size > 1 ? { grid: [...distinct.values()] } : first.value();
  }

  const adder = h("button.small.quiet.another", { type: "button", title: "Each value makes an arm of its own", onclick: add }, "Try another");
  first.element.append(rows, adder);
  return { element: first.element, value };
}
