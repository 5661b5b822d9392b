"""Votes of the nearest labelled rows."""

from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.arrays import Floats, Indices, Labels
from askwell.core.capabilities import PROBABILITIES
from askwell.core.compiled import compiled
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.shape import Shape
from askwell.learners.kept_rows import are_kept, measured
from askwell.learners.parzen_kernel import distance_seconds
from askwell.learners.tallies import Tallies, Tally

_TILE = 256
_TOUCHING = 1e-200
"""Stands for a squared distance of 0, so that a copy of a labelled row outvotes all others."""


class NearestNeighbours(Learner):
    """Let the nearest labelled rows vote (Cover and Hart, 1967).

    It predicts as scikit-learn's does, for classes and real targets. Of rows that are equally far,
    the one labelled first is nearer. Each row keeps its neighbours, so a new label costs one
    distance to every row.
    """

    name: Literal["knn"] = "knn"
    needs = frozenset()
    provides = frozenset({PROBABILITIES})
    view = View.KERNEL

    neighbours: int = Field(5, ge=1, le=1000)
    """How many rows vote; all of them while there are fewer."""
    weights: Literal["distance", "uniform"] = "distance"
    """Whether a vote counts in inverse proportion to its distance, or all count alike."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return NeighboursModel(self, evidence, previous)

    def fit_seconds(self, shape: Shape) -> float:
        arranging = 8e-5 if shape.sparse else 5e-5
        each_pair = distance_seconds(shape) + self._insert_seconds(shape)
        return arranging + shape.batch_size * shape.rows * each_pair

    def _insert_seconds(self, shape: Shape) -> float:
        return 5e-10 * (1 + min(self.neighbours, shape.labelled))

    def member_seconds(self, shape: Shape) -> float:
        if not are_kept(shape):
            return super().member_seconds(shape)
        each_row = shape.labelled * self._insert_seconds(shape) + self.predict_seconds(shape)
        return 6e-5 + shape.rows * each_row

    def predict_seconds(self, shape: Shape) -> float:
        return 4e-9 * min(self.neighbours, shape.labelled) + 1e-9 * shape.outputs

    def look_ahead_seconds(self, shape: Shape, targets: int) -> float:
        afresh = self.fit_seconds(shape.afresh(targets)) + targets * self.predict_seconds(shape)
        return shape.outputs * afresh

    def predict_after_seconds(self, shape: Shape, targets: int) -> float:
        return self.look_ahead_seconds(shape, targets)

    def memory_bytes(self, shape: Shape) -> float:
        each_row = 24 * min(self.neighbours, shape.labelled) + 24 * shape.row_values
        return super().memory_bytes(shape) + shape.rows * each_row


class _Nearest(Tally):
    """Each point's neighbours, nearest first, shaped `(neighbours, points)`."""

    def __init__(self, neighbours: int, points: int) -> None:
        self.distances = np.empty((neighbours, points))
        self.labels = np.empty((neighbours, points))

    def add(self, evidence: Evidence, known: int, points: Points) -> None:
        for examples, distances, slots in measured(evidence, known, points, None):
            told = evidence.labels[examples].astype(np.float64)
            _insert(distances, slots, told, examples.start, self.distances, self.labels)


class NeighboursModel(Model):
    learner: NearestNeighbours

    def __init__(
        self, learner: NearestNeighbours, evidence: Evidence, previous: Model | None
    ) -> None:
        super().__init__(learner, evidence)
        self._tallies: Tallies[_Nearest] = (
            previous._tallies.handed_on()
            if isinstance(previous, NeighboursModel)
            else Tallies(lambda points: _Nearest(learner.neighbours, len(points)))
        )

    def predict(self, points: Points) -> Labels:
        return super().predict(points) if self.evidence.class_count else self._means(points)[:, 0]

    def predict_proba(self, points: Points) -> Floats:
        return self._means(points)

    def _means(self, points: Points) -> Floats:
        """The weighted mean of the neighbours' class indicators, or of their targets."""
        nearest, places = self._tallies.at(points, self.evidence)
        count, classes = len(self.evidence), self.evidence.class_count
        neighbours = nearest.distances[:count], nearest.labels[:count]
        means = np.zeros((len(points), classes or 1))
        _vote(*neighbours, places, self.learner.weights == "distance", classes, means)
        return means


@compiled
def _insert(
    added: Floats, slots: Indices, told: Floats, known: int, distances: Floats, labels: Floats
) -> None:
    count = added.shape[1]
    moving, moving_labels = np.empty(_TILE), np.empty(_TILE)
    for first in range(0, count, _TILE):
        size = min(_TILE, count - first)
        for example in range(len(slots)):
            line, filled = added[slots[example], first:], min(known + example, len(distances))
            for at in range(size):
                moving[at], moving_labels[at] = max(line[at], _TOUCHING), told[example]
            # The newcomer displaces the first that is farther, which displaces the next, and so
            # on. Doing that for every point, with no branch, is quicker than asking first.
            for rank in range(filled):
                held, held_labels = distances[rank, first:], labels[rank, first:]
                for at in range(size):
                    ours, our_label = held[at], held_labels[at]
                    theirs, their_label = moving[at], moving_labels[at]
                    yields = max(line[at], _TOUCHING) < ours
                    held[at], moving[at] = (theirs, ours) if yields else (ours, theirs)
                    held_labels[at] = their_label if yields else our_label
                    moving_labels[at] = our_label if yields else their_label
            if filled < len(distances):
                held, held_labels = distances[filled, first:], labels[filled, first:]
                for at in range(size):
                    held[at], held_labels[at] = moving[at], moving_labels[at]


@compiled
def _vote(
    distances: Floats, labels: Floats, places: Indices, weighted: bool, classes: int, means: Floats
) -> None:
    for row in range(len(places)):
        point, total = np.uint64(places[row]), 0.0
        for rank in range(len(distances)):
            weight = 1 / np.sqrt(distances[rank, point]) if weighted else 1.0
            total += weight
            if classes:
                means[row, np.uint64(labels[rank, point])] += weight
            else:
                means[row, 0] += weight * labels[rank, point]
        for column in range(means.shape[1]):
            means[row, column] /= total
