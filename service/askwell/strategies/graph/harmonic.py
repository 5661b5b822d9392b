"""Strategies that work on a graph of the rows, whichever learner the arm has."""

from typing import ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, POOL
from askwell.core.growth import Growth
from askwell.core.learner import Reduction
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.sharing import count_blocks
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.core.validation_context import ValidationContext
from askwell.geometry.graph import GRAPH, Graph, OnGraph
from askwell.geometry.harmonic_field import DenseGreen, HarmonicField
from askwell.learners.kernel.harmonic import HarmonicModel
from askwell.numerics.arrays import Floats, Indices, Mask, blocks
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import exp

MAX_FIELD_ROWS = 8000
_BLOCK_VALUES = 2**17
_MAX_EXPONENT = 300.0
"""Bounds a sigmoid's argument, so that a row's marginals never all round to 0."""


class GraphStrategy(OnGraph, Strategy):
    """Base class of strategies that use a graph of the training rows."""

    needs = frozenset({POOL, CLASSES})

    def graph_in(self, state: State) -> Graph:
        """The strategy's own graph or, if it sets none, the learner's."""
        inherits = GRAPH in state.learner.provides and not (self.neighbours or self.edges)
        owner = cast(OnGraph, state.learner) if inherits else self
        # Looking a graph up hashes all its edges, so it is done once.
        return state.remember(("graph", id(owner)), lambda: owner.graph(state.problem))

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 100 * self.edge_count(shape)


class FieldStrategy(GraphStrategy):
    """Base class of look-aheads on the harmonic function, which keep a dense inverse Laplacian."""

    is_signed: ClassVar[bool] = False

    def field(self, state: State) -> HarmonicField:
        """The harmonic function for the labels so far, updated from the last round's."""
        graph, evidence = self.graph_in(state), state.evidence
        latest: list[HarmonicField] = state.remember(("field", graph, self.is_signed), list)
        if not latest or not evidence.extends(latest[0].evidence):
            latest[:] = [HarmonicField.dense(graph, evidence, self.is_signed)]
        elif latest[0].evidence is not evidence:
            latest[0] = latest[0].updated(evidence)
        return latest[0]

    def incompatibility(self, context: ValidationContext) -> str | None:
        if (rows := context.shape.rows) > MAX_FIELD_ROWS:
            return (
                f"{self.name} keeps a matrix of every pair of training rows, so it takes at most "
                f"{MAX_FIELD_ROWS:,} and there are {rows:,}; use fewer rows, s2, or eer with the "
                "harmonic learner"
            )
        return super().incompatibility(context)

    def block_count(self, state: State, candidates: int) -> int:
        return count_blocks(candidates, state.shape.rows * state.shape.classes)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return super().memory_bytes(shape) + 24.0 * shape.rows**2


class HarmonicExpectedError(FieldStrategy):
    """Prefer the row expected to leave least error on a graph (Zhu, Lafferty and Ghahramani, 2003).

    The score is the fall in the number of errors that the harmonic function expects. A round costs
    rows² × classes, and memory grows with rows², so it takes at most 8,000 training rows.
    """

    name: Literal["harmonic_eer"] = "harmonic_eer"
    growth = Growth(setup=3, round=2)

    def score(self, state: State, candidates: Points) -> Floats:
        model, rows = HarmonicModel(state.learner, self.field(state)), state.problem.points
        errors_now = (1 - model.field.values.max(axis=0)).sum()
        errors_after = len(rows) * model.look_ahead(candidates, rows, Reduction.ZERO_ONE)
        scores: Floats = errors_now - (model.predict_proba(candidates) * errors_after).sum(axis=1)
        return scores


class TwoStepApproximation(FieldStrategy):
    """Prefer the row expected to leave least error in a Markov random field (Jun and Nowak, 2016).

    Unlike the harmonic function's, its marginals grow less sure far from any label, so it explores
    as well. The score is the expected number of errors left, negated. A round costs rows² ×
    classes, and memory grows with rows², so it takes at most 8,000 training rows.
    """

    name: Literal["tsa"] = "tsa"
    growth = Growth(setup=3, round=2)
    is_signed = True

    beta: float = Field(1.0, gt=0, le=1e6)
    """How strongly joined rows tend to share a label."""

    def score(self, state: State, candidates: Points) -> Floats:
        field, probabilities = self.field(state), self.marginals(state, candidates.rows)
        assert isinstance(field.green, DenseGreen)
        is_unlabelled, variances = field.green.is_unlabelled, field.green.diagonal
        errors = np.empty_like(probabilities)
        for block in blocks(len(candidates), max(1, _BLOCK_VALUES // len(is_unlabelled))):
            rows = candidates.rows[block]
            columns = field.green.columns(rows)
            errors[block] = _errors_after(
                field.values, variances, is_unlabelled, rows, columns, self.beta
            )
        scores: Floats = -(probabilities * errors).sum(axis=1)
        return scores

    def marginals(self, state: State, rows: Indices) -> Floats:
        """Class probabilities of unlabelled rows: each class against the rest, normalized."""
        field = self.field(state)
        assert isinstance(field.green, DenseGreen)
        logits = 2 * self.beta * field.values[:, rows] / field.green.diagonal[rows]
        weights = 1 / (1 + np.exp(np.minimum(-logits, _MAX_EXPONENT)))
        marginals: Floats = np.ascontiguousarray((weights / weights.sum(axis=0)).T)
        return marginals


class ShortestShortestPath(GraphStrategy):
    """Bisect the shortest path between two different labels: S2 (Dasarathy, Nowak and Zhu, 2015).

    Weights are ignored. The score is the path's length, negated; a batch takes the middles of the
    next shortest paths, and with no such path rows are drawn at random. A round is one search over
    the edges. Finding neighbours measures every pair of rows, once a repeat.
    """

    name: Literal["s2"] = "s2"
    growth = Growth(setup=2)

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        graph, evidence = self.graph_in(state), state.evidence

        def search() -> Floats:
            labels = np.full(len(state.problem.points), -1)
            labels[evidence.rows] = evidence.labels
            starts, ends = graph.weights.indptr, graph.weights.indices
            return -_path_lengths_at_midpoints(
                starts.astype(np.int64), ends.astype(np.int64), labels
            )

        return candidates.pick_from(state.this_round(("s2", graph), search))


@compiled
def _path_lengths_at_midpoints(starts: Indices, ends: Indices, labels: Indices) -> Floats:
    """For each row, the shortest path between different labels of which it is the middle.

    The search spreads from all labelled rows at once, and a middle is where two labels meet.
    """
    source, depth = np.full(len(labels), -1), np.zeros(len(labels), np.int64)
    queue, queued = np.empty(len(labels), np.int64), 0
    for row in range(len(labels)):
        if labels[row] >= 0:
            source[row] = queue[queued] = row
            queued += 1
    lengths, visited = np.full(len(labels), np.inf), 0
    while visited < queued:
        row = queue[visited]
        visited += 1
        for edge in range(starts[row], starts[row + 1]):
            other = ends[edge]
            if source[other] < 0:
                source[other], depth[other] = source[row], depth[row] + 1
                queue[queued] = other
                queued += 1
            elif depth[row] > 0 and labels[source[other]] != labels[source[row]]:
                is_level = depth[row] == depth[other]
                if depth[row] > depth[other] or (is_level and source[row] < source[other]):
                    lengths[row] = min(lengths[row], depth[row] + depth[other] + 1.0)
    return lengths


@compiled
def _errors_after(
    values: Floats,
    variances: Floats,
    is_unlabelled: Mask,
    rows: Indices,
    columns: Floats,
    beta: float,
) -> Floats:
    """The errors that TSA's marginals would expect once each of `rows` had each label."""
    classes, count = values.shape
    errors, against = np.empty((len(rows), classes)), np.empty((classes, count))
    influence, slope, stays_unlabelled = np.empty(count), np.empty(count), np.empty(count)
    total, best = np.empty(count), np.empty(count)
    for at in range(len(rows)):
        own, column = rows[at], columns[at]
        for row in range(count):
            influence[row] = column[row] / variances[own]
            variance = variances[row] - influence[row] * column[row]
            stays_unlabelled[row] = 1.0 if is_unlabelled[row] and row != own else 0.0
            slope[row] = -2 * beta / variance if stays_unlabelled[row] > 0 else 0.0
            total[row] = best[row] = 0.0
        for label in range(classes):
            line, change, weights = values[label], -1 - values[label, own], against[label]
            for row in range(count):
                power = slope[row] * (line[row] + influence[row] * change)
                weight = 1 / (1 + exp(power if power < _MAX_EXPONENT else _MAX_EXPONENT))
                weights[row] = weight
                total[row] += weight
                best[row] = weight if weight > best[row] else best[row]
        for label in range(classes):
            line, change, weights = values[label], 1 - values[label, own], against[label]
            error = 0.0
            for row in range(count):
                power = slope[row] * (line[row] + influence[row] * change)
                weight = 1 / (1 + exp(power if power < _MAX_EXPONENT else _MAX_EXPONENT))
                largest = weight if weight > best[row] else best[row]
                error += stays_unlabelled[row] * (
                    1 - largest / (total[row] - weights[row] + weight)
                )
            errors[at, label] = error
    return errors
