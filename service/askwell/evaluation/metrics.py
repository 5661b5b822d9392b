"""The built-in metrics, and the lookup of every metric by name."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import nan
from typing import Literal

import numpy as np

from askwell.core.capabilities import CLASSES, FIND, PROBABILITIES, REAL_TARGETS
from askwell.core.component import registered
from askwell.core.dataset import Dataset
from askwell.evaluation.metric import Metric, Predictions

LOPSIDED_SHARE = 0.75
"""Where a constant guess gets this accuracy, accuracy says too little to be the default."""


@cache
def _instance(metric: type[Metric], name: str) -> Metric:
    return metric(name=name)


class _Registered(Mapping[str, Metric]):
    def __getitem__(self, name: str) -> Metric:
        return _instance(registered(Metric)[name], name)

    def __iter__(self) -> Iterator[str]:
        return iter(registered(Metric))

    def __len__(self) -> int:
        return len(registered(Metric))


METRICS: Mapping[str, Metric] = _Registered()
"""Every metric that is defined now, plug-ins' included."""


def default_metric(datasets: Sequence[Dataset]) -> str:
    """The name of a metric on which a constant guess scores well on none of `datasets`."""
    if datasets[0].is_regression:
        return "rmse"
    is_lopsided = any(_constant_accuracy(dataset) >= LOPSIDED_SHARE for dataset in datasets)
    return "balanced_accuracy" if is_lopsided else "accuracy"


def _constant_accuracy(dataset: Dataset) -> float:
    rows = dataset.labelled_rows
    commonest = [np.bincount(one.values[rows], minlength=1).max() for one in dataset.targets]
    return float(np.mean(commonest)) / max(len(rows), 1)


class _BuiltIn(Metric):
    always_recorded = True


class _Share(_BuiltIn):
    """A classification score between 0 and 1."""

    needs = frozenset({CLASSES})
    point = 0.01


class Accuracy(_Share):
    """The share of test rows that are classified rightly."""

    name: Literal["accuracy"] = "accuracy"

    def score(self, predictions: Predictions) -> float:
        return predictions.label_scores[0]


class BalancedAccuracy(_Share):
    """The mean recall of the classes. A constant guess scores one over their number."""

    name: Literal["balanced_accuracy"] = "balanced_accuracy"

    def score(self, predictions: Predictions) -> float:
        return predictions.label_scores[1]


class MacroF1(_Share):
    """The mean F1 score of the classes."""

    name: Literal["macro_f1"] = "macro_f1"
    title = "macro F1"

    def score(self, predictions: Predictions) -> float:
        return predictions.label_scores[2]


class RocAuc(_Share):
    """The area under the ROC curve of each class against the rest, averaged."""

    name: Literal["roc_auc"] = "roc_auc"
    title = "ROC AUC"
    needs = frozenset({CLASSES, PROBABILITIES})
    undefined_when = "the test rows hold only one class"

    def score(self, predictions: Predictions) -> float:
        return predictions.probability_scores[0]


class AveragePrecision(_Share):
    """The area under the precision-recall curve: of the rarer of two classes, else the mean.

    With `find`, it is that of the order in which the rows have been read.
    """

    name: Literal["average_precision"] = "average_precision"
    scores_searches = True
    needs = frozenset({CLASSES, PROBABILITIES})
    undefined_when = "the test rows hold only one class"

    def score(self, predictions: Predictions) -> float:
        if predictions.search:
            return predictions.search.average_precision
        return predictions.probability_scores[1]


class LogLoss(_BuiltIn):
    """The mean negative logarithm of the probability given to the true class."""

    name: Literal["log_loss"] = "log_loss"
    needs = frozenset({CLASSES, PROBABILITIES})
    higher_is_better = False

    def score(self, predictions: Predictions) -> float:
        return predictions.probability_scores[2]


class _OfSearch(_Share):
    needs = frozenset({CLASSES, FIND})
    scores_searches = True

    def score(self, predictions: Predictions) -> float:
        assert predictions.search
        return float(getattr(predictions.search, self.name))


class Recall(_OfSearch):
    """The share of the rows of the class to `find` that have been found."""

    name: Literal["recall"] = "recall"


class RecallLoss(_OfSearch):
    """The area above the recall curve, from 0 for the best order to 1 for the worst.

    It is ASReview's loss. Rows that are still unread are taken to follow in random order.
    """

    name: Literal["recall_loss"] = "recall_loss"
    higher_is_better = False
    undefined_when = "the initial rows hold all of the class to find, or all the others"


class WorkSaved(_OfSearch):
    """The share of rows unread at 95% recall, less the 5% that a random order leaves."""

    name: Literal["wss_95"] = "wss_95"
    title = "WSS@95"
    undefined_when = "95% recall has not been reached"


class Rmse(_BuiltIn):
    """The root of the mean squared error."""

    name: Literal["rmse"] = "rmse"
    title = "RMSE"
    needs = frozenset({REAL_TARGETS})
    higher_is_better = False

    def score(self, predictions: Predictions) -> float:
        return predictions.regression_scores[0]


class R2(_BuiltIn):
    """The share of the test targets' variance that is explained."""

    name: Literal["r2"] = "r2"
    title = "R²"
    needs = frozenset({REAL_TARGETS})
    point = 0.01
    undefined_when = "all test targets are the same"

    def score(self, predictions: Predictions) -> float:
        return predictions.regression_scores[1]


class BestTarget(_BuiltIn):
    """The highest target among the rows labelled so far."""

    name: Literal["best_target"] = "best_target"
    title = "best target found"
    needs = frozenset({REAL_TARGETS})
    undefined_when = "no row has been labelled yet"

    def score(self, predictions: Predictions) -> float:
        found = predictions.labelled_truth
        return float(found.max()) if len(found) else nan
