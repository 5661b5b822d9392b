"""Scoring models on the test rows, whose labels nothing else holds."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from askwell.core.bags import BagModel, Bags
from askwell.core.capabilities import CLASSES, PROBABILITIES, REAL_TARGETS
from askwell.core.dataset import Target
from askwell.core.history import History
from askwell.core.learner import Model
from askwell.core.points import Points
from askwell.core.queries import Round
from askwell.core.uncertainty import likeliest
from askwell.evaluation.metric import Predictions
from askwell.evaluation.metrics import METRICS
from askwell.evaluation.search import SearchProgress
from askwell.numerics.arrays import Floats, Indices, Labels


class Evaluator:
    """Scores models on the test `rows` or, given their `bags`, on those.

    It records the built-in metrics that apply, and the one named `metric`.
    """

    def __init__(
        self,
        points: Points,
        rows: Indices,
        targets: Sequence[Target],
        bags: Bags | None = None,
        metric: str | None = None,
    ) -> None:
        self._points = points
        self._targets = targets
        self._truths = [target.values[rows] for target in targets]
        self._bags = bags
        self._metric = metric
        self._latest: dict[int, Predictions] = {}
        if bags:
            positive = bags.positive_class
            self._truths = [np.where(bags.is_positive, positive, 1 - positive)]

    def scores(self, models: Sequence[Model]) -> dict[str, float]:
        """Every metric that applies, given one model a task; NaN where one is undefined.

        With several tasks, `accuracy` is their mean and `accuracy:NAME` is one task's.
        """
        return self._scores([self._predict(model, task) for task, model in enumerate(models)])

    @cached_property
    def constant_scores(self) -> dict[str, float]:
        """The `scores` of a constant guess: the test rows' class shares, or their mean."""
        return self._scores([self._guess(task) for task in range(len(self._targets))])

    def _scores(self, by_task: list[Predictions]) -> dict[str, float]:
        metrics = self._metrics[by_task[0].probabilities is not None]
        if len(by_task) == 1:
            (only,) = by_task
            return {name: float(score(only)) for name, score in metrics}
        scored = [self._scores([task]) for task in by_task]
        scores = {name: float(np.mean([task[name] for task in scored])) for name in scored[0]}
        for target, task_scores in zip(self._targets, scored, strict=True):
            scores |= {f"{name}:{target.name}": value for name, value in task_scores.items()}
        return scores

    @cached_property
    def _metrics(self) -> dict[bool, list[tuple[str, Callable[[Predictions], float]]]]:
        """Those to record, by whether the learner gives probabilities."""
        task = {REAL_TARGETS} if self._targets[0].is_real else {CLASSES}
        known = list(METRICS.values())
        return {
            has_probabilities: [
                (one.name, one.score)
                for one in known
                if one.name == self._metric or (one.always_recorded and one.needs <= available)
            ]
            for has_probabilities, available in ((False, task), (True, task | {PROBABILITIES}))
        }

    def _predict(self, model: Model, task: int) -> Predictions:
        target, probabilities = self._targets[task], None
        if not target.is_real and PROBABILITIES in model.learner.provides:
            probabilities = self._probabilities(model)
        if probabilities is None or model.weighs_classes:
            predicted = self._labels(model)
        else:
            predicted = likeliest(probabilities)
        labelled = target.values[model.evidence.problem.file_rows[model.evidence.rows]]
        # A model that a round has left unchanged may hand back the very same predictions.
        if (latest := self._latest.get(task)) and latest.predicted is predicted:
            latest.labelled_truth = labelled
        else:
            self._latest[task] = self._predictions(task, predicted, probabilities, labelled)
        return self._latest[task]

    def _guess(self, task: int) -> Predictions:
        truth, target = self._truths[task], self._targets[task]
        if target.is_real:
            return self._predictions(task, np.full(len(truth), truth.mean()), None, truth[:0])
        shares = np.bincount(truth, minlength=len(target.classes)) / len(truth)
        probabilities = np.tile(shares, (len(truth), 1))
        return self._predictions(task, likeliest(probabilities), probabilities, truth[:0])

    def _predictions(
        self, task: int, predicted: Labels, probabilities: Floats | None, labelled: Labels
    ) -> Predictions:
        classes, rare = self._targets[task].classes, self._rare_classes[task]
        return Predictions(self._truths[task], predicted, probabilities, classes, rare, labelled)

    @cached_property
    def _rare_classes(self) -> list[int]:
        return [0 if target.is_real else _rarest(target) for target in self._targets]

    def _labels(self, model: Model) -> Labels:
        # A plug-in may give anything, here and below, and the compiled metrics check no bounds.
        classes, rows = model.evidence.class_count, len(self._points)
        predicted = np.asarray(model.predict(self._points), np.int64 if classes else np.float64)
        if predicted.shape != (rows,) or (classes and predicted.view(np.uint64).max() >= classes):
            wanted = f"a class code from 0 to {classes - 1}" if classes else "a number"
            raise ValueError(f"{model.learner.name}'s predict must give {wanted} for each row")
        return predicted

    def _probabilities(self, model: Model) -> Floats:
        if bags := self._bags:
            return bags.by_class(cast(BagModel, model).bag_outputs(self._points, bags.of_row))
        probabilities = np.asarray(model.predict_proba(self._points), np.float64)
        if probabilities.shape != (shape := (len(self._points), model.evidence.class_count)):
            raise ValueError(
                f"{model.learner.name}'s predict_proba must give a column for every class, seen or "
                f"not, in an array of shape {shape}, but gave {probabilities.shape}"
            )
        return probabilities


class SearchEvaluator:
    """Scores a search for the class `wanted` from its answers, given each pool row's `truth`."""

    constant_scores: ClassVar[dict[str, float]] = {}

    def __init__(self, history: History, truth: Labels, target: Target, wanted: int) -> None:
        self._history, self._wanted, self._rounds = history, wanted, 0
        self._search = SearchProgress(truth == wanted, self._claims(history.initial))
        none = truth[:0]
        self._given = Predictions(none, none, None, target.classes, wanted, none)
        self._metrics = [one for one in METRICS.values() if one.scores_searches]

    @property
    def search(self) -> SearchProgress:
        """As of the last round in the log."""
        for answers in self._history.log[self._rounds :]:
            for claim in self._claims(answers):
                self._search.add(*claim)
        self._rounds = len(self._history.log)
        return self._search

    def scores(self) -> dict[str, float]:
        """Every metric of searches; NaN where one is undefined."""
        self._given.search = self.search
        return {one.name: float(one.score(self._given)) for one in self._metrics}

    def _claims(self, answers: Round) -> list[tuple[int, bool]]:
        labelled = ((one.query.row, one.label) for one in answers)
        return [(row, label == self._wanted) for row, label in labelled if row is not None]


def _rarest(target: Target) -> int:
    counts = np.bincount(target.values[target.is_labelled], minlength=len(target.classes))
    return len(counts) - 1 - int(counts[::-1].argmin())
