"""Whole trials beside scikit-activeml, for every method that it also has.

    python -m benchmarks.methods [WORD ...]

Words choose rows by their titles. Both sides get the same standardized features, split and
budget, and score their model on the test rows after every round. The peer fits once a round and
computes one metric; askwell also checks the specification and computes all of its metrics.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from skactiveml import pool
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.regressor import SklearnRegressor
from sklearn import datasets
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from askwell.testing.trials import dataset_of, simulation
from benchmarks.timing import Comparison, Timed, report, timed

INITIAL = 10
MOST_TURNS = 5
SECONDS_A_ROW = 5
GAMMA = 0.03
ESTIMATORS = {
    "logistic": LogisticRegression(),
    "random_forest": RandomForestClassifier(random_state=0),
    "gradient_boosting": GradientBoostingClassifier(random_state=0),
    "knn": KNeighborsClassifier(weights="distance", algorithm="brute"),
    "mlp": MLPClassifier(solver="lbfgs", alpha=0.1, max_iter=100, random_state=0),
}


@dataclass(frozen=True)
class Row:
    arm: dict[str, Any]
    peer: Callable[..., Any]
    takes: str = "clf"
    """The argument by which the peer takes its model, if it takes one."""
    data: str = "breast_cancer"
    learner: str = "logistic"
    budget: int = 100
    batch_size: int = 1
    members: int = 5
    weights: Callable[[np.ndarray], np.ndarray] | None = None
    target: float = 5

    @property
    def title(self) -> str:
        method = " ".join(value for value in self.arm.values() if isinstance(value, str))
        batches = f" in batches of {self.batch_size}" * (self.batch_size > 1)
        return f"{method}, {self.learner}, {self.data}, {self.budget} labels{batches}"


def arm(name: str, **parameters: Any) -> dict[str, Any]:
    return {"name": name, **parameters}


def uncertainty(method: str) -> Callable[..., Any]:
    return partial(pool.UncertaintySampling, method)


MARGIN = uncertainty("margin_sampling")
on_diabetes = partial(Row, data="diabetes", learner="ridge")
in_batches = partial(Row, data="digits", batch_size=10)
ROWS = [
    Row(arm("random"), pool.RandomSampling, ""),
    Row(arm("least_confidence"), uncertainty("least_confident")),
    Row(arm("margin"), MARGIN),
    Row(arm("entropy"), uncertainty("entropy"), data="digits"),
    Row(
        arm("information_density"),
        uncertainty("entropy"),
        weights=lambda rows: np.maximum(cosine_similarity(rows), 0).mean(axis=1),
    ),
    Row(arm("committee"), partial(pool.QueryByCommittee, "vote_entropy"), "ensemble"),
    Row(arm("committee", measure="mean_kl"), pool.QueryByCommittee, "ensemble", "digits"),
    Row(arm("bald"), pool.GreedyBALD, "ensemble", budget=30, members=20),
    Row(
        arm("eer", loss="zero_one"),
        pool.MonteCarloEER,
        data="wine",
        learner="parzen",
        budget=10,
    ),
    Row(arm("quire"), partial(pool.Quire, [0, 1]), "", budget=10),
    Row(
        arm("mcpal", gamma=GAMMA),
        pool.ProbabilisticAL,
        learner="parzen",
        weights=lambda rows: rbf_kernel(rows, gamma=GAMMA).mean(axis=1),
    ),
    Row(arm("core_set"), pool.CoreSet, ""),
    in_batches(arm("core_set"), pool.CoreSet, ""),
    Row(arm("badge"), pool.Badge),
    in_batches(arm("badge"), pool.Badge),
    Row(arm("typiclust", neighbours=20), partial(pool.TypiClust, k=20), ""),
    in_batches(arm("typiclust", neighbours=20), partial(pool.TypiClust, k=20), ""),
    Row(arm("probcover"), partial(pool.ProbCover, n_classes=2), ""),
    in_batches(arm("probcover"), partial(pool.ProbCover, n_classes=10), ""),
    on_diabetes(arm("committee_variance"), pool.QueryByCommittee, "ensemble"),
    on_diabetes(arm("model_change"), partial(pool.ExpectedModelChangeMaximization, 5), "reg"),
    on_diabetes(arm("greedy_sampling", distance="inputs"), pool.GreedySamplingX, ""),
    on_diabetes(
        arm("greedy_sampling", distance="targets"),
        partial(pool.GreedySamplingTarget, method="GSy"),
        "reg",
    ),
    on_diabetes(arm("greedy_sampling", distance="both"), pool.GreedySamplingTarget, "reg"),
]
SAME_FIT_ROWS = [
    Row(arm("margin"), MARGIN, learner=learner, budget=budget, target=1)
    for learner, budget in {
        "random_forest": 20,
        "gradient_boosting": 20,
        "mlp": 50,
        "knn": 100,
    }.items()
]


@dataclass(frozen=True)
class Task:
    features: np.ndarray
    labels: np.ndarray
    train_rows: np.ndarray
    """The first `INITIAL` start out labelled."""
    test_rows: np.ndarray

    @classmethod
    def load(cls, name: str) -> "Task":
        features, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        order = np.random.default_rng(0).permutation(len(labels))
        return cls(scale(features), labels, *np.split(order, [int(0.7 * len(order))]))

    @property
    def is_regression(self) -> bool:
        return self.labels.dtype.kind == "f"


def our_trial(row: Row, task: Task) -> float:
    trial = simulation(
        dataset_of(task.features, task.labels),
        row.arm,
        learner=arm("parzen", gamma=GAMMA) if row.learner == "parzen" else row.learner,
        split={
            "test_rows": task.test_rows.tolist(),
            "initial_rows": task.train_rows[:INITIAL].tolist(),
        },
        preprocess="none",
        budget=row.budget,
        batch_size=row.batch_size,
    )
    return trial.finish().curve["rmse" if task.is_regression else "accuracy"][-1]


def peer_model(row: Row, task: Task) -> Any:
    if task.is_regression:
        return SklearnRegressor(Ridge())
    classes = np.unique(task.labels)
    if row.learner == "parzen":
        kernel = {"gamma": GAMMA}
        return ParzenWindowClassifier(classes=classes, metric_dict=kernel, class_prior=0.001)
    return SklearnClassifier(clone(ESTIMATORS[row.learner]), classes=classes, random_state=0)


def peer_trial(row: Row, task: Task) -> float:
    features, hidden = task.features[task.train_rows], task.labels[task.train_rows]
    tested, truth = task.features[task.test_rows], task.labels[task.test_rows]
    known = np.where(np.arange(len(hidden)) < INITIAL, hidden, np.nan)
    strategy, generator = row.peer(random_state=0), np.random.default_rng(0)
    model, members = peer_model(row, task), [peer_model(row, task) for _ in range(row.members)]
    arguments = {"utility_weight": row.weights(features)} if row.weights else {}
    if row.takes:
        arguments[row.takes] = members if row.takes == "ensemble" else model
        # Its look-ahead works only from a model that it has fitted itself.
        arguments[f"fit_{row.takes}"] = isinstance(strategy, pool.MonteCarloEER)
    while True:
        labelled = np.flatnonzero(~np.isnan(known))
        predicted = model.fit(features, known).predict(tested)
        errors = predicted - truth
        score = np.sqrt(np.mean(errors**2)) if task.is_regression else np.mean(errors == 0)
        if len(labelled) >= INITIAL + row.budget:
            return float(score)
        for member in members if row.takes == "ensemble" else ():
            resample = generator.choice(labelled, len(labelled))
            member.fit(features[resample], known[resample])
        chosen = strategy.query(features, known, batch_size=row.batch_size, **arguments)
        known[chosen] = hidden[chosen]


def in_turns(row: Row, task: Task) -> list[Timed[float]]:
    """Each side's median time. They alternate, so that a busy spell slows both."""
    timings: dict[Any, list[Timed[float]]] = {our_trial: [], peer_trial: []}
    for trial in timings:
        trial(replace(row, budget=2 * row.batch_size), task)
    deadline = perf_counter() + SECONDS_A_ROW
    while len(timings[our_trial]) < MOST_TURNS and perf_counter() < deadline:
        for trial, taken in timings.items():
            taken.append(timed(partial(trial, row, task), runs=1, warm_up=False))
    return [
        Timed(median(one.seconds for one in taken), taken[0].result) for taken in timings.values()
    ]


def compare(row: Row) -> Comparison:
    task = Task.load(row.data)
    ours, theirs = in_turns(row, task)
    metric = "RMSE" if task.is_regression else "accuracy"
    scores = f"final {metric} {ours.result:.3g} and {theirs.result:.3g}"
    peer = type(row.peer()).__name__
    return Comparison(row.title, ours.seconds, peer, theirs.seconds, row.target, scores)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the rows whose titles hold any of these")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    status = 0
    for heading, rows in {"Methods": ROWS, "The same scikit-learn fit": SAME_FIT_ROWS}.items():
        chosen = [row for row in rows if any(word in row.title for word in given.words or [""])]
        if chosen:
            print(f"\n{heading}\n")
            status |= report(compare(row) for row in chosen)
    return status


if __name__ == "__main__":
    sys.exit(main())
