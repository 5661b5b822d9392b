"""Measures of uncertainty. Each takes `(rows, classes)` and returns `(rows,)`."""

import numpy as np

from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import log

_BLOCK_ROWS = 128


@compiled
def least_confidence(probabilities: Floats) -> Floats:
    """One less the largest probability."""
    doubts = np.empty(len(probabilities))
    for row in range(len(probabilities)):
        best = probabilities[row, 0]
        for column in range(1, probabilities.shape[1]):
            best = np.maximum(best, probabilities[row, column])
        doubts[row] = 1 - best
    return doubts


@compiled
def top_two_gap(values: Floats) -> Floats:
    """Each row's largest value less its second largest."""
    gaps = np.empty(len(values))
    for row in range(len(values)):
        best = second = -np.inf
        total = 0.0
        for column in range(values.shape[1]):
            value = values[row, column]
            second = max(second, min(best, value))
            best = max(best, value)
            total += value
        gaps[row] = np.nan if np.isnan(total) else best - second
    return gaps


def margin(probabilities: Floats) -> Floats:
    """One less the gap between the two largest probabilities."""
    return 1 - top_two_gap(probabilities)


def entropy(probabilities: Floats) -> Floats:
    """Shannon entropy in nats, over the last axis of an array of any shape."""
    rows = np.ascontiguousarray(probabilities, np.float64).reshape(-1, probabilities.shape[-1])
    return _entropies(rows).reshape(probabilities.shape[:-1])[()]


@compiled
def _entropies(probabilities: Floats) -> Floats:
    rows, columns = probabilities.shape
    entropies, terms = np.empty(rows), np.empty(_BLOCK_ROWS * columns)
    for first in range(0, rows, _BLOCK_ROWS):
        # One long loop takes the logarithms, so that it vectorises however few the classes.
        block = probabilities[first : first + _BLOCK_ROWS].reshape(-1)
        for at in range(len(block)):
            terms[at] = block[at] * log(block[at])
        for row in range(len(block) // columns):
            total = 0.0
            for column in range(columns):
                total -= terms[np.uint64(row * columns + column)]
            entropies[first + row] = total
    return entropies


@compiled
def likeliest(probabilities: Floats) -> Indices:
    """`argmax(axis=1)`, which NumPy is slow at for short rows."""
    labels = np.empty(len(probabilities), np.int64)
    for row in range(len(probabilities)):
        best, label = probabilities[row, 0], 0
        for column in range(1, probabilities.shape[1]):
            label = column if probabilities[row, column] > best else label
            best = max(best, probabilities[row, column])
        labels[row] = label
    return labels
