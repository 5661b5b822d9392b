"""How many labels `recommended` saves beside `margin`, and how long its rounds take.

    python -m benchmarks.recommended FOLDER [--only labels|times] [--files NAME ...] [--repeats 20]

FOLDER holds the public data sets named in `TABLES` and `TEXTS`; `times` reads none of them.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_classification, make_regression
from threadpoolctl import threadpool_limits

from askwell.datasets.sources.topics import Topics
from askwell.evaluation.areas import area
from askwell.evaluation.curves import reach_baseline
from askwell.evaluation.statistics import paired_tests
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.testing.trials import dataset_of, simulation
from askwell.trials.check import check
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse
from benchmarks.timing import duration

TABLES = ("letter.arff.gz", "spambase.arff.gz", "adult.csv.gz", "satimage.parquet", "banknote.csv")
TEXTS = ("reuters_r8.tsv.gz", "movie_review_polarity.jsonl.gz")
STRATEGIES = ("random", "margin", "recommended")
BUDGET = 200
NEVER = 1.5 * BUDGET
MOST_RATIO = 0.8
MOST_ROUND_SECONDS = 0.05
POOL_ROWS = 10_000


class Outcome(NamedTuple):
    initial: int
    needed: list[float]
    """Labels that margin and recommended buy before they reach random's final accuracy."""
    finals: np.ndarray
    verdicts: list[str]
    """On recommended against random, by area and by final accuracy."""

    def ratio(self, free=0):
        margin, recommended = (max(free + labels, 1) for labels in self.needed)
        return recommended / margin


def outcomes(dataset, repeats):
    is_text = dataset.text_lengths is not None
    learners = ["naive_bayes"] if is_text else ["logistic", "gaussian_process"]
    arms = [{"name": name, "learner": learner} for learner in learners for name in STRATEGIES]
    given = {"datasets": ["given"], "strategies": arms, "budget": BUDGET, "repeats": repeats}
    spec = check(parse(ExperimentSpec, given), [dataset], Settings()).spec
    curves = []
    for number in range(repeats):
        repeat = Repeat(spec, dataset, number)
        trials = (Simulation(repeat, arm).finish() for arm in spec.strategies)
        found = (trial.curve["accuracy"] for trial in trials)
        # A small pool runs out early; its last accuracy is carried on.
        curves.append([np.pad(curve, (0, BUDGET + 1 - len(curve)), "edge") for curve in found])
    by_learner = np.split(np.array(curves).swapaxes(0, 1), len(learners))
    for learner, ours in zip(learners, by_learner, strict=True):
        yield learner, judged(ours, len(repeat.split.initial_rows))


def judged(curves, initial):
    """`curves` is shaped `(strategies, repeats, labels bought)`."""
    bought = np.arange(BUDGET + 1.0)
    needed = [min(reach_baseline(bought, arm, curves[0]).arm_at, NEVER) for arm in curves[1:]]
    pair = curves[[2, 0]]
    areas = np.array([[area(bought, curve, BUDGET) for curve in arm] for arm in pair])
    tests = [paired_tests(values)[0] for values in (areas, pair[:, :, -1])]
    verdicts = [
        ("better" if test.lead > 0 else "worse") if test.is_decided else "undecided"
        for test in tests
    ]
    return Outcome(initial, needed, curves[:, :, -1].mean(axis=1), verdicts)


def report_labels(paths, repeats):
    print(
        "| Data | Learner | Labels: margin | recommended | Ratio "
        "| Final accuracy: random | margin | recommended | Against random: area, final |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    found = []
    for path in paths:
        dataset = ingest(path, path.name, Hints(), Settings()).dataset
        for learner, one in outcomes(dataset, repeats):
            found.append(one)
            needed = ("never" if labels == NEVER else f"{labels:.0f}" for labels in one.needed)
            finals = (f"{final:.3f}" for final in one.finals)
            cells = (*needed, f"{one.ratio():.2f}", *finals, ", ".join(one.verdicts))
            print("|", " | ".join([path.name.split(".")[0], learner, *cells]), "|", flush=True)
    ratio = geometric_mean(one.ratio() for one in found)
    with_initial = geometric_mean(one.ratio(one.initial) for one in found)
    losses = sum("worse" in one.verdicts for one in found)
    print(f"\nGeometric mean of the ratios: {ratio:.2f} (target: at most {MOST_RATIO}).")
    print(f"Counting the initial labels too: {with_initial:.2f}.")
    print(f"Worse than random: {losses} of {len(found)} (target: 0).\n")
    return ratio > MOST_RATIO or losses > 0


def timed_cases():
    rows = round(POOL_ROWS / 0.7)
    for classes in (2, 20):
        table = make_classification(rows, 50, n_informative=20, n_classes=classes, random_state=0)
        for learner in ("logistic", "gaussian_process", "parzen", "svm"):
            yield f"50 columns, {classes} classes", dataset_of(*table), learner
        text = Topics(rows=rows, classes=classes).load()
        for learner in ("naive_bayes", "logistic"):
            yield f"text, {classes} classes", text, learner
    table = make_regression(rows, 50, noise=10, random_state=0)
    for learner in ("ridge", "gaussian_process"):
        yield "50 columns, real target", dataset_of(*table), learner


def round_seconds(dataset, learner, batch_size):
    """The CPU time of each round but the first, which also builds the kernels; and of that."""
    settings = {"learner": learner, "batch_size": batch_size}
    simulation(dataset, "recommended", budget=3 * batch_size, **settings).finish()
    trial = simulation(dataset, "recommended", budget=BUDGET, **settings)
    totals = [0.0]
    while trial.step():
        totals.append(trial.selection_seconds)
    first, *others = np.diff(totals)
    return others, first


def report_times():
    print(f"| {POOL_ROWS:,} rows | Learner | Mean round | Slowest | In batches of 10 | First |")
    print("|---|---|--:|--:|--:|--:|")
    is_missed = False
    for name, dataset, learner in timed_cases():
        single, first = round_seconds(dataset, learner, 1)
        batched, _ = round_seconds(dataset, learner, 10)
        seconds = np.mean(single), max(single), np.mean(batched), first
        print("|", " | ".join([name, learner, *map(duration, seconds)]), "|", flush=True)
        is_missed |= bool(max(np.mean(single), np.mean(batched)) > MOST_ROUND_SECONDS)
    print(f"\nTarget: at most {duration(MOST_ROUND_SECONDS)} a round.{' MISSED' * is_missed}")
    return is_missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["labels", "times"])
    parser.add_argument("--files", nargs="+", default=TABLES + TEXTS, help="others in the folder")
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    paths = [options.folder / name for name in options.files]
    if options.only != "times" and (lacking := [path.name for path in paths if not path.exists()]):
        parser.error(f"{options.folder} lacks {', '.join(lacking)}")
    with threadpool_limits(1):
        is_missed = options.only != "times" and report_labels(paths, options.repeats)
        is_missed |= options.only != "labels" and report_times()
    return int(is_missed)


if __name__ == "__main__":
    raise SystemExit(main())
