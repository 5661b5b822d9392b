"""Finding the columns, such as the date of an export, in which copies of a row differ.

Without those columns many rows have an equal, and few have a near miss: a row that differs in just
one more column. Where rows are merely alike, near misses are the commoner of the two.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from askwell.numerics.arrays import Floats, Indices

_Digests: TypeAlias = NDArray[np.uint16]
"""A short hash of each cell, shaped `(columns, rows)`."""

_MOST_COLUMNS = 3
_COLUMNS_FOR_EACH = 3
_COLUMNS_AT_EACH_END = 64
_SAMPLED_ROWS = 64
_CANDIDATES = 4
_LEAST_SHARE = 0.1
"""Of rows with a copy. Fewer raise a score by a tenth of its error at most."""


def bookkeeping_columns(columns: Sequence[Floats]) -> list[int]:
    """The positions of the few columns that alone tell many rows apart, if there are such."""
    positions = np.arange(len(columns))
    positions = positions[np.minimum(positions, positions[::-1]) < _COLUMNS_AT_EACH_END]
    if not (most := min(len(positions) // _COLUMNS_FOR_EACH, _MOST_COLUMNS)):
        return []
    digests = np.array([_digest(columns[at]) for at in positions.tolist()])
    rows = digests.shape[1]
    sample = np.random.default_rng(0).choice(rows, min(rows, _SAMPLED_ROWS), replace=False)
    votes = Counter(_differences_from_nearest(digests, row, most) for row in sample)
    del votes[()]
    if votes.total() < _LEAST_SHARE * len(sample):
        return []
    candidates = sorted((one for one, _ in votes.most_common(_CANDIDATES)), key=len)
    surpluses = [_surplus_of_equals(digests, candidate, sample) for candidate in candidates]
    if max(surpluses) < _LEAST_SHARE * len(sample):
        return []
    return [int(positions[at]) for at in candidates[np.argmax(surpluses)]]


def _differences_from_nearest(digests: _Digests, row: int, most: int) -> tuple[int, ...]:
    """The columns in which the most similar unequal row differs, or none if they are too many."""
    distances = _distances(digests, row)
    distances[distances == 0] = most + 1
    if distances[nearest := distances.argmin()] > most:
        return ()
    return tuple(np.flatnonzero(digests[:, nearest] != digests[:, row]).tolist())


def _surplus_of_equals(digests: _Digests, candidate: tuple[int, ...], sample: Indices) -> int:
    """Without the `candidate` columns: rows that gain an equal, less those with a near miss."""
    rest = np.delete(digests, candidate, axis=0)
    with_equal = with_near_miss = 0
    for row in sample:
        distances = _distances(rest, row)
        equals = np.flatnonzero(distances == 0)
        with_equal += any((digests[at, equals] != digests[at, row]).any() for at in candidate)
        with_near_miss += bool((distances == 1).any())
    return with_equal - with_near_miss


def _distances(digests: _Digests, row: int) -> NDArray[np.uint8]:
    """The Hamming distance from `row` to every row."""
    distances = np.zeros(digests.shape[1], np.uint8)
    for column in digests:
        distances += (column != column[row]).view(np.uint8)
    return distances


def _digest(column: Floats) -> NDArray[np.uint16]:
    bits = (column + 0.0).view(np.uint64)
    return ((bits * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(48)).astype(np.uint16)
