// Each stopping rule has a shape, which marks on a curve where it fired.

import { PALETTE } from "../lib/arms.js";
import { h } from "../lib/dom.js";

const SHAPES = PALETTE.stopMarks;

const rulesOf = ({ spec }) => [...spec.stop_when, ...spec.watch].map(({ name }) => name);
const pairOf = (experiment, rule) => SHAPES[rulesOf(experiment).indexOf(rule) % SHAPES.length];

export const shapeOf = (experiment, rule) => pairOf(experiment, rule)[0];
export const ruleTag = (experiment, rule) => h("span", h("span", { "aria-hidden": "true" }, `${pairOf(experiment, rule)[1]} `), rule);

export const shapeKey = (experiment, rules) =>
  rules.length > 0 && ["Stops: ", rules.map((rule, at) => [at > 0 && ", ", ruleTag(experiment, rule)]), "."];
