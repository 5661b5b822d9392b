// What can be done to an experiment, and what can be taken away from it.

import { labelWithLeader } from "../campaigns/origin.js";
import { apiUrl, isActive, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { url } from "../lib/page.js";
import { confirm, downloadLine, TABLE_FORMATS } from "../lib/widgets.js";
import { openExtension } from "./extend.js";
import { method } from "./paper.js";
import { grouping } from "./settings.js";

/** Only the buttons that would do something. `refresh` is called after each change. */
export function actions(experiment, { repeats, across, datasets }, result, refresh) {
  const { id, spec, progress } = experiment;
  const path = `/experiments/${id}`;
  const send = (verb, body) => post(`${path}/${verb}`, body).then(refresh);

  const extend = () => openExtension(experiment, repeats, (extension) => send("extend", extension));

  function discard() {
    const body = h("p", "Its trials and results are removed for good. Its data sets stay.");
    const act = () => remove(path).then(() => location.replace(url("/")));
    confirm({ title: "Delete this experiment?", body, action: "Delete", isDangerous: true, act });
  }

  const hasUnfinished = progress.failed > 0 || experiment.status === "cancelled";
  // The verdict's leader, which need not lead on the data set that is on show.
  const leader = across?.arms[0].label ?? datasets.find((one) => one.leader)?.leader;
  const canLabel = leader && !isActive(experiment) && spec.scenario.name === "pool";
  return [
    canLabel && h("button.primary", { onclick: () => labelWithLeader(experiment, result.dataset, leader), title: `Start a campaign with ${leader}` }, "Label with the leader"),
    h("a.button", { href: url("/experiments/new", { clone: id }) }, "Clone"),
    h("button", { onclick: extend }, "Extend"),
    hasUnfinished && h("button", { onclick: () => send("retry"), title: "Run the failed and cancelled trials" }, "Retry"),
    isActive(experiment) ? h("button.danger", { onclick: () => send("cancel") }, "Cancel") : h("button.danger", { onclick: discard }, "Delete"),
  ];
}

/** Links to every export. Figures and tables follow `view`, the dashboard's query, and `dataset`. */
export function downloads(experiment, view, { dataset, arms }, dashboard) {
  const line = (title, route, parameters, formats) =>
    downloadLine(title, formats, (format) => apiUrl(`/experiments/${experiment.id}/${route}`, { ...parameters, format }));
  const data = (title, table, query) => line(title, "export", { ...query, table }, TABLE_FORMATS);
  const bundle = (title, data) => downloadLine(title, ["zip"], () => apiUrl(`/experiments/${experiment.id}/bundle`, { data }));
  const figure = (title, kind) => line(title, "figure", { ...view, kind, dataset, by: grouping(dashboard) }, ["svg", "pdf", "png"]);
  const versus = { ...view, kind: "versus", method: method(dashboard) };
  return [
    h("h3", "Data"),
    data("Summary", "summary", { metric: view.metric, x: view.x, baseline: view.baseline, target: view.target }),
    data("Trials", "trials"),
    data("Curves", "curves"),
    data("Queries", "queries"),
    h("h3", "For a paper"),
    figure("Learning curves", "curves"),
    arms.length > 1 && figure("Differences", "difference"),
    line("Ranking", "table", view, ["markdown", "latex"]),
    dashboard.across && [
      line("Mean ranks", "figure", { ...view, kind: "ranks" }, ["svg", "pdf", "png"]),
      line("Scores by data set", "table", { ...view, kind: "datasets" }, ["markdown", "latex"]),
      line("One against the rest", "figure", versus, ["svg", "pdf", "png"]),
      line("The same as a table", "table", versus, ["markdown", "latex"]),
    ],
    !isActive(experiment) && [h("h3", "To reproduce it"), bundle("Bundle", false), bundle("Bundle with the data", true)],
  ];
}
