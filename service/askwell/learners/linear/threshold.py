"""A decision stump as a learner."""

from typing import Literal

import numpy as np

from askwell.core.capabilities import TWO_CLASSES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.geometry.stumps import Stumps
from askwell.learners.exported import LinearForm
from askwell.numerics.arrays import Labels, dense


class Threshold(Learner):
    """One threshold on one column, the one that makes the fewest mistakes: a decision stump.

    It lies midway between two labelled values. Of equally good ones, it takes the gap that is
    widest for its column's range. A fit sorts the labelled rows' stored values.
    """

    name: Literal["threshold"] = "threshold"
    needs = frozenset({TWO_CLASSES})
    view = View.RAW

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return ThresholdModel(self, evidence)


class ThresholdModel(Model):
    """Predicts class 1 where `column` is at least `threshold`, or class 0 if `is_falling`."""

    def __init__(self, learner: Threshold, evidence: Evidence) -> None:
        super().__init__(learner, evidence)
        stumps = Stumps(evidence.examples.matrix)
        mistakes = stumps.mistakes(np.arange(len(evidence)), evidence.labels)
        gaps = np.diff(stumps.values, prepend=0) * stumps.is_cut
        ranges = np.bincount(stumps.columns, gaps)[stumps.columns]
        widths = np.where(mistakes == mistakes.min(), gaps / np.where(ranges > 0, ranges, 1), -1)
        self.is_falling, level = divmod(int(widths.argmax()), len(gaps))
        self.column = int(stumps.columns[level])
        self.threshold = stumps.values[level] - gaps[level] / 2 if level else -np.inf

    def predict(self, points: Points) -> Labels:
        values = points.apply(lambda matrix: dense(matrix[:, [self.column]]))[:, 0]
        labels: Labels = (values >= self.threshold).astype(np.int64) ^ self.is_falling
        return labels

    def export(self) -> LinearForm:
        above = 1 - self.is_falling
        weights = np.zeros((self.evidence.examples.dimensions, 2))
        intercepts = np.full(2, -np.finfo(float).tiny)  # A row on the threshold is above it.
        weights[self.column, above], intercepts[above] = 1, -self.threshold
        return LinearForm(weights, intercepts, "argmax")
