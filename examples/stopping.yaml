# askwell run examples/stopping.yaml
name: when to stop labelling digits
datasets: [digits]
strategies:
  - random
  - margin
  - cluster_tree
budget: 500
batch_size: 10
watch:
  - stable_predictions
  - overall_uncertainty
  - min_expected_error
  - classification_change
  - cost_performance
