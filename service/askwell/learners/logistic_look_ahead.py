"""Exact refits of logistic regression with one more example, each started from the current fit."""

import numpy as np

from askwell.core.arrays import Floats, Indices, blocks
from askwell.core.compiled import compiled
from askwell.core.learner import Reduction
from askwell.core.points import Points
from askwell.learners.logistic_basis import Linear, PrincipalAxes, Span
from askwell.learners.logistic_solver import Design, softmax

_TOLERANCE = 1e-4
"""A bound on the logits that is far from tight: mean losses come within about 1e-7."""
_BLOCK_VALUES = 2**15
_CANDIDATE_BLOCK = 32


class LookAhead:
    """What all the candidates of one round share.

    A candidate may reach outside a `Span`. Its remainder is then one more coordinate, which is 0
    for every example.
    """

    def __init__(
        self,
        basis: PrincipalAxes | Span,
        labels: Indices,
        C: float,
        functions: Linear,
        intercepts: Floats,
        targets: Points,
        before: Floats,
    ) -> None:
        self.targets = targets
        self._basis, self._C = basis, C
        self._labels = np.append(labels, 0)
        self._before = before
        examples = Design.of(np.pad(basis.coordinates, [(0, 0), (0, 1)]))
        # The last row is rewritten for each candidate.
        self._design = examples._replace(values=np.vstack([examples.values, examples.values[0]]))
        self._centre = examples.centre[:-1]
        weights = basis.weights(functions)
        self._start = np.column_stack(
            [weights, np.zeros(len(weights)), intercepts + weights @ self._centre]
        )
        self._projected = basis.project(targets)

    def __call__(self, candidates: Points, reduction: Reduction) -> Floats:
        """Shaped `(candidates, seen classes)`."""
        foreseen = np.empty((len(candidates), len(self._before)))
        for block in blocks(len(candidates), _CANDIDATE_BLOCK):
            some = candidates[block]
            projected = self._basis.project(some)
            remainders, along = self._remainders(some, projected)
            for offset, position in enumerate(range(block.start, block.stop)):
                refits = self._refit(projected[offset], remainders[offset])
                foreseen[position] = self._measure(refits, along[offset], reduction)
        return foreseen

    def _remainders(self, candidates: Points, projected: Floats) -> tuple[Floats, Floats]:
        """The length of each candidate's remainder, and each target's coordinate along it."""
        if not isinstance(self._basis, Span):
            return np.zeros(len(candidates)), np.zeros((len(candidates), len(self.targets)))
        squares = candidates.squared_norms - np.einsum("ij,ij->i", projected, projected)
        lengths = np.sqrt(np.maximum(squares, 0) + self._basis.jitter)
        overlaps = self.targets.dot(candidates).T - projected @ self._projected.T
        return lengths, np.ascontiguousarray(overlaps / lengths[:, None])

    def _refit(self, projected: Floats, remainder: float) -> Floats:
        """The weights after each label, with intercepts for coordinates that are not centred."""
        self._design.values[-1, :-2] = projected - self._centre
        self._design.values[-1, -2] = remainder
        refits = np.repeat(self._start[None], len(self._before), axis=0)
        for label, weights in enumerate(refits):
            self._labels[-1] = label
            self._design.minimise(self._labels, self._C, weights, _TOLERANCE)
        refits[:, :, -1] -= refits[:, :, :-2] @ self._centre
        return refits

    def _measure(self, refits: Floats, along: Floats, reduction: Reduction) -> Floats:
        stacked = refits.reshape(-1, refits.shape[2])[:, :-2]
        totals = np.zeros(len(refits))
        is_log, is_change = reduction is Reduction.LOG, reduction is Reduction.CHANGE
        for block in blocks(len(along), max(128, _BLOCK_VALUES // len(stacked))):
            outputs = stacked @ self._projected[block].T
            _reduce(outputs, refits, along, self._before, block.start, is_log, is_change, totals)
        return totals / len(along)


@compiled
def _reduce(
    outputs: Floats,
    refits: Floats,
    along: Floats,
    before: Floats,
    first: int,
    is_log: bool,
    is_change: bool,
    totals: Floats,
) -> None:
    """Add to each refit's total the reduction over the targets from `first` on."""
    classes, functions, count = len(before), refits.shape[1], outputs.shape[1]
    logits, after = np.zeros((classes, count)), np.empty((classes, count))
    log_totals, best = np.empty(count), np.empty(count)
    along = along[first:]
    for refit in range(len(refits)):
        for function in range(functions):
            slope, intercept = refits[refit, function, -2], refits[refit, function, -1]
            source, logit = (
                outputs[refit * functions + function],
                logits[classes - functions + function],
            )
            for target in range(count):
                logit[target] = source[target] + slope * along[target] + intercept
        softmax(logits, after, log_totals)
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
