"""Totals for each point that a run keeps up to date as its labels arrive."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import PerPoints, Points
from askwell.numerics.arrays import Indices


class Tally(ABC):
    """What the labels say about some points. Its bits may not depend on how they were grouped."""

    counted: Evidence | None = None

    @abstractmethod
    def add(self, evidence: Evidence, known: int, points: Points) -> None:
        """Count the examples that follow the first `known`. With none known, start afresh."""


TallyT = TypeVar("TallyT", bound=Tally)


class Tallies(Generic[TallyT]):
    """Shared by the models of one run."""

    def __init__(self, start: Callable[[Points], TallyT]) -> None:
        self._of = PerPoints(start)
        self._is_running = False

    def handed_on(self) -> "Tallies[TallyT]":
        self._is_running = True
        return self

    def at(self, points: Points, evidence: Evidence) -> tuple[TallyT, Indices]:
        """A tally that is up to date, and the places of `points` in it.

        A model that is used once, as on a fold, counts only where it is asked.
        """
        if self._is_running or 2 * len(points) > len(points.whole):
            points, places = points.whole, np.ascontiguousarray(points.rows)
        else:
            places = np.arange(len(points))
        tally = self._of(points)
        if (counted := tally.counted) is not evidence:
            known = len(counted) if counted is not None and evidence.extends(counted) else 0
            tally.counted = None
            tally.add(evidence, known, points)
            tally.counted = evidence
        return tally, places
