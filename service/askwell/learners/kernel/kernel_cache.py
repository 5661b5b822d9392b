"""A cache of kernel values between labelled rows and training rows, for committees.

Every round refits the members on resamples of nearly the same labels, which would otherwise compute
all those values again.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.kernel.rbf import gaussian, reproducible_distances, row_blocks
from askwell.numerics.arrays import Floats, Indices

_MAX_BYTES = 2**28
_ONLY_SLOT = np.arange(1)

KernelBlock: TypeAlias = tuple[slice, Floats, Indices]
"""A slice of the examples, a table of values, and each of those examples' row in the table."""


def kernel_rows(
    evidence: Evidence, known: int, points: Points, gamma: float | None
) -> Iterator[KernelBlock]:
    """Yield in blocks the RBF kernel from each example after the first `known` to `points`.

    With no `gamma`, the squared distances. Cached or not, the values have the same bits.
    """
    problem, count = evidence.problem, len(evidence)
    if evidence.member and points is problem.points and count <= _capacity(len(points)):
        cache = problem.shared(("kernel rows", gamma), lambda: _RowCache(points, gamma))
        yield slice(known, count), cache.values, cache.slots(evidence.rows[known:])
        return
    examples = evidence.examples_from(known)
    if count - known == 1:  # As in most rounds, which are too short to pay for cutting blocks.
        yield slice(known, count), _measure(examples, points, gamma), _ONLY_SLOT
        return
    for block in row_blocks(count - known, len(points)):
        values = _measure(examples[block], points, gamma)
        yield slice(known + block.start, known + block.stop), values, np.arange(len(values))


def kernel_cache_bytes(shape: ProblemSize) -> float:
    """The most memory that the cache takes."""
    return min(_MAX_BYTES, 8.0 * shape.labelled * shape.rows)


def _capacity(rows: int) -> int:
    return min(rows, _MAX_BYTES // (8 * rows))


def _measure(few: Points, many: Points, gamma: float | None) -> Floats:
    return reproducible_distances(few, many) if gamma is None else gaussian(few, many, gamma)


class _RowCache:
    def __init__(self, points: Points, gamma: float | None) -> None:
        self._points, self._gamma = points, gamma
        self.values = np.empty((_capacity(len(points)), len(points)))
        self._slot_of, self._used = np.full(len(points), -1), 0

    def slots(self, rows: Indices) -> Indices:
        known = self._slot_of[rows]
        if not len(missing := rows[known < 0]):
            return known
        missing = np.unique(missing) if len(missing) > 1 else missing
        if self._used + len(missing) > len(self.values):  # Other arms have filled it.
            self._slot_of[:], self._used, missing = -1, 0, np.unique(rows)
        for block in row_blocks(len(missing), len(self._points)):
            slots = self._used + np.arange(block.stop - block.start)
            self.values[slots] = _measure(self._points[missing[block]], self._points, self._gamma)
            self._slot_of[missing[block]], self._used = slots, self._used + len(slots)
        return self._slot_of[rows]
