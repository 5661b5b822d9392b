"""Kernel expansions: functions that are weighted sums of a kernel at the labelled points."""

from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.numerics.arrays import Floats, Indices, blocks
from askwell.numerics.small_products import MAX_TILED_VALUES, multiply

_CACHE_BYTES = 2**29
"""The most that is kept for the pool, and again for the test rows."""
_BLOCK_VALUES = 2**18
_GRAM_GROWTH = 1.25


class CachedKernel:
    """An RBF kernel, or with no `gamma` the dot product, that caches its values between rounds."""

    def __init__(self, gamma: float | None = None) -> None:
        self.gamma = gamma
        self._gram = np.empty((0, 0))
        self._gram_evidence: Evidence | None = None
        self._columns: WeakKeyDictionary[Points, tuple[Indices, Floats]] = WeakKeyDictionary()

    def __call__(self, left: Points, right: Points) -> Floats:
        """Kernel values shaped `(left, right)`, not cached."""
        if self.gamma is None:
            return left.dot(right)
        values = left.squared_distances(right)
        values *= -self.gamma
        np.exp(values, out=values)
        return values

    def gram(self, evidence: Evidence, earlier: Evidence | None) -> Floats:
        """A buffer whose top left corner is the examples' Gram matrix, valid until the next call.

        Only the part computed for `earlier` is reused, so a look-ahead's labels leave no trace.
        """
        cached, examples, count = self._gram_evidence, evidence.examples, len(evidence)
        known = 0
        if earlier and cached and cached.extends(earlier) and evidence.extends(earlier):
            known = len(earlier)
        if count > len(self._gram):
            grown = np.empty((int(_GRAM_GROWTH * count) + 16,) * 2)
            grown[:known, :known] = self._gram[:known, :known]
            self._gram = grown
        for block in blocks(count - known, max(64, _BLOCK_VALUES // count)):
            added = slice(known + block.start, known + block.stop)
            values = self(examples, examples[added])
            self._gram[:count, added], self._gram[added, :count] = values, values.T
        self._gram_evidence = evidence
        return self._gram

    def columns(self, whole: Points, evidence: Evidence) -> Floats:
        """The kernel from as many labelled rows as the cache holds, shaped `(those, whole)`."""
        pool = evidence.problem.points
        if whole not in self._columns:
            capacity = min(len(pool), self.capacity(len(whole)))
            self._columns[whole] = evidence.rows[:0], np.empty((capacity, len(whole)))
        cached, values = self._columns[whole]
        rows = evidence.rows[: len(values)]
        known = min(len(cached), len(rows))
        if cached[:known].tobytes() != rows[:known].tobytes():
            known = int((cached[:known] != rows[:known]).argmax())
        # One at a time, so that the last bits are the same in a replay, which skips rounds here.
        for position in range(known, len(rows)):
            values[position] = self(whole, pool[rows[position : position + 1]])[:, 0]
        if known < len(rows):
            self._columns[whole] = rows, values
        return values[: len(rows)]

    @staticmethod
    def capacity(points: int) -> int:
        """How many labelled rows' values are kept for this many points."""
        return _CACHE_BYTES // (8 * max(points, 1))

    @staticmethod
    def memory_bytes(shape: ProblemSize) -> float:
        gram = 8 * (1 + _GRAM_GROWTH**2) * shape.labelled**2
        return gram + min(2 * _CACHE_BYTES, 12 * shape.labelled * shape.rows)


class KernelExpansion:
    """`f(x) = Σ_i duals[:, i]·k(x_i, x)` over the examples: a function for each row of `duals`."""

    def __init__(
        self, kernel: CachedKernel, evidence: Evidence, duals: Floats, added: int | None
    ) -> None:
        """`added` counts the examples since the run's last fit; None for a fit on its own."""
        self.kernel = kernel
        self.evidence = evidence
        self.duals = duals
        self._uses_cache = added is not None
        if kernel.gamma is None and added is not None:
            shape = replace(evidence.problem.shape, labelled=len(evidence), batch_size=abs(added))
            self._uses_cache = _is_cache_cheaper(shape)

    @cached_property
    def coefficients(self) -> Floats:
        """For the dot product, the same functions as weights: shaped `(dimensions, functions)`."""
        return np.ascontiguousarray(self.evidence.examples.matrix.T @ self.duals.T)

    def __call__(self, points: Points) -> Floats:
        """The functions' values, shaped `(functions, points)`."""
        is_linear = self.kernel.gamma is None
        is_cached = self._uses_cache and 8 * len(points) >= len(points.whole)
        fits = len(self.evidence) <= self.kernel.capacity(len(points.whole))
        if is_linear and not (is_cached and fits):
            return linear_outputs(points, self.coefficients)
        if not is_cached:
            return self._uncached(points, 0)
        columns = self.kernel.columns(points.whole, self.evidence)
        outputs = _combine(self.duals[:, : len(columns)], columns, points)
        if len(columns) < len(self.evidence):
            outputs += self._uncached(points, len(columns))
        return outputs

    def _uncached(self, points: Points, first: int) -> Floats:
        """The part that is due to the examples from `first` on."""
        support = first + np.flatnonzero(self.duals[:, first:].any(axis=0))
        examples, duals = self.evidence.examples[support], self.duals[:, support]
        outputs = np.empty((len(duals), len(points)))
        for block in blocks(len(points), max(256, _BLOCK_VALUES // max(len(support), 1))):
            outputs[:, block] = duals @ self.kernel(points[block], examples).T
        return outputs


def linear_outputs(points: Points, coefficients: Floats) -> Floats:
    """`points @ coefficients`, transposed so that loops over the points vectorise."""
    whole = points.whole
    is_most = 2 * len(points) > len(whole)
    if is_most and not whole.is_sparse and whole.matrix.size <= MAX_TILED_VALUES:
        return _combine(coefficients.T, whole.transposed, points)
    return np.ascontiguousarray(points.apply(lambda matrix: matrix @ coefficients).T)


def _combine(weights: Floats, values: Floats, points: Points) -> Floats:
    """The part of `weights @ values` for `points`, given values for all of their whole."""
    outputs = np.empty((len(weights), values.shape[1]))
    multiply(np.ascontiguousarray(weights), values, None, outputs)
    return outputs if points is points.whole else outputs.take(points.rows, axis=1)


def function_count(shape: ProblemSize) -> int:
    """One function separates two classes; more classes have one each."""
    return 1 if shape.outputs == 2 else shape.outputs


def _is_cache_cheaper(shape: ProblemSize) -> bool:
    """Whether a point's linear functions read fewer values from the cache than by their weights.

    Each pass over the values serves several functions at once; a sparse value has an index too.
    """
    functions = function_count(shape)
    from_cache = shape.batch_size * (shape.row_values + 12) + shape.labelled * (1 + functions / 6)
    passes = 3 * (functions + 1) / 2 if shape.sparse else (functions + 2) / 3
    return from_cache <= shape.row_values * passes
