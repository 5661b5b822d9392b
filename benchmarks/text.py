"""Time a round of each text method on 4,000 documents, and weigh it on all of 20 Newsgroups.

    python -m benchmarks.text 20newsgroups.jsonl.gz [--only rounds|memory]

A round is choosing, learning and scoring 1,000 test documents, in CPU time on one core. The pool
has all 20 classes. Memory is the peak of a new process that runs one trial on the whole file.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from askwell.core.dataset import Dataset
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.testing.trials import simulation
from askwell.trials.check import check
from askwell.trials.probe import trial_seconds
from askwell.validation import parse
from benchmarks.sweep.report import print_head, print_row
from benchmarks.timing import duration

POOL, TESTED, BUDGET = 4000, 1000, 40
MOST_BYTES = 2e9
MOST_SECONDS = {"cluster_tree": 0.3}
ARMS = {
    "synthesized_features": {"name": "synthesized_features"},
    "dualist": {"name": "dualist"},
    "tandem": {"name": "tandem"},
    "expected_utility": {"name": "expected_utility"},
    "cluster_tree": {"name": "cluster_tree"},
    "co_emt": {"name": "co_emt"},
    "active SVM": {"name": "min_hyperplane", "learner": {"name": "svm", "kernel": "linear"}},
    "margin, naive_bayes_em": {"name": "margin", "learner": "naive_bayes_em"},
}


def sample_of(dataset: Dataset, count: int) -> Dataset:
    rows = np.sort(np.random.default_rng(0).choice(dataset.rows, count, replace=False))
    return dataset.take(rows)


def time_rounds(whole: Dataset) -> bool:
    dataset, is_missed = sample_of(whole, POOL + TESTED), False
    settings = {"budget": BUDGET, "split": {"test": TESTED / dataset.rows}}
    columns = "Set-up and round 1", "Mean round", "Slowest", "Limit", "Trial", "Its estimate"
    print_head(f"{POOL:,} documents", "Method", *columns)
    for title, arm in ARMS.items():
        simulation(sample_of(whole, 200), arm, budget=6).finish()
        clock = [process_time()]
        trial = simulation(dataset, arm, **settings)
        while trial.step():
            clock.append(process_time())
        first, *rounds = np.diff(clock)
        spec = parse(ExperimentSpec, {"datasets": ["given"], "strategies": [arm], **settings})
        spec = check(spec, [dataset], Settings()).spec
        estimate = trial_seconds(spec, dataset, spec.strategies[0], 0.5)
        limit = MOST_SECONDS.get(title, 0.1)
        is_missed |= (is_slow := bool(mean(rounds) > limit))
        seconds = clock[-1] - clock[0]
        times = first, mean(rounds), max(rounds), limit, seconds, estimate
        print_row(title + " MISSED" * is_slow, *map(duration, times))
    return is_missed


def peak_of_trial(dataset: Dataset, arm: dict) -> tuple[float, float]:
    started = process_time()
    simulation(dataset, arm, budget=BUDGET).finish()
    # The peak that `getrusage` gives is inherited from the parent.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0]), process_time() - started


def weigh_trials(dataset: Dataset) -> bool:
    print_head(f"All {dataset.rows:,} documents", "Method", "Trial", "Memory", "Limit")
    is_missed = False
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for title, arm in ARMS.items():
            peak, seconds = pool.submit(peak_of_trial, dataset, arm).result()
            is_missed |= (is_heavy := peak > MOST_BYTES)
            sizes = (f"{size / 1e9:.2g} GB" for size in (peak, MOST_BYTES))
            print_row(title + " MISSED" * is_heavy, duration(seconds), *sizes)
    return is_missed


def main() -> int:
    parts = {"rounds": time_rounds, "memory": weigh_trials}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("newsgroups", type=Path)
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    dataset = ingest(given.newsgroups, given.newsgroups.name, Hints(), Settings()).dataset
    with threadpool_limits(1):
        misses = [part(dataset) for name, part in parts.items() if given.only in (None, name)]
    return int(any(misses))


if __name__ == "__main__":
    sys.exit(main())
