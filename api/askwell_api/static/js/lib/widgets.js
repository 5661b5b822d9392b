// Small pieces that many pages show.

import { fill, h, newId, prose, wrappable } from "./dom.js";
import { amount, NONE } from "./format.js";
import { address, remember } from "./page.js";

const TONES = {
  succeeded: "good",
  ready: "good",
  finished: "good",
  running: "active",
  processing: "active",
  active: "active",
  failed: "bad",
  cancelled: "warn",
};
const FORMAT_TITLES = { parquet: "Parquet", xlsx: "Excel", markdown: "Markdown", latex: "LaTeX" };
const EXCERPT_LENGTH = 160;

export const TABLE_FORMATS = ["csv", "xlsx", "parquet", "json"];

export const badge = (text, tone = TONES[text]) => h("span.badge", { class: tone }, text);
export const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p", advice));

/** `[name, value]` pairs; a false entry is left out. */
export const facts = (...pairs) =>
  h("dl.facts", pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))));

/** `[name, count]` pairs as bars. `format` writes a count. */
export function shares(counts, format = amount) {
  const max = Math.max(1, ...counts.map(([, count]) => count));
  const bar = ([name, count]) => [wrappable(name), h("progress", { value: count, max, "aria-hidden": "true" }), h("span.muted", format(count))];
  return h("div.shares", { tabindex: 0 }, counts.map(bar));
}

/** A title, and a link for each format. */
export function downloadLine(title, formats, hrefOf) {
  const link = (format) => {
    const name = FORMAT_TITLES[format] ?? format.toUpperCase();
    return h("a.button.small", { href: hrefOf(format), download: true, "aria-label": `${title} as ${name}` }, name);
  };
  return h("div.title", h("span", title), h("div.row", formats.map(link)));
}

/** Close a `details` menu on Escape, or on a click elsewhere. */
export function dismissable(menu) {
  addEventListener("click", ({ target }) => menu.contains(target) || (menu.open = false));
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && ((menu.open = false), menu.firstElementChild.focus()));
}

export function excerpt(text) {
  if (text === null || text.length <= EXCERPT_LENGTH) return text;
  return h("details.excerpt", h("summary", h("span", `${text.slice(0, EXCERPT_LENGTH)}…`)), h("p", text));
}

/**
 * Each column is `{title, cell(row, position), kind, hint}`; a false one is left out.
 * `kind` holds classes: number, name, prose, tight, and optional (hidden on a phone).
 * With `asCards`, a phone shows each row as a card; `wide` cells span it, and a `control` sits beside the name.
 */
export function table(name, columns, rows, { isMarked = () => false, asCards = false } = {}) {
  const present = columns.filter(Boolean);
  const head = present.map(({ title, kind, hint }) => h("th", { scope: "col", class: kind, title: hint }, title));
  const line = (row, at) =>
    h("tr", { class: isMarked(row) && "marked" }, present.map(({ title, cell, kind }) => h("td", { class: kind, "data-title": asCards && title }, cell(row, at) ?? NONE)));
  return h(
    "div.scroller",
    { class: asCards && "cards", role: "region", "aria-label": name, tabindex: 0 },
    h("table", h("thead", h("tr", head)), h("tbody", rows.map(line))),
  );
}

/** Previous and next buttons. A null action disables its button. */
export function pager(text, previous, next) {
  const step = (title, action) => h("button.small", { type: "button", disabled: !action, onclick: action }, title);
  return (previous || next) && h("div.row.padded.pager", h("span.help", text), step("Previous", previous), step("Next", next));
}

/**
 * Shows a long list a page at a time. Returns the function to call with the list, as it changes.
 * With `addressKey`, the page's number is kept in the address.
 */
export function paged(element, size, render, addressKey) {
  let start = size * Math.max(0, (parseInt(address.get(addressKey)) || 1) - 1);
  return async function show(items) {
    if (start >= items.length) start = 0;
    if (addressKey) remember({ [addressKey]: start && start / size + 1 });
    const [from, to] = [start, Math.min(start + size, items.length)];
    const goTo = (position) => () => ((start = position), show(items));
    const content = await render(items.slice(from, to));
    const place = `${amount(from + 1)} to ${amount(to)} of ${amount(items.length)}`;
    if (from === start) fill(element, content, pager(place, from > 0 && goTo(from - size), to < items.length && goTo(to)));
  };
}

/** A labelled menu of `[value, text]` options. Where there is no choice there is no menu. */
export function chooser(title, options, chosen, choose) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const menu = h("select", { "aria-label": title, onchange: () => choose(menu.value) }, items);
  return options.length > 1 && h("label.inline", title, menu);
}

/** Open a modal dialog, which removes itself when it is closed. */
export function modal(selector, title, content) {
  const id = newId();
  const dialog = h(selector, { "aria-labelledby": id, onclose: () => dialog.remove() });
  dialog.append(content(h("h2", { id }, title), () => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
}

/** Ask before doing `act`. If that fails, the dialog stays open and says why. */
export function confirm({ title, body, action, isDangerous, act }) {
  modal("dialog", title, (heading, close) => {
    const refusal = h("div.error", { role: "alert" });
    const onsubmit = (event) => {
      event.preventDefault();
      go.disabled = true;
      act().then(close, (error) => ((go.disabled = false), fill(refusal, error.errors?.length > 1 ? error.errors.map(({ message }) => h("div", prose(message))) : prose(error.message))));
    };
    const back = h("button", { type: "button", onclick: close }, "Back");
    const go = h("button.primary", { class: isDangerous && "danger" }, action);
    return h("form.stack", { onsubmit }, heading, body, refusal, h("div.row", back, go));
  });
}
