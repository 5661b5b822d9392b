// Building elements. Strings always become text nodes, so users' text can never become markup.

const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";
let lastId = 0;

export const byId = (id) => document.getElementById(id);
export const newId = () => `element-${++lastId}`;

const isShown = (value) => value !== null && value !== undefined && value !== false;
const shown = (children) => children.flat(Infinity).filter(isShown);

/** `h("a.button", {href, onclick}, "Open")`. Attributes are optional; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isShown(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...shown(children));
  return element;
}

/** Replace an element's content, keeping the keyboard's place and how far its tables are scrolled. */
export function fill(element, ...children) {
  const all = (selector) => [...element.querySelectorAll(selector)];
  const focused = all(FOCUSABLE).indexOf(document.activeElement);
  const offsets = all(".scroller").map((scroller) => scroller.scrollLeft);
  element.replaceChildren(...shown(children));
  element.removeAttribute("aria-busy");
  all(".scroller").forEach((scroller, at) => (scroller.scrollLeft = offsets[at] ?? 0));
  all(FOCUSABLE)[focused]?.focus({ preventScroll: true });
}

/** The service's own sentences, in which `backticks` mark code. A docstring's link to the manual is left out. */
export function prose(text) {
  return (text ?? "").replace(/\s*\[More\]\(.+?\)\./, "").split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));
}

/** A name that may wrap after each underscore, rather than in the middle of a word. */
export const wrappable = (name) => h("span", String(name).split(/(?<=_)/).flatMap((part, at) => [at > 0 && h("wbr"), part]));

export function debounced(action, milliseconds = 250) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
