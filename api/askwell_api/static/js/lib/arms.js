// An arm's colour follows from its place in the specification, so it is the same in every view.

import { h } from "./dom.js";

const COLOURS = document.documentElement.dataset.palette.split(" ");
const DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3]];

export const armStyle = (position) => ({
  colour: COLOURS[position % COLOURS.length],
  dash: DASHES[Math.floor(position / COLOURS.length) % DASHES.length],
});

export const swatch = ({ colour, dash }) =>
  h("span.swatch", { class: dash.length > 0 && "dashed", style: `--colour: ${colour}` });

/** The names of the learners that the arms run with. */
export const learnersOf = (spec) => [...new Set(spec.strategies.map((arm) => (arm.learner ?? spec.learner).name))];

/** For an experiment: `style(label)`, and `tag(label)`, the label after its swatch. */
export function armsOf(experiment) {
  const labels = experiment.spec.strategies.map((arm) => arm.label);
  const style = (label) => armStyle(labels.indexOf(label));
  return { labels, style, tag: (label) => h("span.tag", swatch(style(label)), h("span", label)) };
}
