// Which key gives which answer.

import { h, wrappable } from "../lib/dom.js";

const DIGITS = [..."1234567890"];
const LETTERS = [..."abcdefghijklmopqrtvwxyz"];
/** Each action's key, and the one that it moves to when a class is named like it. */
const ACTION_KEYS = { skip: ["s", "."], undo: ["u", ","], none: ["n", ";"] };

const isNumber = (name) => name.trim() !== "" && Number.isFinite(Number(name));

/** The key that a class is named like, if any: `1.0` is 1, and `S` is s. */
function keyNamedLike(name) {
  const key = isNumber(name) ? String(Number(name)) : name.toLowerCase();
  return /^[0-9a-z]$/.test(key) ? key : undefined;
}

/** `{classes: [key or undefined], skip, undo, none}`. No key means a class named like another. */
export function keysOf(classes) {
  const named = classes.map(keyNamedLike);
  const free = [...(classes.some(isNumber) ? [] : DIGITS), ...LETTERS].filter((key) => !named.includes(key));
  const actions = Object.entries(ACTION_KEYS).map(([action, keys]) => [action, keys.find((key) => !named.includes(key))]);
  return { classes: named.map((key, at) => (key && named.indexOf(key) === at ? key : free.shift())), ...Object.fromEntries(actions) };
}

/** A button that `key` presses. */
export const keyButton = (key, title, onclick, attributes = {}) =>
  h("button", { type: "button", "aria-keyshortcuts": key, onclick, ...attributes }, key && h("kbd", { "aria-hidden": "true" }, key === "escape" ? "esc" : key), wrappable(title));

/** A listener for `keydown`. In a field for a number, letters and Escape still act. */
export function pressByKey(event) {
  const isTyping = event.target.matches("input, textarea, select") && !event.target.matches("[data-number]");
  // A key that is held down must not label what nobody has read.
  if (isTyping || document.querySelector("dialog") || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const button = buttons.find((one) => one.ariaKeyShortcuts === event.key.toLowerCase());
  if (button) event.preventDefault();
  button?.click();
}
