"""Reproduce a table of Lu, Li and Lin's pool-based benchmark (arXiv 2306.08954) over HTTP.

    python -m benchmarks.published FOLDER [--seeds 100]

The folder holds appendicitis.svm, ex8b.svm, heart.svm and diabetes.svm, and their results for
margin in margin_per_seed.csv (dataset, seed, area).
"""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

from benchmarks.service import embedded

SEEDS = 100
INITIAL = 20
# Their "margin" is the distance to the hyperplane.
ARMS = ("random", "min_hyperplane", "hierarchical", "core_set")
TOLERANCES = {"random": 0.005, "min_hyperplane": 0.001}
PUBLISHED = {
    "appendicitis": (0.8395, 0.8454, 0.8414, 0.8398),
    "ex8b": (0.8853, 0.8981, 0.8880, 0.8916),
    "heart": (0.8051, 0.8157, 0.8075, 0.8105),
    "diabetes": (0.7424, 0.7479, 0.7434, 0.7491),
}


def splits(labels: np.ndarray, seeds: int) -> dict[int, dict[str, list[int]]]:
    """Their split for each seed whose initial rows hold every class."""
    found = {}
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(labels))
        training, test = np.split(order, [int(0.6 * len(labels))])
        initial = np.random.default_rng(seed).permutation(training)[:INITIAL]
        if set(labels[initial]) == set(labels):
            found[seed] = {"test_rows": test.tolist(), "initial_rows": initial.tolist()}
    return found


def their_area(accuracies: list[float]) -> float:
    """It skips the starting point, yet divides by the number of queries."""
    return float(np.trapezoid(accuracies[1:]) / (len(accuracies) - 1))


def areas(api, path: Path, seeds: int) -> dict[str, dict[int, float]]:
    """Each arm's area for each seed, with queries until the pool is empty."""
    labels = load_svmlight_file(path)[1]
    by_seed = splits(labels, seeds)
    dataset = api.upload(path.name, path.read_bytes()).raise_for_status().json()
    experiment = api.submit(
        datasets=[dataset["id"]],
        strategies=ARMS,
        learner="svm",
        split=list(by_seed.values()),
        preprocess="standardize",
        budget=len(labels),
    )
    assert api.wait(experiment, seconds=1800)["status"] == "succeeded", api.summaries(experiment)
    found: dict[str, dict[int, float]] = {arm: {} for arm in ARMS}
    for trial in api.trials(experiment):
        seed = list(by_seed)[trial["repeat"]]
        found[trial["strategy"]][seed] = their_area(trial["curve"]["accuracy"])
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=SEEDS, help="with fewer, nothing is judged")
    given = parser.parse_args()
    with (given.folder / "margin_per_seed.csv").open() as file:
        theirs = {(row["dataset"], int(row["seed"])): row["area"] for row in csv.DictReader(file)}

    print("| Data | Strategy | Published | askwell | Difference | Target | Gain on random | Note |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    status = 0
    with embedded() as deployment:
        for name, published in PUBLISHED.items():
            found = areas(deployment.api, given.folder / f"{name}.svm", given.seeds)
            for arm, expected in zip(ARMS, published, strict=True):
                mean = np.mean(list(found[arm].values()))
                limit = TOLERANCES.get(arm) if given.seeds == SEEDS else None
                is_missed = limit is not None and abs(mean - expected) > limit
                status |= bool(is_missed)
                gains = [area - found["random"][seed] for seed, area in found[arm].items()]
                error = np.std(gains, ddof=1) / np.sqrt(len(gains))
                gain = f"{np.mean(gains):+.4f} ± {error:.4f}" if arm != "random" else ""
                note = ""
                if arm == "min_hyperplane":
                    gaps = [abs(at - float(theirs[name, seed])) for seed, at in found[arm].items()]
                    same = sum(gap < 1e-5 for gap in gaps)
                    note = f"{same} of {len(gaps)} seeds equal theirs; at most {max(gaps):.4f} off"
                target = f"{limit}{' MISSED' * bool(is_missed)}" if limit else ""
                figures = f"{expected:.4f} | {mean:.4f} | {mean - expected:+.4f}"
                print(f"| {name} | `{arm}` | {figures} | {target} | {gain} | {note} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
