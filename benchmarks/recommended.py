"""How many labels `recommended` needs to reach `margin`'s final accuracy, with each learner.

    python -m benchmarks.recommended FOLDER CACHE [--files NAME ...] [--repeats 10]

FOLDER, CACHE, the samples and the batches are those of `benchmarks.labels`.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_limits

from benchmarks.label_baselines import load
from benchmarks.labels import (
    FILES,
    ROUNDS,
    TUNED_ON,
    batch_size_for,
    labels_axis,
    needed,
    trial_curves,
)

STRATEGIES = ("margin", "recommended")


def outcome(dataset, learner, repeats):
    """The ratio of the labels needed, and the table's cells."""
    dataset = replace(dataset, encoding=None) if learner == "naive_bayes" else dataset
    arms = [{"name": name, "learner": learner} for name in STRATEGIES]
    batch_size = batch_size_for(dataset)
    splits, curves = trial_curves(dataset, arms, batch_size, ROUNDS, repeats)
    labels, means = labels_axis(splits[0], batch_size, ROUNDS), curves.mean(axis=1)
    theirs, ours = (needed(one, means[0, -1], labels, batch_size * ROUNDS) for one in means)
    ratio = (
        f"{'never' if ours > labels[-1] else f'{ours:.0f}'} / {theirs:.0f} = {ours / theirs:.2f}"
    )
    return ours / theirs, [ratio, f"{100 * (means[1, -1] - means[0, -1]):+.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--files", nargs="+", choices=FILES, default=FILES)
    parser.add_argument("--learners", nargs="+", default=["auto", "logistic"])
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    header = [f"With `{learner}` | Final, points" for learner in options.learners]
    print(f"| Data | {' | '.join(header)} |\n|---|{'--:|--:|' * len(header)}")
    ratios = {learner: [] for learner in options.learners}
    with threadpool_limits(1):
        for name in options.files:
            sample, cells = load(options.folder / name, 4000, options.cache), []
            for learner in options.learners:
                ratio, own = outcome(sample.dataset, learner, options.repeats)
                ratios[learner].append(ratio)
                cells += own
            print(f"| {sample.name}{'*' * (name in TUNED_ON)} | {' | '.join(cells)} |", flush=True)
    means = [geometric_mean(found) for found in ratios.values()]
    print(f"| Geometric mean | {' | '.join(f'{mean:.2f} |' for mean in means)} |")
    return int(max(means) >= 1)


if __name__ == "__main__":
    raise SystemExit(main())
