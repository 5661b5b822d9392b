"""k nearest neighbours, updated incrementally."""

from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.exported import NeighboursForm
from askwell.learners.incremental_stats import RunningStats, RunningStatsCache
from askwell.learners.kernel.kernel_cache import kernel_rows
from askwell.numerics.arrays import Floats, Indices, Labels
from askwell.numerics.compiled import compiled

_TILE = 256
_INDEX_BITS = 2**24 - 1
"""Room for 16 million labels, which leaves distances eight digits."""
_MIN_DISTANCE = 1e-200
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

    def memory_bytes(self, shape: ProblemSize) -> float:
        each_row = 12 * min(self.neighbours, shape.labelled) + 24 * shape.row_values
        return super().memory_bytes(shape) + shape.rows * each_row


class _NeighbourLists(RunningStats):
    """Each point's neighbours, nearest first, shaped `(neighbours, points)`.

    A key is a squared distance whose lowest bits hold the example's index, so comparing two keys
    also breaks ties.
    """

    def __init__(self, neighbours: int, points: int) -> None:
        self.keys = np.empty((neighbours, points))

    def add(self, evidence: Evidence, known: int, points: Points) -> None:
        for examples, distances, slots in kernel_rows(evidence, known, points, None):
            _insert(distances, slots, examples.start, self.keys)


class NeighboursModel(Model):
    """Predicts from each point's cached nearest neighbours."""

    learner: NearestNeighbours
    predicts_whole = True

    def __init__(
        self, learner: NearestNeighbours, evidence: Evidence, previous: Model | None
    ) -> None:
        super().__init__(learner, evidence)
        self._stats: RunningStatsCache[_NeighbourLists] = (
            previous._stats.for_next_round()
            if isinstance(previous, NeighboursModel)
            else RunningStatsCache(lambda points: _NeighbourLists(learner.neighbours, len(points)))
        )

    def predict(self, points: Points) -> Labels:
        return super().predict(points) if self.evidence.class_count else self._means(points)[:, 0]

    def predict_proba(self, points: Points) -> Floats:
        return self._means(points)

    def export(self) -> NeighboursForm:
        evidence = self.evidence
        voting = self.learner.neighbours, self.learner.weights == "distance"
        return NeighboursForm(
            evidence.examples.matrix, evidence.labels, evidence.class_count, *voting
        )

    def _means(self, points: Points) -> Floats:
        """The weighted mean of the neighbours' class indicators, or of their targets."""
        nearest, places = self._stats.at(points, self.evidence)
        labels, classes = self.evidence.labels.astype(np.float64), self.evidence.class_count
        keys, means = nearest.keys[: len(labels)], np.zeros((classes or 1, len(points)))
        keys = keys if points is points.whole else keys.take(places, axis=1)
        _vote(keys, labels, self.learner.weights == "distance", classes, means)
        return means.T


@compiled
def _insert(distances: Floats, slots: Indices, known: int, keys: Floats) -> None:
    moving = np.empty(_TILE)
    for first in range(0, keys.shape[1], _TILE):
        for example in range(len(slots)):
            line, place = distances[slots[example]][first : first + _TILE], known + example
            for at in range(len(line)):
                bits = np.float64(line[at] if line[at] > _MIN_DISTANCE else _MIN_DISTANCE).view(
                    np.int64
                )
                moving[at] = np.int64(bits & ~_INDEX_BITS | place).view(np.float64)
            # A branch-free insertion sort vectorises, and beats testing each distance first.
            for rank in range(min(place + 1, len(keys))):
                ranked = keys[rank][first:]
                for at in range(len(line)):
                    current, incoming = np.inf if rank == place else ranked[at], moving[at]
                    ranked[at] = incoming if incoming < current else current
                    moving[at] = incoming if incoming > current else current


@compiled
def _vote(keys: Floats, labels: Floats, is_weighted: bool, classes: int, means: Floats) -> None:
    """Fill in `means`, shaped `(outputs, points)`."""
    weights, totals = np.empty(_TILE), np.empty(_TILE)
    for first in range(0, keys.shape[1], _TILE):
        count = min(_TILE, keys.shape[1] - first)
        totals.fill(0.0)
        for rank in range(len(keys)):
            ranked = keys[rank][first:]
            for at in range(count):
                bits = np.float64(ranked[at]).view(np.int64)
                distance = np.int64(bits & ~_INDEX_BITS).view(np.float64)
                weights[at] = weight = 1 / np.sqrt(distance) if is_weighted else 1.0
                totals[at] += weight
            for at in range(count):
                label = labels[np.uint64(np.float64(ranked[at]).view(np.int64) & _INDEX_BITS)]
                slot = np.uint64(label if classes else 0.0)
                means[slot, np.uint64(first + at)] += weights[at] * (1.0 if classes else label)
        for output in range(len(means)):
            line = means[output][first:]
            for at in range(count):
                line[at] /= totals[at]
