"""How many labels the defaults need, beside scikit-learn with margin sampling on the same splits.

    python -m benchmarks.labels FOLDER CACHE [--late] [--files NAME ...] [--repeats 10]

FOLDER holds the public data sets named in `GROUPS`. CACHE keeps their encodings and the baselines'
curves, which take most of the time. `--late` compares accuracy at 2,000 labels instead.
"""

import argparse
import warnings
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.trials.check import check
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse
from benchmarks.label_baselines import baseline_curve, load


class Group(NamedTuple):
    tuned_on: tuple[str, ...]
    held_out: tuple[str, ...]
    most_ratios: dict[str, float]
    """The target beside each baseline."""


GROUPS = {
    "Texts": Group(
        ("trec_questions.csv.gz", "reuters_r8.tsv.gz", "20newsgroups.jsonl.gz", "webkb.jsonl.gz"),
        ("banking77.csv.gz", "sms_spam.tsv", "movie_review_polarity.jsonl.gz"),
        {"tf-idf": 0.2, "vectors": 0.4},
    ),
    "Tables": Group(
        ("letter.arff.gz", "spambase.arff.gz", "mushroom.arff", "diabetes.arff", "banknote.csv"),
        ("pendigits.arff.gz", "adult.csv.gz", "satimage.parquet", "sonar.csv", "heart_scale.svm"),
        {"logistic": 0.6, "forest": 0.7},
    ),
    "Images": Group(("cifar10_sample.zip",), (), {"vectors": 0.5}),
}
FILES = [name for group in GROUPS.values() for name in (*group.tuned_on, *group.held_out)]
TUNED_ON = {name for group in GROUPS.values() for name in group.tuned_on}
ROUNDS = 40
NEVER = 1.5
"""In budgets."""
LATE_LABELS, LATE_ROUNDS = 2000, 8
MOST_BEHIND = 0.01


def batch_size_for(dataset):
    return 10 if len(dataset.targets[0].classes) >= 10 else 5


def default_spec(dataset, arms, **keys):
    given = {"datasets": ["given"], "strategies": arms, "metric": "accuracy"} | keys
    return check(parse(ExperimentSpec, given), [dataset], Settings(default_learner="auto")).spec


def trial_curves(dataset, arms, batch_size, rounds, repeats):
    """Each repeat's split, and accuracies shaped `(arms, repeats, rounds + 1)`."""
    spec = default_spec(dataset, arms, batch_size=batch_size, budget=batch_size * rounds)
    splits, curves = [], []
    for number in range(repeats):
        repeat = Repeat(spec, dataset, number)
        found = [Simulation(repeat, arm).finish().curve["accuracy"] for arm in spec.strategies]
        # A small pool runs out early; its last accuracy is carried on.
        curves.append([np.pad(curve, (0, rounds + 1 - len(curve)), "edge") for curve in found])
        splits.append(repeat.split)
    return splits, np.swapaxes(curves, 0, 1)


def labels_axis(split, batch_size, rounds):
    labels = len(split.initial_rows) + batch_size * np.arange(rounds + 1)
    return np.minimum(labels, len(split.train_rows))


def needed(curve, target, labels, budget):
    """Labels, the initial ones included, at which a mean curve first reaches `target`."""
    reached = np.flatnonzero(curve >= target - 1e-12)
    return labels[reached[0]] if len(reached) else labels[0] + NEVER * budget


def mean_curves(sample, baselines, batch_size, rounds, options):
    """The labels after each round, our mean curve, and each baseline's."""
    splits, (ours,) = trial_curves(
        sample.dataset, ["recommended"], batch_size, rounds, options.repeats
    )
    batches = [batch_size] * rounds
    theirs = [
        np.mean([baseline_curve(name, sample, one, batches, options.cache) for one in splits], 0)
        for name in baselines
    ]
    return labels_axis(splits[0], batch_size, rounds), ours.mean(axis=0), theirs


def early_row(sample, baselines, options):
    """The table's cells, the ratio beside each baseline, and how far behind the best we are."""
    batch_size = batch_size_for(sample.dataset)
    labels, ours, theirs = mean_curves(sample, baselines, batch_size, ROUNDS, options)
    cells, ratios = [], []
    for curve in theirs:
        we, they = (needed(one, curve[-1], labels, batch_size * ROUNDS) for one in (ours, curve))
        ratios.append(we / they)
        cells.append(
            f"{'never' if we > labels[-1] else f'{we:.0f}'} / {they:.0f} = {we / they:.2f}"
        )
    at_200 = [np.interp(200, labels, curve) for curve in (ours, *theirs)]
    cells += [", ".join(f"{value:.3f}" for value in at_200), f"{ours[-1]:.3f}"]
    return cells, ratios, max(at_200) - at_200[0]


def late_row(sample, baselines, options):
    batch_size = LATE_LABELS // LATE_ROUNDS
    labels, ours, theirs = mean_curves(sample, baselines, batch_size, LATE_ROUNDS, options)
    finals = [np.interp(LATE_LABELS, labels, curve) for curve in (ours, *theirs)]
    return [f"{value:.3f}" for value in finals], [], max(finals) - finals[0]


def report(title, group, options):
    """Print one group's table. Returns whether a target was missed."""
    files = [name for name in (*group.tuned_on, *group.held_out) if name in options.files]
    if not files:
        return False
    baselines = list(group.most_ratios)
    header = ["askwell", *baselines]
    if not options.late:
        header = [
            *(f"Beside {name}" for name in baselines),
            "At 200: " + ", ".join(header),
            "Final",
        ]
    print(f"\n| {title} | {' | '.join(header)} |\n|---|{'--:|' * len(header)}")
    all_ratios, is_missed = {}, False
    for name in files:
        sample = load(options.folder / name, options.rows, options.cache)
        row = late_row if options.late else early_row
        cells, all_ratios[name], behind = row(sample, baselines, options)
        is_missed |= behind > MOST_BEHIND
        cells[-1] += " BEHIND" * bool(behind > MOST_BEHIND)
        print(
            f"| {sample.name}{'*' * (name in group.tuned_on)} | {' | '.join(cells)} |", flush=True
        )
    for at, (baseline, most) in enumerate(() if options.late else group.most_ratios.items()):
        mean = geometric_mean(ratios[at] for ratios in all_ratios.values())
        held_out = [ratios[at] for name, ratios in all_ratios.items() if name in group.held_out]
        apart = f"; held out alone {geometric_mean(held_out):.2f}" if held_out else ""
        print(f"Beside {baseline}: {mean:.2f} (target {most}{' MISSED' * (mean > most)}){apart}")
        is_missed |= mean > most
    return is_missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--late", action="store_true")
    parser.add_argument("--files", nargs="+", choices=FILES, default=FILES)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--rows", type=int, default=4000, help="the size of each file's sample")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    warnings.filterwarnings("ignore", "The number of unique classes")
    with threadpool_limits(1):
        missed = [report(title, group, options) for title, group in GROUPS.items()]
    print("\n* Used in designing the defaults.")
    return int(any(missed))


if __name__ == "__main__":
    raise SystemExit(main())
