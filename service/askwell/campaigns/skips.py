"""Finding the rows that an annotator would probably skip too."""

from collections.abc import Sequence

import numpy as np

from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.queries import Round
from askwell.numerics.arrays import Floats, Mask, blocks

_MOST_REMEMBERED = 1000
"""After a replay, only so many of the latest skips are looked at, and as many labels."""
_DISTANCES_AT_ONCE = 2**22


class LikeSkipped:
    """Marks the rows that are nearer to a skipped row than to any labelled one.

    A skip teaches the model nothing, so every strategy would go on asking about its neighbours.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._points: Points | None = None
        self._rounds = 0
        self._new: dict[bool, list[int]] = {True: [], False: []}
        self._nearest = {kind: np.full(len(problem.points), np.inf) for kind in self._new}
        """By whether they were skipped: the rows not yet taken in, and the least distances."""

    def __call__(self, rounds: Sequence[Round]) -> Mask:
        """`rounds` are all so far; each call takes in only those that are new."""
        for answers in rounds[self._rounds :]:
            for answer in answers:
                if answer.query.row is not None:
                    self._new[answer.label is None].append(answer.query.row)
        self._rounds = len(rounds)
        if self._points is None and self._new[True]:
            self._points = _comparable(self._problem)
        if self._points is not None:
            for kind, rows in self._new.items():
                _approach(self._nearest[kind], self._points, rows[-_MOST_REMEMBERED:])
                rows.clear()
        return self._nearest[True] < self._nearest[False]


def _comparable(problem: Problem) -> Points:
    """An encoder's vectors where there are any, as they tell kinds of text apart best."""
    if problem.extras.encoding is None:
        return problem.points
    return Points(problem.extras.encoding.views["mean"][problem.file_rows].astype(np.float32))


def _approach(nearest: Floats, points: Points, rows: list[int]) -> None:
    for part in blocks(len(rows), max(_DISTANCES_AT_ONCE // len(points), 1)):
        distances = points.squared_distances(points[np.array(rows[part])])
        np.minimum(nearest, distances.min(axis=1), out=nearest)
