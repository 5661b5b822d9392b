// One annotator's loop: show a query, take its answer by key or click, and ask for the next.
// It uses only the routes of routes/desk.py.

import { get, poll, post } from "../lib/api.js";
import { byId, fill, h, newId } from "../lib/dom.js";
import { amount } from "../lib/format.js";
import { clearTrouble, showTrouble } from "../lib/page.js";
import { empty } from "../lib/widgets.js";
import { keyButton, keysOf, pressByKey } from "./keys.js";
import { labelText, ownAnswers } from "./own-answers.js";
import { openSession } from "./session.js";
import { nameOf, questionOf, subjectOf } from "./subject.js";

const NAME_KEY = "askwell-annotator";
const PREPARING_MS = 300;
const IDLE_MS = 3000;
const LONGEST_RENEWAL_MS = 30_000;
/** For so long after the next query appears, a click is the second half of a double click. */
const SETTLING_MS = 700;
/** Then a query that was prepared earlier will do. */
const WAIT_SECONDS = 0.08;
const FIRST_WAIT_SECONDS = 1;

/** The name that this browser answers under, unless the page fixes one. */
const usualName = () => (localStorage[NAME_KEY] ??= `annotator ${1000 + Math.floor(9000 * Math.random())}`);

/** A form of one input, for answers that have no key. */
function typedAnswer(title, attributes, send, ...extras) {
  const input = h("input", { required: true, "aria-label": title, placeholder: title, autocomplete: "off", ...attributes });
  const onsubmit = (event) => (event.preventDefault(), send(input.value.trim()));
  return h("form.row", { onsubmit }, input, extras, h("button", "Answer"));
}

function nothingToAsk({ status, trouble }, preparing) {
  if (preparing) return empty("Choosing what to ask…", trouble ?? "A worker is learning from the answers so far.");
  if (status === "failed") return empty("No query could be prepared", trouble);
  if (status === "finished") return empty("Everything has been answered", "You can still change your answers below.");
  return empty("Nothing for you just now", "What is left is held by others, out in a batch, or needs another annotator's answer.");
}

/**
 * Run the desk of the campaign at `path`. `onChange()` follows each answer, and `onShow(desk)` each
 * change in what the desk route gives. An owner passes `addClass(then)`. Returns a function that
 * looks for changes at once.
 */
export function desk(path, { onChange = () => {}, onShow = () => {}, addClass } = {}) {
  const nameInput = byId("annotator");
  const session = openSession(path);
  let annotator = (nameInput.value = nameInput.readOnly ? nameInput.value : usualName());
  /** `edited` is an earlier answer, which is on show in place of the held `query`. */
  let campaign, query, edited, timer, settling;
  let isBusy = false;
  let isPreparing = true;
  let turns = 0;

  const send = (verb, body) => post(`${path}/${verb}`, { annotator, session: session.id, ...body });
  const say = (text, tone = "help") => Object.assign(byId("last"), { textContent: text, className: tone });

  /** Ask for this tab's query. That also keeps it held, so it is done now and then. */
  async function ask({ isRenewal = false } = {}) {
    clearTimeout(timer);
    const mine = ++turns;
    try {
      const reply = await send("ask", { count: 1, wait: campaign.answered ? WAIT_SECONDS : FIRST_WAIT_SECONDS });
      if (mine !== turns) return;
      const [before, [latest]] = [query, reply.queries];
      [query, isPreparing] = [latest, reply.preparing];
      if (!before && isRenewal) clearTrouble();
      if (isRenewal && before && before.id !== query?.id) say(`${nameOf(before)} went to somebody else.`);
      if (!edited && (!query || before?.id !== query.id)) show();
    } catch (error) {
      showTrouble(error);
      isPreparing = false;
    }
    const renewal = Math.min((campaign.expire_seconds * 1000) / 3, LONGEST_RENEWAL_MS);
    if (mine === turns) timer = setTimeout(askIfSeen, query ? renewal : isPreparing ? PREPARING_MS : IDLE_MS);
  }

  const askIfSeen = () => campaign && !document.hidden && !isBusy && ask({ isRenewal: true });

  /** Do `action`, and show what comes next. Until then the page takes no other answer. */
  async function turn(action) {
    if (isBusy) return;
    isBusy = true;
    turns++;
    try {
      say(await action());
      query = edited = null;
      clearTrouble();
    } catch (error) {
      // A query whose answer was not acknowledged stays on show, to be answered again.
      if (error.status === 409) query = null;
      if ([409, 422].includes(error.status)) say(error.errors[0].message, "error");
      else showTrouble(error);
    }
    await ask();
    isBusy = false;
    settle();
    onChange();
    refresh();
    refreshList();
  }

  function settle() {
    clearTimeout(settling);
    settling = setTimeout(() => isBusy || byId("desk").classList.remove("settling"), SETTLING_MS);
  }

  function answer(label) {
    const [about, isEdit] = [edited ?? query, Boolean(edited)];
    if (!about) return;
    turn(async () => {
      // Without the session, it replaces the earlier answer wherever that was given.
      await send("tell", { answers: [{ query: about.id, label }], ...(isEdit && { session: null }) });
      if (!isEdit && session.answered.at(-1)?.query !== about.id) session.answered.push({ annotator, query: about.id });
      return `${nameOf(about)}: ${labelText(label)}`;
    });
  }

  /** It names its answer, so trying again after a lost reply takes back no other. */
  function undo() {
    if (!session.answered.length) return say("Nothing to undo in this tab. Change earlier answers under My answers.");
    turn(async () => {
      await send("undo", session.answered.at(-1));
      session.answered.pop();
      return "Your last answer was taken back.";
    });
  }

  function edit(earlier) {
    edited = earlier;
    show();
    byId("desk").scrollIntoView({ block: "nearest" });
  }

  function answers(about, keys) {
    const { classes, descriptions } = campaign;
    if (!classes.length) return typedAnswer("Value", { "data-number": true, value: about.label }, answer);
    const list = h("datalist", { id: newId() }, classes.map((value) => h("option", { value })));
    const anyClass = { list: list.id, "aria-keyshortcuts": "/", onclick: (event) => event.target.focus() };
    const marks = (name) => ({ title: Object.hasOwn(descriptions, name) && descriptions[name], "aria-pressed": [about.label].flat().includes(name) && "true" });
    return [
      classes.map((name, at) => keys.classes[at] && keyButton(keys.classes[at], name, () => answer(name), marks(name))),
      about.kind === "feature" && keyButton(keys.none, "None of them", () => answer([])),
      keys.classes.includes(undefined) && typedAnswer("Any class (press /)", anyClass, answer, list),
    ];
  }

  const takeKeys = () => (byId("answers").querySelector("[data-number]") ?? byId("subject")).focus({ preventScroll: true });

  function show() {
    const about = edited ?? query;
    const keys = keysOf(campaign.classes);
    const isElsewhere = document.activeElement.matches("input:not(#answers *), textarea, select");
    const tool = (key, title, act) => keyButton(key, title, act, { class: "small" });
    const question = about ? questionOf(about, campaign.classes.length > 0) : "Labelling";
    fill(byId("question"), edited ? `Change your answer (${labelText(edited.label)})` : question);
    fill(byId("subject"), about ? subjectOf(about, campaign.column_types, path) : nothingToAsk(campaign, isPreparing));
    fill(byId("answers"), about && answers(about, keys));
    fill(
      byId("tools"),
      about && tool(keys.skip, "Skip", () => answer(null)),
      edited ? keyButton("escape", "Keep it", () => edit(null), { class: "small" }) : tool(keys.undo, "Undo", undo),
      addClass && campaign.classes.length > 0 && tool("+", "Add a class", () => addClass(() => (onChange(), refresh()))),
    );
    byId("subject").scrollTop = 0;
    byId("subject").dataset.query = about?.id ?? "";
    byId("desk").classList.toggle("editing", Boolean(edited));
    if (about && !isElsewhere) takeKeys();
  }

  function update(latest) {
    const before = campaign;
    campaign = latest;
    onShow(latest);
    fill(byId("own-count"), latest.answered > 0 && `(${amount(latest.answered)})`);
    if (!before) return void ask();
    if (JSON.stringify(before.classes) !== JSON.stringify(latest.classes)) show(), refreshList();
    else if (!query && !edited) show();
  }

  function rename() {
    annotator = nameInput.value = localStorage[NAME_KEY] = nameInput.value.trim() || annotator;
    askIfSeen();
    refresh();
    refreshList();
  }

  const refresh = poll(() => get(`${path}/desk`, { annotator }), update);
  const refreshList = ownAnswers(path, () => ({ annotator, columnTypes: campaign?.column_types ?? {} }), edit);
  nameInput.addEventListener("change", rename);
  nameInput.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), takeKeys()));
  byId("desk").addEventListener("click", ({ isTrusted, detail, target }) => {
    if (!isTrusted || !detail || !target.closest("button")) return;
    byId("desk").classList.add("settling");
    settle();
  });
  addEventListener("keydown", pressByKey);
  document.addEventListener("visibilitychange", askIfSeen);
  return refresh;
}
