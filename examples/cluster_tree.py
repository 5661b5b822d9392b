"""The cluster tree decides when to stop. What would its rivals have got for the same labels?

    python examples/cluster_tree.py DATA_FOLDER

`text_tasks.py` says what the folder holds.
"""

import pandas as pd
from text_tasks import TRIAL, by_task, lead_over, study

ROUNDS = {"batch_size": 10, "budget": 400}
STOPPED = "cluster_tree, as it stopped"
RULE = {"name": "cost_performance", "gain_per_change": 0}
LINEAR_SVM = {"name": "svm", "kernel": "linear"}
RIVALS = [
    {"name": "cluster_tree", "label": "cluster_tree, latest model"},
    {"name": "min_hyperplane", "learner": LINEAR_SVM, "label": "active SVM"},
    {"name": "co_emt", "label": "co_emt"},
    {"name": "margin", "learner": "logistic", "label": "margin, logistic"},
]


def main() -> None:
    run = study(__doc__)
    tree = {"strategies": [{"name": "cluster_tree", "label": STOPPED}]}
    stopped = run(ROUNDS | tree | {"stop_when": [RULE]}).trials.set_index(TRIAL)
    # Splits follow from the seed, so the trials of two experiments are paired too.
    curves = run(ROUNDS | {"strategies": RIVALS}).curves
    stops = stopped.loc[STOPPED, ["labels", "accuracy_final"]].add_prefix("stop_")
    curves = curves.join(stops, on=TRIAL[1:]).set_index(TRIAL)

    print(f"\nWhy the tree stopped:\n{stopped['stop_reason'].value_counts().to_string()}")
    at_stop = curves.query("labels == stop_labels")["accuracy"]
    accuracy = 100 * pd.concat([stopped["accuracy_final"], at_stop])
    table = by_task(accuracy).round(1).assign(lead=lead_over(STOPPED, accuracy))
    print(f"\nAccuracy for the labels that the tree bought, in per cent:\n{table.to_string()}")

    most = curves["labels"].max()
    has_matched = curves["accuracy"] >= curves["stop_accuracy_final"]
    needed = curves["labels"].where(has_matched).groupby(TRIAL, sort=False).min()
    table = by_task(pd.concat([stopped["labels"], needed.fillna(most)])).round()
    table["never"] = needed.isna().groupby("strategy").sum()
    print(f"\nLabels to reach the tree's accuracy, {most} where never:\n{table.to_string()}")

    final = 100 * curves.query(f"labels == {most}")["accuracy"]
    print(f"\nAccuracy at {most} labels, in per cent:\n{by_task(final).round(1).to_string()}")


if __name__ == "__main__":
    main()
