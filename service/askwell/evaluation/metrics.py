"""The measures of a model's quality."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from askwell.core.capabilities import CLASSES, PROBABILITIES, REAL_TARGETS, Capability
from askwell.core.uncertainty import likeliest
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
"""Log loss clips here, as scikit-learn does, so that an unseen class costs a finite amount."""
_PAIRED_ROWS_A_CLASS = 256
"""With up to this many test rows for each class, comparing pairs is quicker than sorting."""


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


def probability_scores(truth: Indices, probabilities: Floats) -> tuple[float, ...]:
    """The `label_scores` of the likeliest classes, ROC AUC and log loss.

    ROC AUC is each class's against the rest, averaged.
    """
    rows, class_count = probabilities.shape
    lowest, loss = _own_probabilities(truth, probabilities)
    if rows <= _PAIRED_ROWS_A_CLASS * class_count:
        auc = _auc_by_pairs(truth, probabilities, lowest)
    else:
        keys = _sort_keys(truth, probabilities.view(np.uint64))
        keys.sort(axis=1)
        auc = _auc_by_ranks(keys)
    return *label_scores(truth, likeliest(probabilities), class_count), auc, loss


@compiled
def _own_probabilities(truth: Indices, probabilities: Floats) -> tuple[Floats, float]:
    """The lowest probability that each class's rows get for it, and log loss."""
    rows, class_count = probabilities.shape
    lowest = np.empty(class_count)
    lowest.fill(np.inf)
    loss, likelihood = 0.0, 1.0
    for row in range(rows):
        label = truth[row]
        own = probabilities[row, label]
        lowest[label] = min(lowest[label], own)
        likelihood *= SMALLEST_PROBABILITY if own < SMALLEST_PROBABILITY else own
        # One logarithm serves as many rows as can be multiplied without underflow.
        if likelihood < 1e-280 or row == rows - 1:
            loss, likelihood = loss - np.log(likelihood), 1.0
    return lowest, loss / rows


@compiled
def _auc_by_pairs(truth: Indices, probabilities: Floats, lowest: Floats) -> float:
    """Compares each positive with the negatives, but for those below every positive."""
    rows, class_count = probabilities.shape
    own, rivals = np.empty(rows), np.empty(rows)
    total = defined = 0.0
    # With two classes, one curve is the other's mirror image.
    for label in range(1 if class_count == 2 else 0, class_count):
        positives = contenders = np.uint64(0)
        for row in range(rows):
            value, is_positive = probabilities[row, label], truth[row] == label
            own[positives] = rivals[contenders] = value
            positives += np.uint64(is_positive)
            contenders += np.uint64((value >= lowest[label]) & (not is_positive))
        highest, twice_losses = -np.inf, np.int64(0)
        for rival in range(contenders):
            highest = max(highest, rivals[rival])
        for positive in range(positives):
            value = own[positive]
            for rival in range(contenders if value <= highest else np.uint64(0)):
                twice_losses += np.int64(rivals[rival] > value) + np.int64(rivals[rival] >= value)
        pairs = np.int64(positives) * (rows - np.int64(positives))
        if pairs:
            total += (2 * pairs - twice_losses) / (2 * pairs)
            defined += 1
    return total / defined if defined else np.nan


@compiled
def _sort_keys(truth: Indices, bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A probability's bits sort as it does, and its unused sign bit makes room for the truth."""
    first = 1 if bits.shape[1] == 2 else 0
    keys = np.empty((bits.shape[1] - first, len(truth)), np.uint64)
    for label in range(first, bits.shape[1]):
        for row in range(len(truth)):
            shifted = bits[row, label] << np.uint64(1)
            keys[label - first, row] = shifted | np.uint64(truth[row] == label)
    return keys


@compiled
def _auc_by_ranks(keys: NDArray[np.uint64]) -> float:
    total = defined = 0.0
    for curve in range(len(keys)):
        positives = negatives = lower_negatives = twice_wins = 0
        last = np.uint64(0)
        for key in keys[curve]:
            value, is_positive = key >> np.uint64(1), np.int64(key & np.uint64(1))
            # Among equal values the negatives come first, and each counts half.
            lower_negatives = lower_negatives if value == last else negatives
            twice_wins += int(is_positive) * (lower_negatives + negatives)
            positives += int(is_positive)
            negatives += 1 - int(is_positive)
            last = value
        if positives and negatives:
            total += twice_wins / (2 * positives * negatives)
            defined += 1
    return total / defined if defined else np.nan


@compiled
def regression_scores(truth: Floats, predicted: Floats) -> tuple[float, float]:
    """RMSE and R²."""
    total = errors = spread = 0.0
    differing = 0
    for row in range(len(truth)):
        total += truth[row]
        errors += (truth[row] - predicted[row]) ** 2
        differing += truth[row] != truth[0]
    for row in range(len(truth)):
        spread += (truth[row] - total / len(truth)) ** 2
    return (errors / len(truth)) ** 0.5, 1 - errors / spread if differing else np.nan
