// An arm's colour follows from its place in the specification, so it is the same in every view.

import { h } from "./dom.js";

/** The service's styles, which its figures use too. */
export const PALETTE = JSON.parse(document.documentElement.dataset.palette);
const { colours, dashes } = PALETTE;
const PIXELS_A_LINE_WIDTH = 2;

export const inPixels = (dash) => dash.map((length) => PIXELS_A_LINE_WIDTH * length);

export const armStyle = (position) => ({
  colour: colours[position % colours.length],
  dash: inPixels(dashes[Math.floor(position / colours.length) % dashes.length]),
});

/** A sample of a line. A dashed one shows its whole pattern once, and the next dash. */
export function swatch({ colour, dash }) {
  let width = 0;
  const lengths = dash.length > 0 ? [...dash, dash[0]] : [];
  const stops = lengths.map((length, at) => `${at % 2 ? "transparent" : colour} ${width}px ${(width += length)}px`);
  const pattern = lengths.length > 0 ? `; width: ${width}px; border-image: linear-gradient(90deg, ${stops}) 1` : "";
  return h("span.swatch", { style: `--colour: ${colour}${pattern}` });
}

/** The names of the learners that the arms run with. */
export const learnersOf = (spec) => [...new Set(spec.strategies.map((arm) => (arm.learner ?? spec.learner).name))];

/** For an experiment: `style(label)`, and `tag(label)`, the label after its swatch. */
export function armsOf(experiment) {
  const labels = experiment.spec.strategies.map((arm) => arm.label);
  const style = (label) => armStyle(labels.indexOf(label));
  return { labels, style, tag: (label) => h("span.tag", swatch(style(label)), h("span", label)) };
}
