import { figure } from "../campaigns/scores.js";
import { subjectOf } from "../campaigns/subject.js";
import { campaign, dataset, path } from "../campaigns/tab.js";
import { get, poll, post } from "../lib/api.js";
import { byId, fill, h, wrappable } from "../lib/dom.js";
import { amount, plural } from "../lib/format.js";
import { canWrite, clearTrouble } from "../lib/page.js";
import { badge, empty } from "../lib/widgets.js";

const PAGE = 20;
const MOST_BUTTONS = 6;
const { classes } = campaign;
const columnTypes = Object.fromEntries(dataset.columns.map(({ name, type }) => [name, type]));
/** The cards on show stay in place, whatever becomes of their scores. */
const shown = new Set();

function choices(item, decide) {
  const button = (title, label) => h("button.wraps", { onclick: () => decide(label) }, wrappable(title));
  const confirm = button(`Confirm ${item.label}`, item.label);
  if (!classes.length) {
    const input = h("input", { required: true, "aria-label": "Another value", placeholder: "Another value", autocomplete: "off" });
    return [confirm, h("form.row", { onsubmit: (event) => (event.preventDefault(), decide(input.value.trim())) }, input, h("button", "Change"))];
  }
  const others = classes.filter((name) => name !== item.label);
  const likely = [item.predicted, ...Object.values(item.answers)];
  const offered = others.length < MOST_BUTTONS ? others : others.filter((name) => likely.includes(name));
  const options = [h("option", { value: "", disabled: true, selected: true }, "Another class"), others.map((value) => h("option", { value }, value))];
  const menu = h("select", { "aria-label": "Another class", onchange: () => decide(menu.value) }, options);
  return [confirm, offered.map((name) => button(`Change to ${name}`, name)), offered.length < others.length && menu];
}

function card(item) {
  const said = (who, label) => h("span", h("span.muted", `${who}: `), h("strong", wrappable(label ?? "skipped")));
  const outcome = h("span", { role: "status" });
  async function decide(label) {
    await post(`${path}/review`, { annotator: byId("reviewer").value.trim(), answers: [{ query: item.query, label }] });
    clearTrouble();
    element.classList.add("decided");
    fill(outcome, badge(label === item.label ? "confirmed" : `changed to ${label}`, "good"));
  }
  const element = h(
    "article.card.stack.review",
    { "aria-label": `Row ${item.row}` },
    h("div.subject", { tabindex: 0 }, subjectOf({ kind: "row", ...item }, columnTypes, path)),
    h(
      "div.row.opinions",
      item.disputed && badge("disputed", "warn"),
      Object.entries(item.answers).map(([who, label]) => said(who, label)),
      item.predicted !== null && said("The model", classes.length ? item.predicted : figure(item.predicted)),
    ),
    canWrite && h("div.row", choices(item, decide), outcome),
  );
  return element;
}

function summary({ total, suspect, reviewed, error }) {
  if (error) return `The labels could not be scored: ${error}`;
  const why = "annotators disagree, or a model that did not learn from the row contradicts the label";
  const found = suspect ? `${amount(suspect)} of ${plural(total, "label")} may be wrong: ${why}. The likeliest mistakes come first.` : `None of ${plural(total, "label")} stands out. The least certain come first.`;
  return [total > 0 && found, reviewed > 0 && ` ${amount(reviewed)} reviewed so far.`];
}

function append(page) {
  const fresh = page.items.filter(({ query }) => !shown.has(query)).slice(0, PAGE);
  if (!shown.size) fill(byId("items"), !fresh.length && h("div.card", empty("Nothing to review", "Labels are listed once there are enough to learn from, or annotators disagree.")));
  for (const item of fresh) shown.add(item.query);
  byId("items").append(...fresh.map(card));
  fill(byId("summary"), summary(page));
  const hasMore = page.items.some(({ query }) => !shown.has(query)) || page.next;
  fill(byId("more"), hasMore && h("button", { onclick: showMore }, "Show more"));
}

/** Decided labels leave the list, so it is read from its start. */
const load = (refresh) => get(`${path}/review`, { limit: shown.size + PAGE, refresh });
const showMore = async () => append(await load(false));

let looks = 0;
const showFirst = (page) => (page.preparing ? fill(byId("summary"), campaign.stalled ?? "A worker is checking each label against a model of the others…") : append(page));
poll(() => load(looks++ === 0), showFirst, { goesOn: ({ preparing }) => preparing, seconds: 1 });
