"""Whole experiments, from the POST to the results, beside the peers at their leanest.

    python -m benchmarks.whole_experiment [--peer-share 0.2] [CASE ...]

A peer's time is the CPU time of its trials over the number of cores, as if it scaled perfectly.
"""

import argparse
from itertools import count
from math import ceil
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from askwell.core.component import ByName
from askwell.core.source import DataSource
from askwell.spec import ExperimentSpec
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse
from benchmarks.service import embedded
from benchmarks.sweep.peers import INSTALLED, Peer, ScikitActiveml, SmallText, Task
from benchmarks.timing import Comparison, report, timed

CORES = 2
RUNS = 7
PARZEN = {"name": "parzen", "gamma": 0.05}


class Case(NamedTuple):
    dataset: str
    learner: dict
    method: str
    repeats: int
    budget: int
    target: float | None


CASES = {
    "logistic_cancer": Case("breast_cancer", {"name": "logistic"}, "margin", 100, 100, 40),
    "logistic_digits": Case("digits", {"name": "logistic"}, "margin", 20, 200, 20),
    "parzen_digits": Case("digits", PARZEN, "margin", 20, 200, 40),
    "svm_cancer": Case("breast_cancer", {"name": "svm"}, "min_hyperplane", 100, 100, None),
}


class NearestHyperplane(Peer):
    """Neither library has this strategy, and margins from Platt scaling would be far slower."""

    name = "scikit-learn"

    def __init__(self, task):
        self.task, self.labelled = task, task.initial
        self.estimator = task.fitted(SVC(gamma="auto"), task.initial)

    def choose(self):
        pool = self.pool
        distances = np.abs(self.estimator.decision_function(self.task.features[pool]))
        return pool[[distances.argmin()]]


def peers_of(case):
    if case.method == "min_hyperplane":
        return [NearestHyperplane]
    return [peer for peer in (ScikitActiveml, SmallText) if INSTALLED[peer.name]]


def run_ours(api, case, seed):
    experiment = api.submit(
        datasets=[case.dataset],
        learner=case.learner,
        strategies=[case.method],
        repeats=case.repeats,
        budget=case.budget,
        seed=seed,
        preprocess="standardize",
    )
    status = "queued"
    while status in ("queued", "running"):
        status = api.fetch(f"/experiments/{experiment}", wait=30)["status"]
    assert status == "succeeded", api.summaries(experiment)
    api.fetch(f"/experiments/{experiment}/dashboard")
    return experiment


def run_peer(peer, tasks):
    """Its CPU seconds for each trial, and its mean accuracy."""
    with threadpool_limits(1):
        peer.run(tasks[0], most_seconds=0)
        outcomes = [peer.run(task) for task in tasks]
    return fmean(one.seconds for one in outcomes), np.mean([one.scores for one in outcomes])


def compare(api, case, peer_share):
    seeds = count()
    ours = timed(lambda: run_ours(api, case, next(seeds)), runs=RUNS)
    spec = parse(ExperimentSpec, api.experiment(ours.result)["spec"])
    dataset = ByName(DataSource).parse(case.dataset).load()
    repeats = [Repeat(spec, dataset, number) for number in range(ceil(peer_share * case.repeats))]
    tasks = [Task(case, repeat, Simulation(repeat, spec.strategies[0])) for repeat in repeats]
    seconds, theirs, peer = min((*run_peer(peer, tasks), peer.name) for peer in peers_of(case))
    trials = api.trials(ours.result)[: len(tasks)]
    accuracy = np.mean([trial["curve"]["accuracy"] for trial in trials])
    return Comparison(
        f"{case.method}, {case.learner['name']}, {case.dataset}, "
        f"{case.repeats} repeats of {case.budget} queries",
        ours.seconds,
        peer,
        seconds * case.repeats / CORES,
        case.target,
        f"{abs(accuracy - theirs):.0e} in mean accuracy",
        f"peer timed on {len(tasks)} repeats and scaled" if len(tasks) < case.repeats else "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"{', '.join(CASES)} (default: all)")
    parser.add_argument("--peer-share", type=float, default=1, help="share of repeats to time")
    options = parser.parse_args()
    if not set(options.cases) <= set(CASES) or not 0 < options.peer_share <= 1:
        parser.error(f"choose among {', '.join(CASES)}, with a share above 0 and at most 1")
    with embedded(workers=CORES) as service:
        cases = [CASES[name] for name in options.cases or CASES]
        return report(compare(service.api, case, options.peer_share) for case in cases)


if __name__ == "__main__":
    raise SystemExit(main())
