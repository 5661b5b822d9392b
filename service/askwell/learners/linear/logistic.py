"""Logistic regression, warm-started from round to round, with an exact look-ahead."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import HYPERPLANE, KERNEL, LINEAR, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.lazy import lazy
from askwell.core.learner import NEGLIGIBLE, Learner, Model, Reduction
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.uncertainty import likeliest
from askwell.core.view import View
from askwell.learners.exported import LinearForm
from askwell.learners.kernel.kernel_expansion import CachedKernel
from askwell.learners.linear import logistic_basis as bases
from askwell.learners.linear.logistic_look_ahead import LookAhead
from askwell.learners.linear.logistic_solver import Solver, zero_weights
from askwell.learners.linear.logistic_tiles import NO_TILES, TILE, predict_tiles, tiles_of
from askwell.numerics.arrays import Floats, Indices, Labels
from askwell.numerics.compiled import compiled
from askwell.numerics.softmax import softmax_by_class

_PASSES_PER_REFIT = 4
_TOLERANCE = 1e-6


class Logistic(Learner):
    """Logistic regression with a ridge penalty, solved to convergence (Cox, 1958).

    It is scikit-learn's `LogisticRegression`: multinomial beyond two classes, with no penalty on
    the intercept. Classes without a label yet have probability 0. A round starts from the last
    one's weights, and costs about labels × classes × the smaller of labels and columns. The
    look-ahead is exact: it solves every refit, starting from the current weights.
    """

    name: Literal["logistic"] = "logistic"
    provides = frozenset({PROBABILITIES, HYPERPLANE, LINEAR, KERNEL})
    view = View.PENALIZED
    warm_starts = True

    C: float = Field(default=1.0, ge=1e-8, le=1e8)
    """The weight of the labels against the penalty; smaller values give a smoother model."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        earlier = previous if isinstance(previous, LogisticModel) else None
        return LogisticModel(self, evidence, earlier)

    def memory_bytes(self, shape: ProblemSize) -> float:
        basis, labels = bases.fastest_basis(shape, shape.labelled), shape.labelled
        width = min(shape.dimensions, labels)
        if basis is bases.UsedColumns and width > bases.MAX_SPAN_LABELS:
            # Earlier rounds, with fewer labels, may have been solved in their span.
            shape = replace(shape, labelled=bases.MAX_SPAN_LABELS)
            solving = 64 * max(labels * shape.row_values, bases.MAX_SPAN_LABELS**2)
        else:
            solving = 64 * labels * width
        has_kernel = shape.dimensions > bases.FEW_COLUMNS
        kernel = CachedKernel.memory_bytes(replace(shape, labelled=min(shape.labelled, width)))
        return super().memory_bytes(shape) + solving + kernel * has_kernel


class LogisticModel(Model):
    """A fitted logistic regression: the softmax of `x @ coefficients + intercepts`."""

    learner: Logistic

    def __init__(
        self, learner: Logistic, evidence: Evidence, previous: "LogisticModel | None"
    ) -> None:
        super().__init__(learner, evidence)
        seen, labels = evidence.seen_classes, evidence.labels
        if len(seen) < evidence.class_count:
            labels = seen.searchsorted(labels)
        has_same_classes = previous and previous.evidence.seen_classes.tobytes() == seen.tobytes()
        self._basis: bases.Basis
        self._weights: Floats
        if previous and has_same_classes and (solver := previous._solver_for(evidence)):
            self._basis, self._weights = previous._basis, previous._weights.copy()
            solver.add(self._basis.project(evidence.examples_from(solver.count)))
        else:
            self._basis = bases.basis_for(
                evidence, learner.C, previous._basis if previous else None
            )
            has_blocks = isinstance(self._basis, bases.AllColumns)
            solver = Solver(self._basis.coordinates, len(seen), learner.C, has_blocks)
            self._weights = zero_weights(len(seen), self._width)
            if previous and has_same_classes:
                self._weights[:, : self._width] = self._basis.weights(previous._functions)
                self._weights[:, self._width] = previous._offsets
        costs = None if evidence.problem.wanted is None else evidence.weights
        solver.minimise(labels, self._weights, _TOLERANCE, costs)
        self._solver = solver if self._basis.max_examples else None
        self._look_ahead: LookAhead | None = None
        self.predicts_whole = type(self._basis) is bases.AllColumns

    def _solver_for(self, evidence: Evidence) -> Solver | None:
        """Hand the solver on, if `evidence` only adds examples that suit the basis."""
        solver, self._solver = self._solver, None
        is_kept = len(evidence.labels) <= self._basis.max_examples
        return solver if is_kept and evidence.extends(self.evidence) else None

    @property
    def _width(self) -> int:
        return int(self._basis.coordinates.shape[1])

    @lazy
    def _functions(self) -> bases.Linear:
        return self._basis.functions(self._weights[:, : self._width])

    @lazy
    def _offsets(self) -> Floats:
        return self._weights[:, self._width].copy()

    @lazy
    def coefficients(self) -> Floats:
        """Shaped `(dimensions, classes)`; 0 for an unseen class."""
        return self._by_class(self._functions.coefficients, 0.0)

    @lazy
    def intercepts(self) -> Floats:
        """Shaped `(classes,)`; `-inf` for an unseen class."""
        return self._by_class(self._offsets, -np.inf)

    def export(self) -> LinearForm:
        return LinearForm(self.coefficients, self.intercepts, "softmax")

    def _by_class(self, values: Floats, unseen: float) -> Floats:
        """Spread a last axis of functions over the classes. A binary model's one is split
        evenly."""
        spread = np.full((*values.shape[:-1], self.evidence.class_count), unseen)
        is_binary = values.shape[-1] == 1
        spread[..., self.evidence.seen_classes] = values * [-0.5, 0.5] if is_binary else values
        return spread

    def _logits(self, points: Points) -> Floats:
        return self._by_class((self._functions(points) + self._offsets[:, None]).T, -np.inf)

    def predict_proba(self, points: Points) -> Floats:
        whole = points.whole
        is_most = self.predicts_whole and 2 * len(points.rows) > len(whole.rows)
        if not is_most or (tiles := tiles_of(whole)) is NO_TILES:
            return self._probabilities(self._functions(points), self._offsets)
        classes = self.evidence.class_count
        room, by_class = np.zeros((2, classes + 1, TILE)), np.empty((classes, len(whole.rows)))
        predict_tiles(self._weights, tiles, self.evidence.seen_classes, room, by_class)
        return (by_class if points is whole else by_class.take(points.rows, axis=1)).T

    def _probabilities(self, outputs: Floats, offsets: Floats) -> Floats:
        """From the functions' `outputs`, which it may overwrite."""
        seen, classes = self.evidence.seen_classes, self.evidence.class_count
        if len(outputs) < classes:
            by_class, intercepts = np.zeros((classes, outputs.shape[1])), np.full(classes, -np.inf)
            intercepts[seen[0]], fitted = 0.0, seen[-len(outputs) :]
            by_class[fitted], intercepts[fitted] = outputs, offsets
            outputs, offsets = by_class, intercepts
        softmax_by_class(outputs, offsets)
        return outputs.T

    def decision_values(self, points: Points) -> Floats:
        """The log odds of each class."""
        logits = self._logits(points)
        nothing = np.full((len(logits), 1), -np.inf)
        earlier = np.logaddexp.accumulate(np.hstack([nothing, logits[:, :-1]]), axis=1)
        later = np.logaddexp.accumulate(np.hstack([nothing, logits[:, :0:-1]]), axis=1)
        odds: Floats = logits - np.logaddexp(earlier, later[:, ::-1])
        return odds

    def hyperplane_distances(self, points: Points) -> Floats:
        """The distance to the nearest point at which another class is predicted."""
        normals = Points(self._by_class(self._basis.weights(self._functions).T, 0.0).T)
        lengths = np.sqrt(np.maximum(normals.squared_distances(normals), 1e-30))
        return _nearest_boundaries(self._logits(points), 1 / lengths)

    def kernel(self, left: Points, right: Points) -> Floats:
        return left.dot(right)

    def look_ahead(self, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
        if (look_ahead := self._look_ahead_for(targets)) is None:
            return super().look_ahead(candidates, targets, reduction)
        seen, probabilities = self.evidence.seen_classes, self.predict_proba(candidates)
        losses = np.zeros_like(probabilities)
        losses[:, seen] = look_ahead.reductions(
            candidates, probabilities[:, seen] > NEGLIGIBLE, reduction
        )
        return losses

    def look_ahead_values(self, targets: int) -> float:
        # Each hypothetical label is a warm refit: a few passes over the examples' coordinates.
        labelled, dimensions = len(self.evidence), self.evidence.examples.dimensions
        refit = _PASSES_PER_REFIT * labelled * min(labelled, dimensions)
        return (targets + refit) * self.evidence.class_count**2

    def predict_after(self, candidates: Points, labels: Indices, targets: Points) -> Labels:
        look_ahead, seen = self._look_ahead_for(targets), self.evidence.seen_classes
        if look_ahead is None:
            return super().predict_after(candidates, labels, targets)
        is_quick = self.evidence.label_counts[labels] > 0
        quick, slow = np.flatnonzero(is_quick), np.flatnonzero(~is_quick)
        predicted = np.empty((len(labels), len(targets)), np.int64)
        functions = look_ahead.functions(candidates[quick], seen.searchsorted(labels[quick]))
        for position, (outputs, offsets) in zip(quick, functions, strict=True):
            _argmax_class(outputs, offsets, seen, predicted[position])
        if len(slow):
            predicted[slow] = super().predict_after(candidates[slow], labels[slow], targets)
        return predicted

    def predict_proba_after(self, candidates: Points, labels: Indices, targets: Points) -> Floats:
        return np.array(list(self._after(candidates, labels, targets)))

    def _after(self, candidates: Points, labels: Indices, targets: Points) -> Iterator[Floats]:
        look_ahead, seen = self._look_ahead_for(targets), self.evidence.seen_classes
        is_quick = np.isin(labels, seen) & (look_ahead is not None)
        quick, slow = np.flatnonzero(is_quick), np.flatnonzero(~is_quick)
        refits = self._refits(candidates[slow], labels[slow])
        if look_ahead is not None:
            functions = look_ahead.functions(candidates[quick], seen.searchsorted(labels[quick]))
        for has_short_cut in is_quick:
            if has_short_cut:
                yield self._probabilities(*next(functions))
            else:
                yield next(refits).predict_proba(targets)

    def _look_ahead_for(self, targets: Points) -> LookAhead | None:
        """The look-ahead to `targets`, kept for the next block; None if no dense basis suits."""
        if self.evidence.problem.wanted is not None:  # A supposed label may change every weight.
            return None
        if self._look_ahead is None or self._look_ahead.targets is not targets:
            evidence, C = self.evidence, self.learner.C
            basis = bases.dense_basis_for(evidence, C, self._basis)
            if basis is None:
                return None
            self._look_ahead = LookAhead(
                evidence, basis, C, self._functions, self._offsets, targets
            )
        return self._look_ahead


@compiled
def _nearest_boundaries(logits: Floats, inverse_lengths: Floats) -> Floats:
    winners, nearest = likeliest(logits), np.empty(len(logits))
    for row, best in enumerate(winners):
        least = np.inf
        for label in range(logits.shape[1]):
            distance = (logits[row, best] - logits[row, label]) * inverse_lengths[best, label]
            least = least if label == best else min(least, distance)
        nearest[row] = least
    return nearest


@compiled
def _argmax_class(outputs: Floats, offsets: Floats, seen: Indices, predicted: Indices) -> None:
    """Fill in each point's class of largest logit. In a binary model, the first class's is 0."""
    first = len(seen) - len(outputs)
    best = np.full(len(predicted), 0.0 if first else -np.inf)
    predicted[:] = seen[0]
    for function in range(len(outputs)):
        output, offset, label = outputs[function], offsets[function], seen[first + function]
        for point in range(len(predicted)):
            logit = output[point] + offset
            predicted[point] = label if logit > best[point] else predicted[point]
            best[point] = max(best[point], logit)
