"""Whole experiments, from the POST to the results, beside scikit-activeml under joblib.

python -m benchmarks.whole_experiment [--peer-share 0.2] [CASE ...]
"""

import argparse
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn import set_config
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from askwell.core.component import ByName
from askwell.core.source import DataSource
from benchmarks.service import embedded
from benchmarks.timing import Comparison, report, timed

CORES = 2
PARZEN = {"name": "parzen", "gamma": 0.05}


class Case(NamedTuple):
    dataset: str
    learner: dict
    strategy: str
    repeats: int
    budget: int
    target: float


CASES = {
    "logistic_cancer": Case("breast_cancer", {"name": "logistic"}, "margin", 100, 100, 40),
    "logistic_digits": Case("digits", {"name": "logistic"}, "margin", 20, 200, 20),
    "parzen_digits": Case("digits", PARZEN, "margin", 20, 200, 40),
    "svm_cancer": Case("breast_cancer", {"name": "svm"}, "min_hyperplane", 100, 100, 8),
}


def peer_classifier(learner, classes):
    if learner["name"] == "parzen":
        kernel = {"gamma": learner["gamma"]}
        return ParzenWindowClassifier(metric_dict=kernel, class_prior=0.001, classes=classes)
    estimator = SVC(gamma="auto") if learner["name"] == "svm" else LogisticRegression()
    return SklearnClassifier(estimator, classes=classes)


def peer_trial(case, features, labels, test_rows, initial_rows):
    """Accuracy after each round. It fits once a round, and on the labelled rows alone."""
    set_config(assume_finite=True, skip_parameter_validation=True)
    train_rows = np.delete(np.arange(len(labels)), test_rows)
    features = StandardScaler().fit(features[train_rows]).transform(features)
    training, tested = features[train_rows], features[test_rows]
    known = np.where(np.isin(train_rows, initial_rows), labels[train_rows], np.nan)
    classifier = peer_classifier(case.learner, np.unique(labels))
    strategy = UncertaintySampling("margin_sampling", random_state=0)
    accuracies = []
    while True:
        is_open = np.isnan(known)
        classifier.fit(training[~is_open], known[~is_open])
        accuracies.append(np.mean(classifier.predict(tested) == labels[test_rows]))
        if len(accuracies) > case.budget:
            return accuracies
        if case.strategy == "margin":
            (row,) = strategy.query(training, known, classifier, fit_clf=False)
        else:
            # It has no such strategy, and margins from Platt scaling would be far slower.
            distances = np.abs(classifier.estimator_.decision_function(training[is_open]))
            row = np.flatnonzero(is_open)[distances.argmin()]
        known[row] = labels[train_rows[row]]


def run_ours(api, case, seed):
    experiment = api.submit(
        datasets=[case.dataset],
        learner=case.learner,
        strategies=[case.strategy],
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


def compare(api, parallel, case, peer_share):
    seeds = count()
    ours = timed(lambda: run_ours(api, case, next(seeds)))
    repeats = min(case.repeats, CORES * ceil(peer_share * case.repeats / CORES))
    trials = api.trials(ours.result)[:repeats]
    dataset = ByName(DataSource).parse(case.dataset).load()
    features, labels = dataset.blocks[0].matrix, dataset.targets[0].values

    def run_peer(case, trials):
        return parallel(
            delayed(peer_trial)(case, features, labels, trial["test_rows"], trial["initial_rows"])
            for trial in trials
        )

    run_peer(case._replace(budget=10), trials[:CORES] * 4)
    peer = timed(lambda: run_peer(case, trials), runs=1, warm_up=False)
    accuracy = np.mean([trial["curve"]["accuracy"] for trial in trials])
    return Comparison(
        f"{case.strategy}, {case.learner['name']}, {case.dataset}, "
        f"{case.repeats} repeats of {case.budget} queries",
        ours.seconds,
        "scikit-activeml",
        peer.seconds * case.repeats / repeats,
        case.target,
        f"{abs(accuracy - np.mean(peer.result)):.0e} in mean accuracy",
        f"peer timed on {repeats} repeats and scaled" if repeats < case.repeats else "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"{', '.join(CASES)} (default: all)")
    parser.add_argument("--peer-share", type=float, default=1, help="share of repeats to time")
    options = parser.parse_args()
    if not set(options.cases) <= set(CASES) or not 0 < options.peer_share <= 1:
        parser.error(f"choose among {', '.join(CASES)}, with a share above 0 and at most 1")
    with (
        embedded(workers=CORES) as service,
        parallel_config("loky", inner_max_num_threads=1),
        Parallel(CORES) as parallel,
    ):
        cases = [CASES[name] for name in options.cases or CASES]
        return report(compare(service.api, parallel, case, options.peer_share) for case in cases)


if __name__ == "__main__":
    raise SystemExit(main())
