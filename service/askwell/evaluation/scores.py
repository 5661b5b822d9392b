"""The arithmetic of the built-in metrics, compiled. One pass gives several scores."""

import numpy as np
from numpy.typing import NDArray

from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
"""Log loss clips here, as scikit-learn does, so that an unseen class costs a finite amount."""
_PAIRED_ROWS_A_CLASS = 256
"""With up to this many test rows for each class, comparing pairs is quicker than sorting."""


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


def probability_scores(
    truth: Indices, probabilities: Floats, rare_class: int = 1
) -> tuple[float, float, float]:
    """ROC AUC, average precision and log loss.

    The first two are each class's against the rest, averaged. With two classes, average precision
    is that of `rare_class` alone.
    """
    rows, class_count = probabilities.shape
    lowest, loss = _own_probabilities(truth, probabilities)

    def ranking_scores(first: int, end: int) -> tuple[float, float]:
        if rows <= _PAIRED_ROWS_A_CLASS * class_count:
            return _rank_by_pairs(truth, probabilities, lowest, first, end)
        keys = _sort_keys(truth, probabilities.view(np.uint64), first, end)
        keys.sort(axis=1)
        return _rank_by_sorted_keys(keys)

    # With two classes, one ROC curve is the other's mirror image.
    span = (rare_class, rare_class + 1) if class_count == 2 else (0, class_count)
    return *ranking_scores(*span), loss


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
def _rank_by_pairs(
    truth: Indices, probabilities: Floats, lowest: Floats, first: int, end: int
) -> tuple[float, float]:
    """Mean ROC AUC and average precision of the classes from `first` up to `end`.

    Compares each positive with the negatives, but for those below every positive.
    """
    rows = len(probabilities)
    own, rivals = np.empty(rows), np.empty(rows)
    auc = precision = defined = 0.0
    for label in range(first, end):
        positives = contenders = np.uint64(0)
        for row in range(rows):
            value, is_positive = probabilities[row, label], truth[row] == label
            own[positives] = rivals[contenders] = value
            positives += np.uint64(is_positive)
            contenders += np.uint64((value >= lowest[label]) & (not is_positive))
        highest, twice_losses, precisions = -np.inf, np.int64(0), 0.0
        for rival in range(contenders):
            highest = max(highest, rivals[rival])
        for positive in range(positives):
            value = own[positive]
            if value > highest:
                precisions += 1
                continue
            above = false_alarms = hits = np.int64(0)
            for rival in range(contenders):
                above += np.int64(rivals[rival] > value)
                false_alarms += np.int64(rivals[rival] >= value)
            for other in range(positives):
                hits += np.int64(own[other] >= value)
            twice_losses += above + false_alarms
            precisions += hits / max(float(hits + false_alarms), 1.0)
        pairs = np.int64(positives) * (rows - np.int64(positives))
        if pairs:
            auc += (2 * pairs - twice_losses) / (2 * pairs)
            precision += precisions / positives
            defined += 1
    return (auc / defined, precision / defined) if defined else (np.nan, np.nan)


@compiled
def _sort_keys(
    truth: Indices, bits: NDArray[np.uint64], first: int, end: int
) -> NDArray[np.uint64]:
    """A probability's bits sort as it does, and its unused sign bit makes room for the truth."""
    keys = np.empty((end - first, len(truth)), np.uint64)
    for label in range(first, end):
        for row in range(len(truth)):
            shifted = bits[row, label] << np.uint64(1)
            keys[label - first, row] = shifted | np.uint64(truth[row] == label)
    return keys


@compiled
def _rank_by_sorted_keys(keys: NDArray[np.uint64]) -> tuple[float, float]:
    """Mean ROC AUC and average precision, given each class's `_sort_keys` in ascending order."""
    rows, one = keys.shape[1], np.uint64(1)
    auc = precision = defined = 0.0
    for curve in keys:
        positives = np.int64(0)
        for key in curve:
            positives += np.int64(key & one)
        if not 0 < positives < rows:
            continue
        passed = twice_wins = lower_rows = lower_positives = 0
        precisions = 0.0
        for position in range(rows):
            key = curve[position]
            if not key & one:
                continue
            # Among equal values the negatives come first, and each counts half.
            if position == 0 or key != curve[position - 1]:
                lower_rows, lower_positives = position, passed
                while lower_rows and curve[lower_rows - 1] == key - one:
                    lower_rows -= 1
            twice_wins += lower_rows - lower_positives + position - passed
            precisions += (positives - lower_positives) / (rows - lower_rows)
            passed += 1
        auc += twice_wins / (2 * positives * (rows - positives))
        precision += precisions / positives
        defined += 1
    return (auc / defined, precision / defined) if defined else (np.nan, np.nan)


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
