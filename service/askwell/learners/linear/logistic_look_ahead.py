"""Exact refits of logistic regression with one more example, each started from the current fit."""

from collections.abc import Iterator

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.lazy import lazy
from askwell.core.learner import Reduction
from askwell.core.points import Points
from askwell.learners.linear.logistic_basis import Basis, Linear, Span, are_blocks_precise
from askwell.learners.linear.logistic_refits import BatchRefitter
from askwell.learners.linear.logistic_solver import Solver, zero_weights
from askwell.learners.linear.logistic_tiles import TILE
from askwell.numerics.arrays import Floats, Indices, Mask, blocks
from askwell.numerics.compiled import compiled_kernel
from askwell.numerics.distances import to_tiles
from askwell.numerics.fast_math import log, softmax_at
from askwell.numerics.simd import LANES, aligned_zeros, packed, padded, splat
from askwell.numerics.small_products import multiply_tiled
from askwell.numerics.softmax import softmax_by_class

_MAX_SHARED_VALUES = 2**22
"""The most `functions × examples × coordinates` for batches, which hold a few times that."""
_TOLERANCE = 1e-4
"""A bound on the logits that is far from tight: mean losses come within about 1e-7."""
_CANDIDATE_BLOCK = 64
_REFIT_BLOCK_VALUES = 2**19


class LookAhead:
    """Refits one round's model with each (candidate, label) pair, and evaluates it on the targets.

    A point's coordinates are its centred projection on the basis, then 1 for the intercept. A
    candidate may have a remainder outside a `Span`. That becomes one more coordinate, which is 0
    for every example.
    """

    def __init__(
        self,
        evidence: Evidence,
        basis: Basis,
        C: float,
        functions: Linear,
        intercepts: Floats,
        targets: Points,
    ) -> None:
        self.targets = targets
        self._evidence, self._basis, self._C = evidence, basis, C
        self._classes = len(evidence.seen_classes)
        is_span = isinstance(basis, Span)
        examples = basis.coordinates if is_span else basis.project(evidence.examples)
        self._centre = examples.mean(axis=0)
        self._design = self._coordinates(examples)
        slopes = np.ascontiguousarray(basis.weights(functions))
        self._weights = np.column_stack([slopes, intercepts + slopes @ self._centre])
        self._projected = basis.project(targets)

    def reductions(self, candidates: Points, is_possible: Mask, reduction: Reduction) -> Floats:
        """The mean `reduction` over the targets, for the pairs that `is_possible` marks.

        Both that mask and the result are shaped `(candidates, seen classes)`.
        """
        positions, labels = np.nonzero(is_possible)
        totals, room = aligned_zeros(len(labels), LANES), aligned_zeros(3, self._classes, TILE)
        kind = reduction is Reduction.LOG, reduction is Reduction.CHANGE
        for pairs, refits, along, rows in self._refits(candidates, positions, labels):
            _reduce(self._tiles, self._weights, refits, along, rows, *kind, room, totals[pairs])
        means = np.zeros(is_possible.shape)
        means[positions, labels] = totals.sum(axis=1) / len(self.targets)
        return means

    def functions(self, candidates: Points, labels: Indices) -> Iterator[tuple[Floats, Floats]]:
        """Yield each refit's outputs, shaped `(functions, targets)`, and its intercepts."""
        by_coordinate = np.ascontiguousarray((self._projected - self._centre).T)
        for _, refits, along, rows in self._refits(candidates, np.arange(len(labels)), labels):
            for refit, row in zip(refits, rows, strict=True):
                outputs = refit[:, :-2] @ by_coordinate
                if isinstance(self._basis, Span):
                    outputs += refit[:, -1:] * along[row, : len(self.targets)]
                yield outputs, refit[:, -2].copy()

    def _refits(
        self, candidates: Points, positions: Indices, labels: Indices
    ) -> Iterator[tuple[slice, Floats, Floats, Indices]]:
        """Refit in blocks, for pairs of an ascending position and a label.

        Yields the block's slice of the pairs; their weights, shaped `(pairs, functions,
        coordinates)`; the targets' coordinates along some candidates' remainders; and each pair's
        row in those.
        """
        (count, width), functions = self._design.shape, len(self._weights)
        # Inverting the shared preconditioner costs about as much as `width / 8` single refits.
        is_batched = 8 * len(labels) >= width and functions * count * width <= _MAX_SHARED_VALUES
        is_batched &= are_blocks_precise(self._evidence.problem, self._C)
        size = padded(1 + _REFIT_BLOCK_VALUES // (functions * width))
        for block in blocks(len(candidates), _CANDIDATE_BLOCK):
            projected = self._basis.project(candidates[block])
            remainders, along = self._remainders(candidates[block], projected)
            points = self._coordinates(projected)
            start, end = positions.searchsorted([block.start, block.stop])
            for first in range(start, end, size):
                pairs = slice(first, min(first + size, end))
                rows = positions[pairs] - block.start
                weights = self._refit(points, remainders, rows, labels[pairs], is_batched)
                yield pairs, weights, along, rows

    def _refit(
        self, points: Floats, remainders: Floats, rows: Indices, labels: Indices, is_batched: bool
    ) -> Floats:
        start = np.column_stack([self._weights, np.zeros(len(self._weights))])
        weights, is_done = np.empty((len(rows), *start.shape)), np.zeros(len(rows), bool)
        if is_batched:
            used = slice(rows[0], rows[-1] + 1)
            given = points[used], remainders[used], self._logits(points[used])
            weights, is_done = self._batch.changes(*given, rows - rows[0], labels, _TOLERANCE)
            weights += start
        for pair in np.flatnonzero(~is_done):
            weights[pair] = self._single(points[rows[pair]], remainders[rows[pair]], labels[pair])
        return weights

    def _coordinates(self, projected: Floats) -> Floats:
        return np.column_stack(
            [np.subtract(projected, self._centre, order="C"), np.ones(len(projected))]
        )

    def _logits(self, points: Floats) -> Floats:
        logits = np.zeros((self._classes, len(points)))
        logits[-len(self._weights) :] = self._weights @ points.T
        return logits

    def _remainders(self, candidates: Points, projected: Floats) -> tuple[Floats, Floats]:
        """The length of each candidate's remainder, and each target's coordinate along it."""
        along = np.zeros((len(candidates), padded(len(self.targets), TILE)))
        if not isinstance(self._basis, Span):
            return np.zeros(len(candidates)), along
        squares = candidates.squared_norms - np.einsum("ij,ij->i", projected, projected)
        lengths = np.sqrt(np.maximum(squares, 0) + self._basis.jitter)
        overlaps = self.targets.dot(candidates).T - projected @ self._projected.T
        along[:, : len(self.targets)] = overlaps / lengths[:, None]
        return lengths, along

    @lazy
    def _tiles(self) -> Floats:
        return to_tiles(np.pad(self._coordinates(self._projected), [(0, 0), (0, 1)]), TILE)

    @lazy
    def _probabilities(self) -> Floats:
        probabilities = self._logits(self._design)
        softmax_by_class(probabilities, np.zeros(self._classes))
        return probabilities

    @lazy
    def _batch(self) -> BatchRefitter:
        return BatchRefitter(self._design, self._logits(self._design), self._probabilities, self._C)

    @lazy
    def _single(self) -> "_SingleRefitter":
        labels = self._evidence.seen_classes.searchsorted(self._evidence.labels)
        return _SingleRefitter(self._design, labels, self._probabilities, self._weights, self._C)


class _SingleRefitter:
    """Refits one at a time with the general solver: slower, but it needs little set-up or memory,
    and converges however ill-conditioned the problem is."""

    def __init__(
        self, design: Floats, labels: Indices, probabilities: Floats, weights: Floats, C: float
    ) -> None:
        # Uncertain examples make up most of the Hessian, which is nearly diagonal along their axes.
        examples, curvatures = design[:, :-1], 1 - (probabilities**2).sum(axis=0)
        centre = np.average(examples, axis=0, weights=curvatures + 1e-9)
        self._axes = np.linalg.eigh((examples - centre).T * curvatures @ (examples - centre))[1]
        # The last row is rewritten for each candidate, and the last column is its remainder.
        rotated, centre = np.pad(examples @ self._axes, (0, 1)), np.append(centre @ self._axes, 0)
        self._solver = Solver(rotated, len(probabilities), C, centre=centre)
        self._labels, self._width = np.append(labels, 0), len(centre)
        self._start = zero_weights(len(probabilities), self._width)
        self._start[:, : self._width - 1] = weights[:, :-1] @ self._axes
        self._start[:, self._width] = weights[:, -1]

    def __call__(self, point: Floats, remainder: float, label: int) -> Floats:
        self._solver.replace_last(np.append(point[:-1] @ self._axes, remainder))
        self._labels[-1], weights, last = label, self._start.copy(), self._width - 1
        self._solver.minimise(self._labels, weights, _TOLERANCE)
        return np.hstack([weights[:, :last] @ self._axes.T, weights[:, [last + 1, last]]])


@compiled_kernel
def _reduce(
    tiles: Floats,
    weights: Floats,
    refits: Floats,
    along: Floats,
    rows: Indices,
    is_log: bool,
    is_change: bool,
    room: Floats,
    totals: Floats,
) -> None:
    """Add each refit's reduction over the targets to the lanes of its row of `totals`."""
    logits, after, before = packed(room[0]), packed(room[1]), packed(room[2])
    classes, outputs, width = len(logits), room[0, len(logits) - len(weights) :], len(logits[0])
    remainders, sums = packed(along), packed(totals)
    for tile in range(len(tiles)):
        # Where a tile is padded, the intercept's coordinate is 0.
        is_target, remainder = packed(tiles[tile, -2]), packed(tiles[tile, -1])
        if is_change:
            multiply_tiled(weights, tiles[tile, :-1], outputs)
            for at in range(width):
                softmax_at(logits, before, at)
        for refit in range(len(refits)):
            for at in range(width):
                remainder[at] = remainders[rows[refit], tile * width + at]
            multiply_tiled(refits[refit], tiles[tile], outputs)
            for at in range(width):
                largest, odds = softmax_at(logits, after, at)
                if is_log:
                    loss = log(odds)
                    for label in range(classes):
                        loss += after[label, at] * (largest - logits[label, at])
                elif is_change:
                    loss = splat(0.0)
                    for label in range(classes):
                        loss += abs(after[label, at] - before[label, at])
                else:
                    loss = 1 - 1 / odds
                sums[refit, 0] += is_target[at] * loss
