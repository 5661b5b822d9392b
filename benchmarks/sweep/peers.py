"""A trial as scikit-activeml and small-text run it, each by its leanest correct calls.

A peer is handed askwell's split and prepared features. It refits one scikit-learn estimator in
place, on the labelled rows alone and past the library's wrapper, and computes one metric.
"""

from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from math import inf
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel

from askwell.core.view import View
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from benchmarks.sweep.cases import Case
from benchmarks.sweep.estimators import ParzenClassifier, estimator_like

INSTALLED = {
    name: find_spec(module) is not None
    for name, module in {"scikit-activeml": "skactiveml", "small-text": "small_text"}.items()
}
_FEWEST_ROUNDS = 2
_STREAM_WINDOW = 64


class Task:
    """What a trial of ours starts from, in the terms that peers need."""

    def __init__(self, case: Case, repeat: Repeat, trial: Simulation) -> None:
        self.state, self.plan, self.method = trial.run.state, trial.run.plan, case.method
        view, labels = self.plan.learner.view, repeat.dataset.targets[0].values
        self.features = _narrow(self.state.problem.points)
        self.tested = _narrow(repeat.held_out(view))
        self.scaled = _narrow(repeat.problem(View.KERNEL).points)
        """What methods measure distances in, whatever the learner sees."""
        self.labels, self.truth = labels[repeat.split.train_rows], labels[repeat.split.test_rows]
        self.classes = np.arange(self.state.evidence.class_count)
        self.estimator, self.initial = estimator_like(self.state.model), self.state.evidence.rows
        self.radius = None
        if case.method == "probcover":
            self.radius = self.plan.strategy.balls(self.state.problem).squared_radius ** 0.5
        self._spread = self.truth.std()

    def score(self, estimator) -> float:
        """Accuracy; for real targets, one less the RMSE in standard deviations."""
        predicted = estimator.predict(self.tested)
        if len(self.classes):
            return np.mean(predicted == self.truth)
        return 1 - np.sqrt(np.mean((predicted - self.truth) ** 2)) / self._spread

    def scores_of(self, trial: Simulation) -> np.ndarray:
        """The same measure of askwell's models."""
        if len(self.classes):
            return np.array(trial.curve["accuracy"])
        return 1 - np.array(trial.curve["rmse"]) / self._spread

    def fitted(self, estimator, rows):
        return estimator.fit(self.features[rows], self.labels[rows])


def _narrow(points):
    if not points.is_sparse:
        return points.matrix
    matrix = points.matrix
    return sparse.csr_matrix((matrix.data, *sparse.safely_cast_index_arrays(matrix)), matrix.shape)


class Outcome(NamedTuple):
    seconds: float
    queries: np.ndarray
    scores: list[float]


class Peer:
    """Subclasses set up their library's objects around `estimator`, and define `choose`."""

    name: str

    def __init__(self, task: Task) -> None:
        self.task, self.labelled = task, task.initial
        self.estimator = task.fitted(clone(task.estimator), task.initial)

    def choose(self) -> Any:
        """The next rows to label; none at the end of a stream."""
        raise NotImplementedError

    @property
    def pool(self) -> np.ndarray:
        return np.delete(np.arange(len(self.task.labels)), self.labelled)

    @classmethod
    def run(cls, task: Task, most_seconds: float = inf) -> Outcome:
        """The whole loop, set-up included. It ends early once it has taken `most_seconds`."""
        started, known = process_time(), len(task.initial)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            peer = cls(task)
            scores = [task.score(peer.estimator)]
            while len(peer.labelled) - known < task.plan.budget and len(rows := peer.choose()):
                peer.labelled = np.append(peer.labelled, rows)
                scores.append(task.score(task.fitted(peer.estimator, peer.labelled)))
                if len(scores) > _FEWEST_ROUNDS and process_time() - started > most_seconds:
                    break
        return Outcome(process_time() - started, peer.labelled[known:], scores)


class SmallText(Peer):
    name = "small-text"
    STRATEGIES = (
        ("random", "RandomSampling"),
        ("least_confidence", "LeastConfidence"),
        ("margin", "BreakingTies"),
        ("entropy", "PredictionEntropy"),
    )

    def __init__(self, task: Task) -> None:
        import small_text

        super().__init__(task)
        self.strategy = getattr(small_text, dict(self.STRATEGIES)[task.method])()
        self.model = small_text.SklearnClassifier(self.estimator, len(task.classes))
        self.rows = small_text.SklearnDataset(task.features, task.labels, task.classes)

    def choose(self):
        known = self.labelled, self.task.labels[self.labelled]
        count = self.task.plan.batch_size
        return self.strategy.query(self.model, self.rows, self.pool, *known, n=count)


class ScikitActiveml(Peer):
    """For strategies that take the fitted model. Subclasses call the others."""

    name = "scikit-activeml"

    def __init__(self, task: Task) -> None:
        from skactiveml import classifier, pool, regressor, stream

        self.task, self.labelled = task, task.initial
        self.strategy = METHODS[task.method][1](pool, stream, task).set_params(random_state=0)
        if len(task.classes):
            self.model = classifier.SklearnClassifier(task.estimator, classes=task.classes)
        else:
            self.model = regressor.SklearnRegressor(task.estimator)
        self.estimator = task.fitted(self.model, task.initial).estimator_

    def choose(self):
        role = "clf" if len(self.task.classes) else "reg"
        return self.query(self.task.features, **{role: self.model, f"fit_{role}": False})

    def query(self, features, **arguments):
        known = np.full(len(features), np.nan)
        known[self.labelled] = self.task.labels[self.labelled]
        count = self.task.plan.batch_size
        return self.strategy.query(features, known, batch_size=count, **arguments)

    def query_among(self, candidates, model, **arguments):
        """Strategies that refit are far quicker when they are given the labelled rows alone."""
        task = self.task
        known = task.features[self.labelled], task.labels[self.labelled]
        rows = task.features[candidates]
        return candidates[self.strategy.query(*known, model, candidates=rows, **arguments)]

    def parzen(self, gamma, **options):
        from skactiveml.classifier import ParzenWindowClassifier

        kernel = {"gamma": gamma}
        return ParzenWindowClassifier(metric_dict=kernel, classes=self.task.classes, **options)


class WithoutModel(ScikitActiveml):
    def choose(self):
        return self.query(self.task.scaled)


class WithDensity(ScikitActiveml):
    @cached_property
    def density(self):
        rows = self.task.scaled
        sample = rows[: self.task.plan.strategy.sample]
        if self.task.method == "mcpal":
            return rbf_kernel(rows, sample).mean(axis=1)
        return np.maximum(cosine_similarity(rows, sample), 0).mean(axis=1)

    def choose(self):
        task, rows, model = self.task, self.task.features, self.model
        if task.method == "mcpal":
            rows, labels = task.scaled, task.labels[self.labelled]
            model = self.parzen(1 / rows.shape[1]).fit(rows[self.labelled], labels)
        return self.query(rows, clf=model, fit_clf=False, utility_weight=self.density)


class WithCommittee(ScikitActiveml):
    """Bare estimators inside one wrapper, as a list of wrappers would be copied at each call."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.generator = np.random.default_rng(0)
        self.model.estimators_ = [clone(task.estimator) for _ in range(task.plan.strategy.members)]

    def choose(self):
        task, rows = self.task, self.labelled
        # Within classes, as askwell draws them, so that no member lacks one.
        groups = [rows[task.labels[rows] == label] for label in task.classes] or [rows]
        for member in self.model.estimators_:
            drawn = [
                group[self.generator.integers(len(group), size=len(group))] for group in groups
            ]
            task.fitted(member, np.concatenate(drawn))
        return self.query(task.features, ensemble=self.model, fit_ensemble=False)


class WithRefits(ScikitActiveml):
    def choose(self):
        return self.query_among(self.pool, self.model, fit_reg=False)


class LookingAhead(ScikitActiveml):
    """On the very candidates and targets that askwell would draw."""

    def sample(self, purpose):
        pool, size = self.pool, getattr(self.task.plan.strategy, purpose)
        number = 1 + len(self.labelled) - len(self.task.initial)
        generator = self.task.state.problem.randomness.generator(purpose, number)
        return pool[np.sort(generator.choice(len(pool), min(size, len(pool)), replace=False))]

    def choose(self):
        model = self.model
        if type(self.estimator) is ParzenClassifier:
            model = self.parzen(self.estimator.gamma, class_prior=0.001)
        targets = self.task.features[self.sample("targets")]
        return self.query_among(self.sample("candidates"), model, X_eval=targets)


class Streaming(ScikitActiveml):
    """It is shown a window of rows at a time, and keeps its decisions up to the first query."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.waiting = self.pool

    def choose(self):
        while len(window := self.waiting[:_STREAM_WINDOW]):
            rows = self.task.features[window]
            first = np.array(self.strategy.query(rows, self.model)[:1], int)
            seen = first[0] + 1 if len(first) else len(window)
            self.strategy.update(rows[:seen], first)
            self.waiting = self.waiting[seen:]
            if len(first):
                return window[first]
        return []


METHODS: dict[str, tuple[type[ScikitActiveml], Callable[..., Any]]] = {
    "random": (WithoutModel, lambda pool, *_: pool.RandomSampling()),
    "least_confidence": (ScikitActiveml, lambda pool, *_: pool.UncertaintySampling()),
    "margin": (ScikitActiveml, lambda pool, *_: pool.UncertaintySampling("margin_sampling")),
    "entropy": (ScikitActiveml, lambda pool, *_: pool.UncertaintySampling("entropy")),
    "information_density": (WithDensity, lambda pool, *_: pool.UncertaintySampling("entropy")),
    "mcpal": (WithDensity, lambda pool, *_: pool.ProbabilisticAL()),
    "committee": (WithCommittee, lambda pool, *_: pool.QueryByCommittee("vote_entropy")),
    "committee mean_kl": (WithCommittee, lambda pool, *_: pool.QueryByCommittee()),
    "committee_variance": (WithCommittee, lambda pool, *_: pool.QueryByCommittee()),
    "bald": (WithCommittee, lambda pool, *_: pool.GreedyBALD()),
    "eer": (LookingAhead, lambda pool, *_: pool.MonteCarloEER("log_loss")),
    "eer zero_one": (LookingAhead, lambda pool, *_: pool.MonteCarloEER()),
    "quire": (WithoutModel, lambda pool, _, task: pool.Quire(task.classes)),
    "core_set": (WithoutModel, lambda pool, *_: pool.CoreSet()),
    "badge": (ScikitActiveml, lambda pool, *_: pool.Badge()),
    "typiclust": (WithoutModel, lambda pool, *_: pool.TypiClust(k=20)),
    # It is told the radius that askwell has to find.
    "probcover": (WithoutModel, lambda pool, _, task: pool.ProbCover(deltas=[task.radius])),
    # With its default share of rows, each resample would be as long as the labels squared.
    "model_change": (WithRefits, lambda pool, *_: pool.ExpectedModelChangeMaximization(5, 1)),
    "greedy_sampling": (ScikitActiveml, lambda pool, *_: pool.GreedySamplingTarget()),
    "greedy_sampling inputs": (WithoutModel, lambda pool, *_: pool.GreedySamplingX()),
    "greedy_sampling targets": (
        ScikitActiveml,
        lambda pool, *_: pool.GreedySamplingTarget(method="GSy"),
    ),
    "fixed_uncertainty": (Streaming, lambda _, stream, task: stream.FixedUncertainty(task.classes)),
    "variable_uncertainty": (Streaming, lambda _, stream, task: stream.VariableUncertainty()),
}
"""How scikit-activeml is called for each method, and its strategy, from its two modules."""


def peers_of(case: Case) -> list[type[Peer]]:
    """The installed peers that can run it. scikit-activeml takes no sparse rows."""
    peers = [METHODS[case.method][0]] if case.kind == "dense" else []
    if case.method in dict(SmallText.STRATEGIES) and case.task == "classes":
        peers.append(SmallText)
    return [peer for peer in peers if INSTALLED[peer.name]]
