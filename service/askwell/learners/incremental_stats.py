"""Per-point statistics that a model updates with each new label, in place of refitting."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import PerPoints, Points
from askwell.numerics.arrays import Indices


class RunningStats(ABC):
    """Statistics of the labels at some points. Their bits must not depend on how labels were
    batched."""

    evidence_seen: Evidence | None = None

    @abstractmethod
    def add(self, evidence: Evidence, known: int, points: Points) -> None:
        """Add the examples after the first `known` of `evidence`. With `known` 0, reset first."""


StatsT = TypeVar("StatsT", bound=RunningStats)


class RunningStatsCache(Generic[StatsT]):
    """The `RunningStats` of each set of points, shared by the successive models of one run."""

    def __init__(self, start: Callable[[Points], StatsT]) -> None:
        self._by_points = PerPoints(start)
        self._is_reused = False

    def for_next_round(self) -> "RunningStatsCache[StatsT]":
        """Mark the cache as reused by a later model, and return it."""
        self._is_reused = True
        return self

    def at(self, points: Points, evidence: Evidence) -> tuple[StatsT, Indices]:
        """Statistics for `evidence` that cover `points`, and each point's position in them.

        A model that is used once, as on a fold, computes them only for the points asked about.
        """
        if self._is_reused or 2 * len(points) > len(points.whole):
            points, positions = points.whole, np.ascontiguousarray(points.rows)
        else:
            positions = np.arange(len(points))
        stats = self._by_points(points)
        if (evidence_seen := stats.evidence_seen) is not evidence:
            known = (
                len(evidence_seen)
                if evidence_seen is not None and evidence.extends(evidence_seen)
                else 0
            )
            stats.evidence_seen = None
            stats.add(evidence, known, points)
            stats.evidence_seen = evidence
        return stats, positions
