"""The arithmetic of the built-in metrics, compiled. One pass gives several scores."""

import numpy as np
from numpy.typing import NDArray

from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled, compiled_kernel

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
"""Log loss clips here, as scikit-learn does, so that an unseen class costs a finite amount."""
_PAIRED_ROWS_A_CLASS = 256
"""With up to this many test rows for each class, comparing pairs is quicker than sorting."""
_STRIDE = 32
"""How many values one pass of a vectorised loop takes, at most."""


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
    by_class = np.ascontiguousarray(probabilities.T)
    class_count, rows = by_class.shape
    # With two classes, one ROC curve is the other's mirror image.
    first, end = (rare_class, rare_class + 1) if class_count == 2 else (0, class_count)
    if rows <= _PAIRED_ROWS_A_CLASS * class_count:
        auc, precision = _rank_by_pairs(truth, by_class, first, end)
    else:
        keys = _sort_keys(truth, by_class.view(np.uint64), first, end)
        keys.sort(axis=1)
        auc, precision = _rank_by_sorted_keys(keys)
    return auc, precision, _log_loss(truth, by_class)


@compiled_kernel
def _log_loss(truth: Indices, by_class: Floats) -> float:
    loss, likelihood = 0.0, 1.0
    for row in range(len(truth)):
        own = by_class[truth[row], row]
        likelihood *= SMALLEST_PROBABILITY if own < SMALLEST_PROBABILITY else own
        # One logarithm serves as many rows as can be multiplied without underflow.
        if likelihood < 1e-280 or row == len(truth) - 1:
            loss, likelihood = loss - np.log(likelihood), 1.0
    return loss / len(truth)


@compiled
def _rank_by_pairs(truth: Indices, by_class: Floats, first: int, end: int) -> tuple[float, float]:
    """Mean ROC AUC and average precision of the classes from `first` up to `end`.

    Compares each positive with the negatives, but for those below every positive.
    """
    class_count, rows = by_class.shape
    # Both lists end in values below any probability, so that their loops have no scalar tail.
    own, rivals = np.empty((class_count, rows + _STRIDE)), np.empty(rows + _STRIDE)
    counts = np.zeros(class_count, np.uint64)
    for row in range(rows):
        code = np.uint64(truth[row])
        own[code, counts[code]] = by_class[code, row]
        counts[code] += np.uint64(1)
    auc = precision = defined = 0.0
    for label in range(first, end):
        positives, values, peers = np.int64(counts[label]), by_class[label], own[label]
        if not 0 < positives < rows:
            continue
        lowest, highest, kept = np.inf, -np.inf, np.uint64(0)
        for positive in range(positives):
            lowest = min(lowest, peers[positive])
        for row in range(rows):
            rivals[kept] = values[row]
            kept += np.uint64((values[row] >= lowest) & (truth[row] != label))
        contenders = np.int64(kept)
        for rival in range(contenders):
            highest = max(highest, rivals[rival])
        for padding in range(_STRIDE):
            rivals[contenders + padding] = peers[positives + padding] = -1.0
        twice_losses, precisions = np.int64(0), 0.0
        for positive in range(positives):
            value = peers[positive]
            if value > highest:
                precisions += 1
                continue
            above = false_alarms = hits = np.int64(0)
            for rival in range((contenders + _STRIDE - 1) & -_STRIDE):
                above += np.int64(rivals[rival] > value)
                false_alarms += np.int64(rivals[rival] >= value)
            for other in range((positives + _STRIDE - 1) & -_STRIDE):
                hits += np.int64(peers[other] >= value)
            twice_losses += above + false_alarms
            precisions += hits / max(float(hits + false_alarms), 1.0)
        pairs = positives * (rows - positives)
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
            shifted = bits[label, row] << np.uint64(1)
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
