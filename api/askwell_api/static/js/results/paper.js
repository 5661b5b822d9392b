// The figures that the service draws across data sets.

import { apiUrl, isActive } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { address } from "../lib/page.js";
import { chooser } from "../lib/widgets.js";

let shownFigures = null;

/** The arm that is set against the rest: the chosen one, or else the leader. */
export function method({ across, datasets }) {
  const labels = datasets[0].arms.map(({ label }) => label);
  return labels.find((label) => label === address.get("method")) ?? across?.arms[0].label;
}

/** They are drawn only once the experiment has ended, as each takes the service a moment. */
export function showFigures(element, experiment, dashboard, choose) {
  const { across, metric, repeats } = dashboard;
  const chosen = method(dashboard);
  element.hidden = !across || isActive(experiment);
  const key = JSON.stringify([element.hidden, metric, chosen, experiment.progress]);
  if (key === shownFigures) return;
  shownFigures = key;
  if (element.hidden) return fill(element);
  const figure = (alt, query) => {
    // The fragment keeps the browser from showing its copy from before an extension.
    const src = `${apiUrl(`/experiments/${experiment.id}/figure`, { metric, ...query })}#${repeats}-${experiment.progress.done}`;
    return h("img.figure", { src, alt });
  };
  const arms = across.arms.map(({ label }) => [label, label]);
  fill(
    element,
    h("h2", "Mean ranks"),
    figure("Mean ranks, with bars that join arms which cannot be told apart", { kind: "ranks" }),
    h("div.title", h("h2", "One against the rest"), chooser("Method", arms, chosen, (label) => choose({ method: label }))),
    figure(`${chosen}'s lead over each other arm, on each data set`, { kind: "versus", method: chosen }),
  );
}
