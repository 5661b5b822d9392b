// One annotator's loop: show a query, take its answer by key or click, and ask for the next.

import { labelled } from "../form/fields.js";
import { post } from "../lib/api.js";
import { byId, fill, h, newId } from "../lib/dom.js";
import { clearTrouble, showTrouble } from "../lib/page.js";
import { confirm, empty } from "../lib/widgets.js";
import { nameOf, questionOf, subjectOf } from "./subject.js";

/** N, S and U are taken by the other actions. */
const CLASS_KEYS = [..."1234567890abcdefghijklmopqrtvwxyz"];
const NAME_KEY = "askwell-annotator";
const PREPARING_MS = 300;
const IDLE_MS = 3000;
/** Then a query that was prepared earlier will do. */
const WAIT_SECONDS = 0.08;
const FIRST_WAIT_SECONDS = 1;

const keyed = (key, title, onclick, attributes = {}) =>
  h("button", { type: "button", "aria-keyshortcuts": key, onclick, ...attributes }, key && h("kbd", { "aria-hidden": "true" }, key), title);

/** A class that is named like a key has that key: 1 must not mean the class 0. */
function keysOf(classes) {
  const names = classes.map((name) => name.toLowerCase());
  const free = CLASS_KEYS.filter((key) => !names.includes(key));
  return names.map((name, at) => (CLASS_KEYS.includes(name) && names.indexOf(name) === at ? name : free.shift()));
}

function pressByKey(event) {
  const isElsewhere = event.target.matches("input:not([type=number])") || document.querySelector("dialog");
  // A key that is held down must not label what nobody has read.
  if (isElsewhere || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const button = buttons.find((one) => one.ariaKeyShortcuts === event.key.toLowerCase());
  if (button) event.preventDefault();
  button?.click();
}

/** A form of one input, for answers that have no key. */
function typedAnswer(title, attributes, send, ...extras) {
  const input = h("input", { required: true, "aria-label": title, placeholder: title, autocomplete: "off", ...attributes });
  const onsubmit = (event) => (event.preventDefault(), send(input));
  return h("form.row", { onsubmit }, input, extras, h("button", "Answer"));
}

/** `onChange()` is called after each change. Returns the function to call with the campaign. */
export function desk(path, dataset, onChange) {
  const name = byId("annotator");
  let campaign, query, timer;
  let isBusy = false;

  const send = (verb, body) => post(`${path}/${verb}`, { annotator: name.value, ...body });

  /** Do `action`, if any, and show what comes next. Until then the page takes no other answer. */
  async function turn(action) {
    if (isBusy) return;
    isBusy = true;
    clearTimeout(timer);
    try {
      if (action) {
        byId("last").textContent = await action();
        query = null;
      }
      const { queries, preparing } = await send("ask", { count: 1, wait: byId("subject").dataset.query ? WAIT_SECONDS : FIRST_WAIT_SECONDS });
      [query] = queries;
      clearTrouble();
      show(preparing);
      if (!query) timer = setTimeout(turn, preparing ? PREPARING_MS : IDLE_MS);
      onChange();
    } catch (error) {
      showTrouble(error);
      // A query whose answer was not acknowledged stays on show, to be answered again.
      if (!query) timer = setTimeout(turn, IDLE_MS);
    } finally {
      isBusy = false;
    }
  }

  const answer = (label, said = label) =>
    query && turn(() => send("tell", { answers: [{ query: query.id, label }] }).then(() => `${nameOf(query)}: ${said}`));
  const undo = () => turn(() => send("undo").then(() => "Your last answer was taken back."));

  function addClass() {
    const input = h("input", { required: true, maxlength: 200, autofocus: true });
    const act = () => post(`${path}/classes`, { classes: [input.value.trim()] }).then(onChange);
    confirm({ title: "Add a class", body: labelled("Name", input), action: "Add", act });
  }

  function answers({ classes }) {
    if (!classes.length) return typedAnswer("Value", { type: "number", step: "any" }, (input) => answer(input.valueAsNumber));
    const list = h("datalist", { id: newId() }, classes.map((value) => h("option", { value })));
    const keys = keysOf(classes);
    const anyClass = { list: list.id, "aria-keyshortcuts": "/", onclick: (event) => event.target.focus() };
    return [
      classes.map((title, at) => keys[at] && keyed(keys[at], title, () => answer(title))),
      query.kind === "feature" && keyed("n", "None of them", () => answer([], "no class")),
      keys.includes(undefined) && typedAnswer("Any class (press /)", anyClass, (input) => answer(input.value), list),
    ];
  }

  function showAnswers() {
    fill(byId("answers"), query && answers(campaign));
    (byId("answers").querySelector("input[type=number]") ?? byId("subject")).focus({ preventScroll: true });
  }

  function nothingToAsk(preparing) {
    if (preparing) return empty("Choosing what to ask…", campaign.stalled ?? "A worker is learning from the answers so far.");
    if (campaign.error) return empty("No query could be prepared", campaign.error);
    if (campaign.status === "finished") return empty("Everything has been asked", "The labels and predictions are under Download.");
    return empty("Nothing for you just now", "Others hold the remaining queries.");
  }

  function show(preparing) {
    const hadQuery = byId("answers").hasChildNodes();
    fill(byId("question"), query ? questionOf(query, campaign.classes.length > 0) : "Labelling");
    fill(byId("subject"), query ? subjectOf(query, dataset) : nothingToAsk(preparing));
    byId("subject").scrollTop = 0;
    byId("subject").dataset.query = query?.id ?? "";
    if (query || hadQuery) showAnswers();
  }

  function start() {
    // Two people with one name would be handed the same queries.
    name.value = localStorage[NAME_KEY] ??= `annotator ${1000 + Math.floor(9000 * Math.random())}`;
    name.addEventListener("change", () => {
      name.value = localStorage[NAME_KEY] = name.value.trim() || localStorage[NAME_KEY];
      // The query on show stays, to be answered under the new name; the old one would go on holding it.
      if (!query) turn();
    });
    addEventListener("keydown", pressByKey);
    const tool = (key, title, act) => keyed(key, title, act, { class: "small" });
    const widen = campaign.classes.length > 0 && tool("+", "Add a class", addClass);
    fill(byId("tools"), tool("s", "Skip", () => answer(null, "skipped")), tool("u", "Undo", undo), widen);
    turn();
  }

  return function update(latest) {
    const before = campaign;
    campaign = latest;
    if (!before) start();
    else if (before.classes.length !== latest.classes.length) showAnswers();
    else if (before.status !== latest.status && !query) turn();
  };
}
