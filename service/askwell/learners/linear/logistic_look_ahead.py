"""Exact refits of logistic regression with one more example, each started from the current fit."""

from collections.abc import Iterator

import numpy as np

from askwell.core.learner import Reduction
from askwell.core.points import Points
from askwell.learners.linear.logistic_basis import Basis, Linear, Span
from askwell.learners.linear.logistic_solver import Solver, zero_weights
from askwell.numerics.arrays import Floats, Indices, Mask, blocks
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import log, softmax_at
from askwell.numerics.simd import LANES, packed
from askwell.numerics.small_products import multiply, operand

_TOLERANCE = 1e-4
"""A bound on the logits that is far from tight: mean losses come within about 1e-7."""
_TARGET_BLOCK = 256
_CANDIDATE_BLOCK = 32


class LookAhead:
    """Refits one round's model with each (candidate, label) pair, and evaluates it on the targets.

    A candidate may have a component outside a `Span`. That remainder becomes one more coordinate,
    which is 0 for every example.
    """

    def __init__(
        self,
        basis: Basis,
        coordinates: Floats,
        labels: Indices,
        C: float,
        functions: Linear,
        intercepts: Floats,
        targets: Points,
        before: Floats,
        curvatures: Floats,
    ) -> None:
        self.targets = targets
        self._basis, self._C = basis, C
        self._labels = np.append(labels, 0)
        self._before = before
        # Uncertain examples make up most of the Hessian, which is nearly diagonal along their axes.
        centre = np.average(coordinates, axis=0, weights=curvatures + 1e-9)
        centred = coordinates - centre
        self._axes = np.linalg.eigh(centred.T * curvatures @ centred).eigenvectors
        # The last row is rewritten for each candidate.
        padded = np.pad(coordinates @ self._axes, (0, 1))
        self._solver = Solver(padded, len(before), C, has_blocks=False)
        self._width = padded.shape[1]
        self._start = zero_weights(len(before), self._width)
        self._start[:, : self._width - 1] = basis.weights(functions) @ self._axes
        self._start[:, self._width] = intercepts
        self._projected = basis.project(targets) @ self._axes
        self._target_blocks = [
            (block.start, operand(self._projected[block].T))
            for block in blocks(len(targets), _TARGET_BLOCK)
        ]

    def reductions(self, candidates: Points, is_possible: Mask, reduction: Reduction) -> Floats:
        """The mean `reduction` over the targets, for the pairs that `is_possible` marks.

        Both that mask and the result are shaped `(candidates, seen classes)`.
        """
        totals = np.zeros(is_possible.shape)
        is_log, is_change = reduction is Reduction.LOG, reduction is Reduction.CHANGE
        for position, along in enumerate(self._add_in_turn(candidates)):
            labels = np.flatnonzero(is_possible[position])
            refits, sums = self._refit(labels), np.zeros(len(labels))
            slopes = np.ascontiguousarray(refits[:, :, :-2])
            for first, (block, _) in self._target_blocks:
                _reduce(slopes, block, refits, along, self._before, first, is_log, is_change, sums)
            totals[position, labels] = sums
        return totals / len(self.targets)

    def functions(self, candidates: Points, labels: Indices) -> Iterator[tuple[Floats, Floats]]:
        """Yield each refit's outputs, shaped `(functions, targets)`, and its intercepts."""
        by_coordinate = np.ascontiguousarray(self._projected.T)
        for position, along in enumerate(self._add_in_turn(candidates)):
            (refit,) = self._refit(labels[position : position + 1])
            outputs = refit[:, :-2] @ by_coordinate
            if isinstance(self._basis, Span):
                outputs += refit[:, -2:-1] * along
            yield outputs, refit[:, -1].copy()

    def _add_in_turn(self, candidates: Points) -> Iterator[Floats]:
        """Make each candidate the last example, and yield the targets' last coordinate."""
        for block in blocks(len(candidates), _CANDIDATE_BLOCK):
            some = candidates[block]
            projected = self._basis.project(some) @ self._axes
            remainders, along = self._remainders(some, projected)
            for position, coordinates in enumerate(np.column_stack([projected, remainders])):
                self._solver.replace_last(coordinates[None])
                yield along[position]

    def _remainders(self, candidates: Points, projected: Floats) -> tuple[Floats, Floats]:
        """The length of each candidate's remainder, and each target's coordinate along it."""
        if not isinstance(self._basis, Span):
            return np.zeros(len(candidates)), np.zeros((len(candidates), len(self.targets)))
        squares = candidates.squared_norms - np.einsum("ij,ij->i", projected, projected)
        lengths = np.sqrt(np.maximum(squares, 0) + self._basis.jitter)
        overlaps = self.targets.dot(candidates).T - projected @ self._projected.T
        return lengths, np.ascontiguousarray(overlaps / lengths[:, None])

    def _refit(self, labels: Indices) -> Floats:
        """The weights after each label, with intercepts for coordinates that are not centred."""
        refits = np.repeat(self._start[None], len(labels), axis=0)
        for label, weights in zip(labels.tolist(), refits, strict=True):
            self._labels[-1] = label
            self._solver.minimise(self._labels, weights, _TOLERANCE)
        return np.ascontiguousarray(refits[:, :, : self._width + 1])


@compiled
def _reduce(
    slopes: Floats,
    block: Floats,
    refits: Floats,
    along: Floats,
    before: Floats,
    first: int,
    is_log: bool,
    is_change: bool,
    totals: Floats,
) -> None:
    """Add to each refit's total the reduction over a block of targets that starts at `first`."""
    classes, functions, count = len(before), refits.shape[1], block.shape[1]
    room = -(-count // LANES) * LANES
    logits, after = np.zeros((classes, room)), np.empty((classes, room))
    log_totals, best, outputs = np.empty(room), np.empty(count), np.empty((functions, count))
    along = along[first:]
    for refit in range(len(refits)):
        multiply(slopes[refit], block, None, outputs)
        for function in range(functions):
            slope, intercept = refits[refit, function, -2], refits[refit, function, -1]
            for target in range(count):
                logit = outputs[function, target] + slope * along[target] + intercept
                logits[classes - functions + function, target] = logit
        for at in range(room // LANES):
            largest, odds = softmax_at(packed(logits), packed(after), at)
            packed(log_totals)[at] = largest + log(odds)
        total = 0.0
        best.fill(0.0)
        for label in range(classes):
            if is_log:
                for target in range(count):
                    total += after[label, target] * (log_totals[target] - logits[label, target])
            elif is_change:
                earlier = before[label][first:]
                for target in range(count):
                    total += abs(after[label, target] - earlier[target])
            else:
                for target in range(count):
                    best[target] = max(best[target], after[label, target])
        if not (is_log or is_change):
            for target in range(count):
                total += 1 - best[target]
        totals[refit] += total
