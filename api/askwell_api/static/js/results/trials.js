// The list of an experiment's trials.

import { armsOf } from "../lib/arms.js";
import { byId, fill, h } from "../lib/dom.js";
import { amount, duration, words } from "../lib/format.js";
import { liveList } from "../lib/lists.js";
import { url } from "../lib/page.js";
import { badge, chooser, empty, table } from "../lib/widgets.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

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
  let status = "";
  const list = liveList(byId("trials"), `/experiments/${experiment.id}/trials`, {
    filters: () => ({ status }),
    limit: 10,
    render: (trials) => (trials.length ? table("Trials", columns, trials) : empty("No trial has this status", "Choose another to see the rest.")),
    goesOn: (trials) => trials.some((trial) => trial.status === "running"),
  });
  const options = [["", "any"], ...STATUSES.map((one) => [one, one])];
  fill(byId("trial-filter"), chooser("Status", options, status, (chosen) => ((status = chosen), list.restart())));
  return list.refresh;
}
