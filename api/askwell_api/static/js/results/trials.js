// The list of an experiment's trials.

import { armsOf } from "../lib/arms.js";
import { byId, fill, h } from "../lib/dom.js";
import { amount, duration, words } from "../lib/format.js";
import { liveList } from "../lib/lists.js";
import { address, remember, url } from "../lib/page.js";
import { badge, chooser, empty, table } from "../lib/widgets.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const PAGE_SIZES = ["10", "50", "250", "1000"];
const ANY = ["", "any"];

const pairs = (values) => values.map((value) => [value, value]);

/** Returns the function that brings the list up to date. */
export function trialList(experiment) {
  const { datasets } = experiment.provenance;
  const arms = armsOf(experiment);
  const columns = [
    { title: "Arm", kind: "name", cell: (trial) => h("a", { href: url(`/trials/${trial.id}`) }, arms.tag(trial.strategy)) },
    datasets.length > 1 && { title: "Data set", cell: (trial) => datasets.find(({ id }) => id === trial.dataset).name },
    { title: "Repeat", kind: "number", cell: ({ repeat }) => repeat },
    { title: "Rounds", kind: "number optional", cell: ({ rounds }) => amount(rounds) },
    { title: "Time", kind: "number optional", cell: ({ seconds }) => duration(seconds) },
    { title: "Status", cell: (trial) => [badge(trial.status), trial.error && h("span.help.prose", trial.error)] },
    { title: "Ended by", kind: "optional", cell: (trial) => trial.stop_reason && words(trial.stop_reason) },
  ];
  const menus = {
    ...(datasets.length > 1 && { trial_dataset: ["Run on", [ANY, ...datasets.map(({ id, name }) => [id, name])]] }),
    trial_arm: ["Arm", [ANY, ...pairs(arms.labels)]],
    trial_status: ["Status", [ANY, ...pairs(STATUSES)]],
    per_page: ["Per page", pairs(PAGE_SIZES)],
  };
  /** What the address says, if the menu offers it; else the menu's first option. */
  const chosen = (key) => (menus[key]?.[1].find(([value]) => value === address.get(key)) ?? menus[key]?.[1][0])?.[0];
  const list = liveList(byId("trials"), `/experiments/${experiment.id}/trials`, {
    filters: () => ({ dataset: chosen("trial_dataset"), strategy: chosen("trial_arm"), status: chosen("trial_status"), limit: chosen("per_page") }),
    render: (trials) => (trials.length ? table("Trials", columns, trials) : empty("No trial matches", "Loosen a filter to see the rest.")),
    goesOn: (trials) => trials.some((trial) => trial.status === "running"),
  });
  const menu = ([key, [title, options]]) => chooser(title, options, chosen(key), (value) => (remember({ [key]: value }), list.restart()));
  fill(byId("trial-filter"), Object.entries(menus).map(menu));
  return list.refresh;
}
