"""From the scores of `screening` to rough probabilities."""

from math import log
from typing import NamedTuple

import numpy as np

from askwell.numerics.arrays import Float32s, Floats
from askwell.numerics.compiled import compiled

_SEPARATION = 2.0
"""By how many standard deviations the wanted rows are taken to score above the others."""


class Link(NamedTuple):
    """Log odds that are linear in the score, as they would be if the scores were normal."""

    slope: float
    intercept: float
    wanted: int
    classes: int

    @classmethod
    def fit(cls, pool_scores: Float32s, found: int, wanted: int, classes: int) -> "Link":
        mean, deviation = _mean_and_deviation(pool_scores)
        slope = _SEPARATION / max(deviation, 1e-6)
        prior = log((found + 1) / (max(len(pool_scores) - found, 0) + 1))
        return cls(slope, prior - slope * mean - _SEPARATION**2 / 2, wanted, classes)

    def __call__(self, scores: Float32s) -> Floats:
        """Shaped `(rows, classes)`."""
        probabilities = np.empty((len(scores), self.classes))
        _fill_probabilities(scores, self.slope, self.intercept, self.wanted, probabilities)
        return probabilities


@compiled
def _mean_and_deviation(values: Float32s) -> tuple[float, float]:
    total = squares = 0.0
    for at in range(len(values)):
        total += values[at]
        squares += np.float64(values[at]) ** 2
    mean = total / len(values)
    return mean, np.sqrt(max(squares / len(values) - mean**2, 0.0))


@compiled
def _fill_probabilities(
    scores: Float32s, slope: float, intercept: float, wanted: int, probabilities: Floats
) -> None:
    """The other classes share what is left evenly."""
    classes = probabilities.shape[1]
    for row in range(len(scores)):
        odds = slope * scores[row] + intercept
        # Beyond 12, a slower tail keeps rounding from tying the best rows.
        odds = odds if abs(odds) < 12 else np.sign(odds) * (12 + np.log(abs(odds) / 12))
        own = 1 / (1 + np.exp(-odds))
        for label in range(classes):
            probabilities[row, label] = own if label == wanted else (1 - own) / (classes - 1)
