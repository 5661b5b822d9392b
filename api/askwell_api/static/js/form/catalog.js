// The components on offer, and which of them fit the form as it stands.

const LISTS = {
  learner: "learners",
  strategy: "strategies",
  oracle: "oracles",
  scenario: "scenarios",
  "stopping rule": "stopping_rules",
  "data set": "datasets",
  metric: "metrics",
};

/** It sends a "change" event when the pairings change. */
export class Catalog extends EventTarget {
  pairings = null;

  /** `lists` is the reply of /catalog. An entry may have a `title` to show in place of its name. */
  constructor(lists) {
    super();
    this.lists = lists;
  }

  entries = (family) => this.lists[LISTS[family]] ?? [];
  entry = (family, name) => this.entries(family).find((entry) => entry.name === name);

  /** Why a component would not work, if it would not. The form itself lists the substitutes. */
  incompatibility = (family, name) => this.pairings?.[LISTS[family]]?.[name]?.split("; or use another")[0];

  relist(family, entries) {
    this.lists[LISTS[family]] = entries;
    this.dispatchEvent(new Event("change"));
  }

  /** Take a reply of /pairings. */
  restrict(pairings) {
    this.pairings = pairings;
    this.dispatchEvent(new Event("change"));
  }
}
