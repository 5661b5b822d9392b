"""Measures of uncertainty. Each takes `(rows, classes)` and returns `(rows,)`.

Inner loops run over a block of rows, so they vectorise where each class's column is contiguous.
"""

import numpy as np

from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled, compiled_kernel
from askwell.numerics.fast_math import log

_BLOCK_ROWS = 256


def least_confidence(probabilities: Floats) -> Floats:
    """One less the largest probability."""
    best_and_gap = np.empty((2, len(probabilities)))
    _find_best_and_gap(probabilities, best_and_gap)
    doubts: Floats = 1.0 - best_and_gap[0]
    return doubts


def top_two_gap(values: Floats) -> Floats:
    """Each row's largest value less its second largest."""
    best_and_gap = np.empty((2, len(values)))
    _find_best_and_gap(values, best_and_gap)
    gaps: Floats = best_and_gap[1]
    return gaps


def margin(probabilities: Floats) -> Floats:
    """One less the gap between the two largest probabilities."""
    return 1.0 - top_two_gap(probabilities)


@compiled_kernel
def _find_best_and_gap(values: Floats, best_and_gap: Floats) -> None:
    """A NaN counts as the largest, so that it is not lost."""
    best, second = best_and_gap[0], best_and_gap[1]
    for row in range(len(values)):
        best[row], second[row] = values[row, 0], -np.inf
    for first in range(0, len(values), _BLOCK_ROWS):
        start, end = np.uint64(first), np.uint64(min(first + _BLOCK_ROWS, len(values)))
        for column in range(1, values.shape[1]):
            for row in range(start, end):
                value, leader, runner_up = values[row, column], best[row], second[row]
                beaten = leader if value > leader else value
                second[row] = beaten if beaten > runner_up else runner_up
                best[row] = value if (value > leader) | np.isnan(value) else leader
    for row in range(len(values)):
        second[row] = best[row] - second[row]


def entropy(probabilities: Floats) -> Floats:
    """Shannon entropy in nats, over the last axis of an array of any shape."""
    rows = np.asarray(probabilities, np.float64).reshape(-1, probabilities.shape[-1])
    entropies = np.zeros(len(rows))
    _subtract_terms(np.ascontiguousarray(rows.T), entropies)
    return entropies.reshape(probabilities.shape[:-1])[()]


@compiled
def _subtract_terms(by_class: Floats, entropies: Floats) -> None:
    for label in range(len(by_class)):
        line = by_class[label]
        for row in range(len(line)):
            entropies[row] -= line[row] * log(line[row])


@compiled
def likeliest(probabilities: Floats) -> Indices:
    """`argmax(axis=1)`, which NumPy is slow at for short rows."""
    labels, best = np.empty(len(probabilities), np.int64), np.empty(len(probabilities))
    for first in range(0, len(labels), _BLOCK_ROWS):
        start, end = np.uint64(first), np.uint64(min(first + _BLOCK_ROWS, len(labels)))
        for row in range(start, end):
            labels[row], best[row] = 0, probabilities[row, 0]
        for column in range(1, probabilities.shape[1]):
            for row in range(start, end):
                value, leader, label = probabilities[row, column], best[row], labels[row]
                labels[row] = column if value > leader else label
                best[row] = value if value > leader else leader
    return labels
