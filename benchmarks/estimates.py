"""How close estimates come to a trial's CPU time, on experiments drawn at random over real data.

    python -m benchmarks.estimates FOLDER [--runs 4] [--seed 0]

FOLDER holds the public data sets named in `FILES`. Each gets `runs` experiments, the first with a
plug-in that declares nothing about its time.
"""

import argparse
import warnings
from pathlib import Path
from statistics import median
from time import process_time
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from askwell.core.component import registered
from askwell.core.strategy import Strategy
from askwell.errors import InvalidInput
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.trials.check import check
from askwell.trials.probe import PROBE_SECONDS, trial_seconds
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse
from benchmarks.timing import duration

FILES = (
    *("adult.csv.gz", "banknote.csv", "concrete.xlsx", "letter.arff.gz", "satimage.parquet"),
    *("spambase.arff.gz", "20newsgroups.jsonl.gz", "banking77.csv.gz", "reuters_r8.tsv.gz"),
    "sms_spam.tsv",
)
LEARNERS = (
    *("logistic", "logistic", "naive_bayes", "svm", "gaussian_process", "parzen", "ridge"),
    *("nearest_neighbours", "random_forest"),
)
BUDGETS_AND_BATCHES = ((100, 1), (200, 10), (1000, 100))
LONGEST_SECONDS = 10
"""An experiment whose trial is expected to take longer is drawn again."""
FACTOR, SHARE = 3, 0.9


class FarFromLabels(Strategy):
    """A plug-in as people write them: a Python loop over the candidates."""

    name: Literal["far_from_labels"] = "far_from_labels"
    uses_model = False

    def score(self, state, candidates):
        distances = candidates.squared_distances(state.evidence.examples[-20:])
        return np.array([min(row) for row in distances.tolist()])


def drawn_spec(dataset, generator, is_plugin):
    while True:
        names = [name for name in registered(Strategy) if name != "skactiveml"]
        budget, batch_size = BUDGETS_AND_BATCHES[generator.integers(len(BUDGETS_AND_BATCHES))]
        given = {
            "datasets": ["given"],
            "strategies": ["far_from_labels" if is_plugin else str(generator.choice(names))],
            "learner": str(generator.choice(LEARNERS)),
            "budget": budget,
            "batch_size": batch_size,
        }
        try:
            return check(parse(ExperimentSpec, given), [dataset], Settings()).spec
        except InvalidInput:
            continue


def cpu_time(work):
    started = process_time()
    result = work()
    return process_time() - started, result


def compare(name, dataset, spec):
    """The estimate over the CPU time, and the CPU time of estimating; None if it is too long."""
    (arm,) = spec.strategies

    def estimate():
        return trial_seconds(spec, dataset, arm, PROBE_SECONDS)

    try:
        trial_seconds(spec, dataset, arm, 0)  # Imports and compiles, as a worker does once.
        probing, expected = cpu_time(estimate)
    except TimeoutError:
        return None
    if expected > LONGEST_SECONDS:
        return None
    seconds, _ = cpu_time(lambda: Simulation(Repeat(spec, dataset, 0), arm).finish())
    method = f"{arm.strategy.name}, {spec.learner.name}, {spec.budget} by {spec.batch_size}"
    times = " | ".join(map(duration, (seconds, expected, probing)))
    print(f"| {name} | {method} | {times} | {expected / seconds:.2f} |", flush=True)
    return expected / seconds, probing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    generator, runs, redrawn = np.random.default_rng(options.seed), [], 0
    print("| Data | Trial | CPU time | Estimate | Probe | Ratio |\n|---|---|--:|--:|--:|--:|")
    with threadpool_limits(1):
        for name in FILES:
            dataset = ingest(options.folder / name, name, Hints(), Settings()).dataset
            for number in range(options.runs):
                while not (
                    run := compare(name, dataset, drawn_spec(dataset, generator, not number))
                ):
                    redrawn += 1
                runs.append(run)
    ratios, probes = zip(*runs, strict=True)
    close = sum(1 / FACTOR <= ratio <= FACTOR for ratio in ratios)
    print(
        f"\nWithin {FACTOR}x: {close} of {len(runs)} (target {SHARE:.0%}); {redrawn} drawn again."
    )
    quick = sum(seconds <= 1 for seconds in probes)
    print(f"Probes: median {duration(median(probes))}, {quick} of {len(runs)} within a second.")
    return int(close < SHARE * len(runs))


if __name__ == "__main__":
    raise SystemExit(main())
