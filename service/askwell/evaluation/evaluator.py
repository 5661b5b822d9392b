"""The holder of test labels."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from askwell.core.bags import BagModel, Bags
from askwell.core.capabilities import PROBABILITIES
from askwell.core.dataset import Target
from askwell.core.learner import Model
from askwell.core.points import Points
from askwell.evaluation.metrics import label_scores, probability_scores, regression_scores
from askwell.numerics.arrays import Floats, Indices, Labels

_OF_LABELS = ("accuracy", "balanced_accuracy", "macro_f1")
_OF_PROBABILITIES = (*_OF_LABELS, "roc_auc", "log_loss")


class Evaluator:
    """Scores models on the test rows or, given their `bags`, on those."""

    def __init__(
        self, points: Points, rows: Indices, targets: Sequence[Target], bags: Bags | None = None
    ) -> None:
        self._points = points
        self._targets = targets
        self._truths = [target.values[rows] for target in targets]
        self._bags = bags
        self._latest: dict[int, tuple[Labels, tuple[float, ...]]] = {}
        if bags:
            positive = bags.positive_class
            self._truths = [np.where(bags.is_positive, positive, 1 - positive)]

    def scores(self, models: Sequence[Model]) -> dict[str, float]:
        """Every metric that applies, given one model a task; NaN where one is undefined.

        With several tasks, `accuracy` is their mean and `accuracy:NAME` is one task's.
        """
        if len(models) == 1:
            return self._task_scores(models[0], 0)
        by_task = [self._task_scores(model, task) for task, model in enumerate(models)]
        scores = {name: float(np.mean([task[name] for task in by_task])) for name in by_task[0]}
        for target, task_scores in zip(self._targets, by_task, strict=True):
            scores |= {f"{name}:{target.name}": value for name, value in task_scores.items()}
        return scores

    def _task_scores(self, model: Model, task: int) -> dict[str, float]:
        truth, target = self._truths[task], self._targets[task]
        if target.is_real:
            rmse, r2 = regression_scores(truth, model.predict(self._points))
            found = target.values[model.evidence.problem.file_rows[model.evidence.rows]]
            best = float(found.max()) if len(found) else np.nan
            return {"rmse": rmse, "r2": r2, "best_target": best}
        if PROBABILITIES in model.learner.provides:
            probabilities = np.ascontiguousarray(self._probabilities(model))
            return dict(
                zip(_OF_PROBABILITIES, probability_scores(truth, probabilities), strict=True)
            )
        predicted = model.predict(self._points)
        # A model that a round has left unchanged may hand back the very same predictions.
        if task not in self._latest or self._latest[task][0] is not predicted:
            self._latest[task] = predicted, label_scores(truth, predicted, len(target.classes))
        return dict(zip(_OF_LABELS, self._latest[task][1], strict=True))

    def _probabilities(self, model: Model) -> Floats:
        if not (bags := self._bags):
            return model.predict_proba(self._points)
        return bags.by_class(cast(BagModel, model).bag_outputs(self._points, bags.of_row))
