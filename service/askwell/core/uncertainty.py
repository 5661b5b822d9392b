"""Measures of doubt in class probabilities, one value for each row."""

import numpy as np

from askwell.core.arrays import Floats
from askwell.core.compiled import compiled


@compiled
def least_confidence(probabilities: Floats) -> Floats:
    """`1 - p1`."""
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
    """`1 - (p1 - p2)`."""
    return 1 - top_two_gap(probabilities)


def entropy(probabilities: Floats) -> Floats:
    """In nats, over the last axis."""
    logarithms = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    entropies: Floats = 0.0 - np.einsum("...k,...k->...", probabilities, logarithms)
    return entropies
