"""Each labelled row's kernel values against the training rows, kept for a committee's members.

Every round fits its members afresh on resamples of nearly the same labels, which would otherwise
measure them all again.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.kernel.parzen_kernel import gaussian, reproducible_distances, row_blocks
from askwell.numerics.arrays import Floats, Indices

_MOST_BYTES = 2**28
_ONLY_SLOT = np.arange(1)

Measured: TypeAlias = tuple[slice, Floats, Indices]
"""Some of the examples, a table, and the row of the table that has each one's values."""


def measured(
    evidence: Evidence, known: int, points: Points, gamma: float | None
) -> Iterator[Measured]:
    """The kernel from each example after the first `known` to `points`.

    With no `gamma`, the squared distances. Kept or not, the values have the same bits.
    """
    problem, count = evidence.problem, len(evidence)
    if evidence.member and points is problem.points and count <= _capacity(len(points)):
        kept = problem.shared(("kept rows", gamma), lambda: _KeptRows(points, gamma))
        yield slice(known, count), kept.values, kept.slots(evidence.rows[known:])
        return
    examples = evidence.examples_from(known)
    if count - known == 1:  # As in most rounds, which are too short to pay for cutting blocks.
        yield slice(known, count), _measure(examples, points, gamma), _ONLY_SLOT
        return
    for block in row_blocks(count - known, len(points)):
        values = _measure(examples[block], points, gamma)
        yield slice(known + block.start, known + block.stop), values, np.arange(len(values))


def are_kept(shape: ProblemSize) -> bool:
    return shape.labelled <= _capacity(shape.rows)


def kept_bytes(shape: ProblemSize) -> float:
    return min(_MOST_BYTES, 8.0 * shape.labelled * shape.rows)


def _capacity(rows: int) -> int:
    return min(rows, _MOST_BYTES // (8 * rows))


def _measure(few: Points, many: Points, gamma: float | None) -> Floats:
    return reproducible_distances(few, many) if gamma is None else gaussian(few, many, gamma)


class _KeptRows:
    def __init__(self, points: Points, gamma: float | None) -> None:
        self._points, self._gamma = points, gamma
        self.values = np.empty((_capacity(len(points)), len(points)))
        self._slot_of, self._used = np.full(len(points), -1), 0

    def slots(self, rows: Indices) -> Indices:
        missing = np.unique(rows[self._slot_of[rows] < 0])
        if self._used + len(missing) > len(self.values):  # Other arms have filled it.
            self._slot_of[:], self._used, missing = -1, 0, np.unique(rows)
        for block in row_blocks(len(missing), len(self._points)):
            slots = self._used + np.arange(block.stop - block.start)
            self.values[slots] = _measure(self._points[missing[block]], self._points, self._gamma)
            self._slot_of[missing[block]], self._used = slots, self._used + len(slots)
        return self._slot_of[rows]
