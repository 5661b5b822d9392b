"""The measures of a model's quality."""

from dataclasses import dataclass

import numpy as np

from askwell.core.arrays import Floats, Indices
from askwell.core.capabilities import CLASSES, PROBABILITIES, REAL_TARGETS, Capability
from askwell.core.compiled import compiled

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
"""Log loss clips here, as scikit-learn does, so that an unseen class costs a finite amount."""


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    """As it reads within a sentence."""
    needs: frozenset[Capability]
    higher_is_better: bool = True
    undefined_when: str | None = None
    """Why a value may be null."""


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy", frozenset({CLASSES})),
        Metric("balanced_accuracy", "balanced accuracy", frozenset({CLASSES})),
        Metric("macro_f1", "macro F1", frozenset({CLASSES})),
        Metric(
            "roc_auc",
            "ROC AUC",
            frozenset({CLASSES, PROBABILITIES}),
            undefined_when="the test rows hold only one class",
        ),
        Metric("log_loss", "log loss", frozenset({CLASSES, PROBABILITIES}), False),
        Metric("rmse", "RMSE", frozenset({REAL_TARGETS}), False),
        Metric(
            "r2", "R²", frozenset({REAL_TARGETS}), undefined_when="all test targets are the same"
        ),
        Metric(
            "best_target",
            "best target found",
            frozenset({REAL_TARGETS}),
            undefined_when="no row has been labelled yet",
        ),
    )
}


@compiled
def label_scores(truth: Indices, predicted: Indices, class_count: int) -> tuple[float, ...]:
    """Accuracy, balanced accuracy and macro F1, over the classes that scikit-learn counts."""
    counts = np.zeros((class_count, 3))
    for row in range(len(truth)):
        counts[truth[row], 0] += truth[row] == predicted[row]
        counts[truth[row], 1] += 1
        counts[predicted[row], 2] += 1
    correct = recall = f1 = present = mentioned = 0.0
    for label in range(class_count):
        hits, actual, claimed = counts[label, 0], counts[label, 1], counts[label, 2]
        correct += hits
        if actual:
            recall += hits / actual
            present += 1
        if actual + claimed:
            f1 += 2 * hits / (actual + claimed)
            mentioned += 1
    return correct / len(truth), recall / present, f1 / mentioned


def probability_scores(truth: Indices, probabilities: Floats) -> tuple[float, float]:
    """ROC AUC, each class against the rest and averaged, and log loss."""
    # With two classes, one curve is the other's mirror image.
    first = 1 if probabilities.shape[1] == 2 else 0
    ordered = probabilities.T[first:].copy()
    ordered.sort(axis=1)
    return _probability_scores(truth, probabilities, ordered)


@compiled
def _probability_scores(
    truth: Indices, probabilities: Floats, ordered: Floats
) -> tuple[float, float]:
    count, class_count = probabilities.shape
    first = class_count - len(ordered)
    sums = np.zeros((class_count, 2))
    loss = 0.0
    for row in range(count):
        label = truth[row]
        own = probabilities[row, label]
        loss -= np.log(max(own, SMALLEST_PROBABILITY))
        if label >= first:
            sums[label, 0] += 1
            sums[label, 1] += _mean_rank(ordered[label - first], own)
    total = defined = 0.0
    for label in range(first, class_count):
        positives, ranks = sums[label, 0], sums[label, 1]
        if 0 < positives < count:
            total += (ranks - positives * (positives + 1) / 2) / (positives * (count - positives))
            defined += 1
    return (total / defined if defined else np.nan), loss / count


@compiled
def _mean_rank(ordered: Floats, value: float) -> float:
    """The rank of `value` from 1, shared among ties. The search has no branch to mispredict."""
    below = through = 0
    size = len(ordered)
    while size > 1:
        half = size // 2
        below += half * (ordered[below + half - 1] < value)
        through += half * (ordered[through + half] <= value)
        size -= half
    return (below + through) / 2 + 1


def regression_scores(truth: Floats, predicted: Floats) -> tuple[float, float]:
    """RMSE and R²."""
    squared_error = float(np.mean((truth - predicted) ** 2))
    is_constant = truth.min() == truth.max()
    return squared_error**0.5, np.nan if is_constant else 1 - squared_error / float(truth.var())
