/** An experiment's specification, less the names that were made for it and would go stale. */
export function cloned({ spec, provenance }, catalog) {
  const hasMadeLabel = ({ name, label }) => label === name || (label.startsWith(`${name} (`) && label.includes("="));
  const madeName = spec.strategies.map(({ label }) => label).join(" vs ");
  const isOffered = (dataset) => catalog.entry("data set", dataset.name ?? dataset);
  return {
    ...spec,
    name: madeName.startsWith(spec.name) ? null : spec.name,
    // An upload that was given by name is found by its id, as the name may since have been reused.
    datasets: spec.datasets.map((dataset, at) => (isOffered(dataset) ? dataset : provenance.datasets[at].id)),
    strategies: spec.strategies.map((arm) => (hasMadeLabel(arm) ? { ...arm, label: null } : arm)),
  };
}
