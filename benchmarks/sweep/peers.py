"""One round of a trial as the peers run it: fit, score the test rows, and choose.

A peer gets askwell's features and labelled rows for nothing, fits on those rows alone, and
computes one metric.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from skactiveml import pool, stream
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.regressor import SklearnRegressor
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel

from askwell.core.run import POOL_EXHAUSTED
from askwell.core.strategy import sample_size
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from benchmarks.sweep.estimators import ParzenClassifier, estimator_like

HAS_SMALL_TEXT = find_spec("small_text") is not None
_TIMED_CANDIDATES = 8


class Task:
    """A finished trial of ours, in the terms that peers need."""

    def __init__(self, repeat: Repeat, trial: Simulation) -> None:
        self.trial, self.plan, state = trial, trial.run.plan, trial.run.state
        view, labels = self.plan.learner.view, repeat.dataset.targets[0].values
        self.features, self.tested = map(_narrow, (state.problem.points, repeat.held_out(view)))
        self.labels, self.truth = labels[repeat.split.train_rows], labels[repeat.split.test_rows]
        self.classes = np.arange(state.evidence.class_count)
        self.estimator = estimator_like(state.model)
        self._initial, self._rows = len(state.history.initial), state.evidence.rows

    def labelled(self, rounds: int) -> np.ndarray:
        return self._rows[: self._initial + rounds * self.plan.batch_size]

    def score(self, predicted: np.ndarray) -> float:
        return np.mean(predicted == self.truth if len(self.classes) else predicted - self.truth)


def _narrow(points):
    if not points.is_sparse:
        return points.matrix
    matrix = points.matrix
    return sparse.csr_matrix((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)


class Peer:
    name: str
    scale = 1.0
    """What its choice's time is multiplied by, where it scores only some of the candidates."""

    def __init__(self, task: Task) -> None:
        self.task, self.model = task, clone(task.estimator)

    def learn(self, labelled: np.ndarray) -> float:
        task = self.task
        self.model.fit(task.features[labelled], task.labels[labelled])
        return task.score(self.model.predict(task.tested))

    def choose(self, labelled: np.ndarray) -> Any:
        raise NotImplementedError


class PlainLoop(Peer):
    """The simplest use of a model. It is no rival to a method, but shows what that method adds."""

    name = "plain loop"

    def choose(self, labelled):
        features, model = self.task.features, self.model
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(features).max(axis=1)
        elif hasattr(model, "decision_function"):
            scores = np.abs(model.decision_function(features)).reshape(features.shape[0], -1).min(1)
        else:
            scores = -model.predict(features)
        scores[labelled] = np.inf
        return np.argpartition(scores, self.task.plan.batch_size)[: self.task.plan.batch_size]


class SmallText(Peer):
    name = "small-text"

    def __init__(self, task: Task, strategy: str) -> None:
        import small_text

        self.task, self.strategy = task, getattr(small_text, strategy)()
        self.model = small_text.SklearnClassifier(clone(task.estimator), len(task.classes))
        as_dataset = partial(small_text.SklearnDataset, target_labels=task.classes)
        self.pool = as_dataset(task.features, task.labels)
        self.tested = as_dataset(task.tested, task.truth)

    def learn(self, labelled):
        return self.task.score(self.model.fit(self.pool[labelled]).predict(self.tested))

    def choose(self, labelled):
        rest, task = np.delete(np.arange(len(self.pool)), labelled), self.task
        known = labelled, task.labels[labelled]
        return self.strategy.query(self.model, self.pool, rest, *known, n=task.plan.batch_size)


@dataclass(frozen=True)
class Method:
    build: Callable[..., Any]
    takes: str = "clf"
    """The argument by which it takes its model, if it takes one."""
    weights: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """Each row's weight, given a sample of the rows."""


class ScikitActiveml(Peer):
    name = "scikit-activeml"

    def __init__(self, task: Task, method: Method) -> None:
        self.task, self.method = task, method
        self.generator = np.random.default_rng(0)
        self.model, self.strategy = self._wrapped(), method.build(task, random_state=0)

    def _wrapped(self):
        estimator, classes = clone(self.task.estimator), self.task.classes
        if not len(classes):
            return SklearnRegressor(estimator)
        if type(estimator) is ParzenClassifier:
            kernel = {"gamma": estimator.gamma}
            return ParzenWindowClassifier(classes=classes, metric_dict=kernel, class_prior=0.001)
        return SklearnClassifier(estimator, classes=classes, random_state=0)

    @cached_property
    def _weights(self):
        features = self.task.features
        return self.method.weights(features, features[: self.task.plan.strategy.sample])

    def _fitted(self, model, rows):
        return model.fit(self.task.features[rows], self.task.labels[rows])

    def choose(self, labelled):
        task, takes = self.task, self.method.takes
        known = np.full(len(task.labels), np.nan)
        known[labelled] = task.labels[labelled]
        arguments = {"utility_weight": self._weights} if self.method.weights else {}
        if takes:
            arguments |= {takes: self.model, f"fit_{takes}": False}
        if takes == "ensemble":
            shape = task.plan.strategy.members, len(labelled)
            resamples = self.generator.choice(labelled, shape)
            arguments[takes] = [self._fitted(self._wrapped(), rows) for rows in resamples]
        return self.strategy.query(
            task.features, known, batch_size=task.plan.batch_size, **arguments
        )


class LookingAhead(ScikitActiveml):
    def choose(self, labelled):
        task, ours = self.task, self.task.plan.strategy
        rest = np.delete(task.features, labelled, axis=0)
        self.scale = sample_size(ours.candidates, len(rest)) / _TIMED_CANDIDATES
        known = task.features[labelled], task.labels[labelled]
        rows = {"candidates": rest[:_TIMED_CANDIDATES], "X_eval": rest[: ours.targets]}
        return self.strategy.query(*known, self.model, **rows)


class Streaming(ScikitActiveml):
    def choose(self, labelled):
        trial, features = self.task.trial, self.task.features
        seen = trial.curve["seen"]
        last = len(features) if trial.run.stop_reason == POOL_EXHAUSTED else seen[-1]
        self.scale = (last - seen[0]) / max(trial.rounds, 1) / _TIMED_CANDIDATES
        for row in range(_TIMED_CANDIDATES):
            arrived = features[row : row + 1]
            self.strategy.update(arrived, self.strategy.query(arrived, self.model))


def _method(kind, *arguments, takes="clf", weights=None, **parameters) -> Method:
    return Method(lambda task, **seed: kind(*arguments, **parameters, **seed), takes, weights)


_SCIKIT_ACTIVEML = {
    "random": _method(pool.RandomSampling, takes=""),
    "least_confidence": _method(pool.UncertaintySampling, "least_confident"),
    "margin": _method(pool.UncertaintySampling, "margin_sampling"),
    "entropy": _method(pool.UncertaintySampling, "entropy"),
    "information_density": _method(
        pool.UncertaintySampling,
        "entropy",
        weights=lambda *rows: np.maximum(cosine_similarity(*rows), 0).mean(axis=1),
    ),
    "committee": _method(pool.QueryByCommittee, "vote_entropy", takes="ensemble"),
    "committee mean_kl": _method(pool.QueryByCommittee, takes="ensemble"),
    "committee_variance": _method(pool.QueryByCommittee, takes="ensemble"),
    "bald": _method(pool.GreedyBALD, takes="ensemble"),
    "eer": _method(pool.MonteCarloEER, "log_loss"),
    "eer zero_one": _method(pool.MonteCarloEER),
    "quire": Method(lambda task, **seed: pool.Quire(task.classes, **seed), ""),
    "mcpal": _method(
        pool.ProbabilisticAL, metric="rbf", weights=lambda *rows: rbf_kernel(*rows).mean(axis=1)
    ),
    "core_set": _method(pool.CoreSet, takes=""),
    "badge": _method(pool.Badge),
    "typiclust": _method(pool.TypiClust, k=20, takes=""),
    "probcover": Method(lambda task, **seed: pool.ProbCover(len(task.classes), **seed), ""),
    "model_change": _method(pool.ExpectedModelChangeMaximization, 5, takes="reg"),
    "greedy_sampling": _method(pool.GreedySamplingTarget, takes="reg"),
    "greedy_sampling inputs": _method(pool.GreedySamplingX, takes=""),
    "greedy_sampling targets": _method(pool.GreedySamplingTarget, method="GSy", takes="reg"),
    "fixed_uncertainty": Method(lambda task, **seed: stream.FixedUncertainty(task.classes, **seed)),
    "variable_uncertainty": _method(stream.VariableUncertainty),
}
_CALLED_BY = {
    "eer": LookingAhead,
    "fixed_uncertainty": Streaming,
    "variable_uncertainty": Streaming,
}
_SMALL_TEXT = {
    "random": "RandomSampling",
    "least_confidence": "LeastConfidence",
    "margin": "BreakingTies",
    "entropy": "PredictionEntropy",
}


def peers_of(method: str, task: Task) -> list[Callable[[], Peer]]:
    """Those that have the method and can run it here. scikit-activeml takes no sparse rows."""
    if task.estimator is None:
        return []
    has_beliefs = hasattr(task.estimator, "predict_proba")
    peers = []
    is_wrappable = has_beliefs or not len(task.classes)
    if method in _SCIKIT_ACTIVEML and is_wrappable and not sparse.issparse(task.features):
        kind = _CALLED_BY.get(task.plan.strategy.name, ScikitActiveml)
        peers.append(partial(kind, task, _SCIKIT_ACTIVEML[method]))
    # It hands every estimator sample weights, which nearest neighbours refuse.
    if method in _SMALL_TEXT and HAS_SMALL_TEXT and has_beliefs and task.plan.learner.name != "knn":
        peers.append(partial(SmallText, task, _SMALL_TEXT[method]))
    return peers or [partial(PlainLoop, task)]
