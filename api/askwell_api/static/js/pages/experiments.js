import { distinctTitle } from "../datasets/titles.js";
import { get, getAll, isActive } from "../lib/api.js";
import { learnersOf } from "../lib/arms.js";
import { byId, debounced, h } from "../lib/dom.js";
import { amount, listed, moment } from "../lib/format.js";
import { liveList } from "../lib/lists.js";
import { address, remember, url } from "../lib/page.js";
import { badge, empty, table } from "../lib/widgets.js";
import { progressBar, trialCount } from "../results/progress.js";

const MOST_NAMES = 4;
const form = byId("filters");
const chosen = () => Object.fromEntries(new FormData(form));

const some = (names) => listed(names, MOST_NAMES);

function nameAndOutline({ id, name, spec, provenance }) {
  const labels = spec.strategies.map(({ label }) => label);
  const data = h("span.phone-only", `${some(provenance.datasets.map(({ name }) => name))} · `);
  const arms = name !== labels.join(" vs ") && `${some(labels)} · `;
  return [h("a", { href: url(`/experiments/${id}`) }, name), h("span.help", data, arms, `${some(learnersOf(spec))} learner, ${spec.budget ? `budget ${typeof spec.budget === "string" ? spec.budget : amount(spec.budget)}` : "the whole pool"}`)];
}

const COLUMNS = [
  { title: "Experiment", kind: "name", cell: nameAndOutline },
  { title: "Data", kind: "optional", cell: ({ provenance }) => some(provenance.datasets.map(({ name }) => name)) },
  { title: "Status", cell: ({ status }) => badge(status) },
  { title: "Progress", kind: "tight optional", cell: (one) => [trialCount(one), isActive(one) && progressBar(one)] },
  { title: "Submitted", kind: "number optional", cell: (one) => moment(one.created_at) },
];

/** The days are the reader's own, from one's first instant to the other's last. */
function filters() {
  const { from, to, ...rest } = chosen();
  const instant = (day, time) => day && new Date(`${day}T${time}`).toISOString();
  return { ...rest, since: instant(from, "00:00"), until: instant(to, "23:59:59.999") };
}

function render(experiments) {
  const isFiltered = Object.values(chosen()).some(Boolean);
  form.hidden = !experiments.length && !isFiltered;
  if (experiments.length) return table("Experiments", COLUMNS, experiments);
  if (!isFiltered) return byId("welcome").content.cloneNode(true);
  return empty("No experiment matches", "Loosen a filter, or ", h("a", { href: url("/") }, "show them all"), ".");
}

function offer(name, options) {
  const menu = form.elements[name];
  const { value } = menu;
  const all = new Map([["", "any"], [value, value || "any"], ...options]);
  menu.replaceChildren(...[...all].map(([key, text]) => h("option", { value: key, selected: key === value }, text)));
}

// The list does not wait for the menus, so what the address asks for is their one option at first.
for (const name of ["dataset", "strategy"]) offer(name, address.has(name) ? [[address.get(name), address.get(name)]] : []);
for (const input of form.elements) input.value = address.get(input.name) ?? "";
const list = liveList(byId("list"), "/experiments", { filters, limit: 25, render, goesOn: () => true });
form.addEventListener("input", debounced(() => {
  if (!form.checkValidity()) return; // A year is still being typed.
  remember(chosen());
  list.restart();
}));
form.addEventListener("submit", (event) => event.preventDefault());

const [catalog, datasets] = await Promise.all([get("/catalog"), getAll("/datasets")]);
offer("strategy", catalog.strategies.map(({ name }) => [name, name]));
offer("dataset", datasets.map((one) => [one.id, distinctTitle(one, datasets)]));
