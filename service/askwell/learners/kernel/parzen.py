"""Parzen windows."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import KERNEL, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.growth import Growth
from askwell.core.learner import Learner, Model, Reduction, View
from askwell.core.points import Points
from askwell.core.problem import Memo
from askwell.core.problem_size import ProblemSize
from askwell.learners.distinct_rows import without_repeats
from askwell.learners.exported import KernelForm
from askwell.learners.incremental_stats import RunningStats, RunningStatsCache
from askwell.learners.kernel.kernel_cache import kernel_rows
from askwell.learners.kernel.parzen_look_ahead import Means, TargetMasses
from askwell.learners.kernel.rbf import (
    MAX_GRAM_ROWS,
    LazyGram,
    add_gaussian,
    default_gamma,
    gaussian,
    row_blocks,
    tiles_of,
)
from askwell.numerics.arrays import Floats, Indices, Labels
from askwell.numerics.compiled import compiled


class Parzen(Learner):
    """Each labelled row votes for its class, with a weight that fades with distance (Parzen, 1962).

    A new label costs one distance to every row. The look-ahead is exact, and costs
    `targets × classes` a candidate. The default `gamma` comes from a sample of 256 rows.
    """

    name: Literal["parzen"] = "parzen"
    growth = Growth(fit=2)
    provides = frozenset({PROBABILITIES, KERNEL})
    view = View.KERNEL

    gamma: Annotated[float, Field(gt=0, le=1e12)] | None = None
    """The kernel is `exp(-gamma·distance²)`. By default it is set from the pool's distances."""
    prior: Annotated[float, Field(ge=1e-100, le=1e12)] = 0.001
    """The weight that every class starts with."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "ParzenModel":
        return ParzenModel(self, evidence, previous)

    def memory_bytes(self, shape: ProblemSize) -> float:
        gram = 8.0 * shape.rows**2 if shape.rows <= MAX_GRAM_ROWS else 0.0
        each_row = 24 * shape.row_values + 48 * shape.outputs
        return gram + shape.rows * each_row + 24.0 * shape.dimensions


class _ClassMasses(RunningStats):
    """Each class's summed kernel values, shaped `(classes, points)`, added in label order."""

    def __init__(self, gamma: float, prior: float, classes: int, points: Points) -> None:
        self._gamma, self._prior = gamma, prior
        self.masses = np.empty((classes, len(points)))
        self._tiles = None if points.is_sparse else tiles_of(points)

    def add(self, evidence: Evidence, known: int, points: Points) -> None:
        if not known:
            self.masses[:] = self._prior
        if len(evidence.labels) == len(evidence.rows) == known + 1 and self._tiles is not None:
            # As in most rounds, which are too short to pay for the general way.
            row = evidence.problem.points.matrix.take(evidence.rows[known:], axis=0)
            add_gaussian(row, self._tiles, self._gamma, self.masses[evidence.labels[known]])
            return
        for examples, votes, slots in kernel_rows(evidence, known, points, self._gamma):
            _add_votes(votes, slots, evidence.labels[examples], self.masses)


class ParzenModel(Model):
    """A Parzen window classifier: class probabilities are the normalized class masses."""

    learner: Parzen
    predicts_whole = True

    def __init__(self, learner: Parzen, evidence: Evidence, previous: Model | None) -> None:
        super().__init__(learner, evidence)
        problem, classes = evidence.problem, evidence.class_count
        self.gamma = learner.gamma or problem.shared("parzen gamma", lambda: default_gamma(problem))
        self._target_masses = Memo()
        self._stats: RunningStatsCache[_ClassMasses]
        self._grams: Memo
        if isinstance(previous, ParzenModel):
            self._stats, self._grams = previous._stats.for_next_round(), previous._grams
        else:
            given = self.gamma, learner.prior, classes
            self._stats, self._grams = (
                RunningStatsCache(lambda points: _ClassMasses(*given, points)),
                Memo(),
            )

    def kernel(self, left: Points, right: Points) -> Floats:
        if len(left) > len(right):
            return np.ascontiguousarray(gaussian(right, left, self.gamma).T)
        return gaussian(left, right, self.gamma)

    def predict_proba(self, points: Points) -> Floats:
        masses = self._masses(points)
        probabilities = np.empty(masses.shape)
        _normalize(masses, probabilities)
        return probabilities.T

    def export(self) -> KernelForm:
        evidence, priors = self.evidence, np.full(self.evidence.class_count, self.learner.prior)
        votes = np.eye(evidence.class_count)[evidence.labels]
        return KernelForm(evidence.examples.matrix, self.gamma, votes, priors, "normalize")

    def _masses(self, points: Points) -> Floats:
        """Shaped `(classes, points)`, and valid only until a later model is asked."""
        stats, columns = self._stats.at(points, self.evidence)
        return stats.masses if points is points.whole else stats.masses.take(columns, axis=1)

    def look_ahead(self, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
        target_masses = self._target_masses(
            (targets, reduction), lambda: TargetMasses.of(self._masses(targets), reduction)
        )
        means, whole = Means(target_masses, reduction, len(candidates)), targets.whole
        # The Gram matrix repays its memory only from a second round on.
        is_repeated = self._grams("first asked", lambda: len(self.evidence)) != len(self.evidence)
        if is_repeated and candidates.whole is whole and len(whole) <= MAX_GRAM_ROWS:
            gram = self._grams(whole, lambda: LazyGram(whole, self.gamma))
            means.add_gram(gram.with_rows(candidates.rows), candidates.rows, targets.rows)
        elif candidates is targets and not targets.is_sparse:
            means.add_among(targets, self.gamma)
        else:
            for block in row_blocks(len(candidates), len(targets)):
                means.add(gaussian(candidates[block], targets, self.gamma), block)
        return means.values

    def predict_proba_after(self, candidates: Points, labels: Indices, targets: Points) -> Floats:
        masses, votes = self._masses(targets), self._votes(candidates, targets)
        inverses = 1 / (masses.sum(axis=0) + votes)
        # Targets lie innermost, which gives NumPy long loops.
        after: Floats = masses * inverses[:, None]
        after[np.arange(len(labels)), labels] = (masses[labels] + votes) * inverses
        return after.transpose(0, 2, 1)

    def predict_after(self, candidates: Points, labels: Indices, targets: Points) -> Labels:
        masses, answered = self._masses(targets), labels[:, None]
        grown = masses[labels] + self._votes(candidates, targets)
        winners, largest = masses.argmax(axis=0), masses.max(axis=0)
        return np.where(
            np.where(answered < winners, grown >= largest, grown > largest), answered, winners
        )

    def _votes(self, candidates: Points, targets: Points) -> Floats:
        distinct, positions = without_repeats(candidates)
        return gaussian(distinct, targets, self.gamma).take(positions, axis=0)


@compiled
def _add_votes(votes: Floats, slots: Indices, labels: Indices, masses: Floats) -> None:
    for example in range(len(labels)):
        given, class_masses = votes[slots[example]], masses[labels[example]]
        for at in range(len(class_masses)):
            class_masses[at] += given[at]


@compiled
def _normalize(masses: Floats, probabilities: Floats) -> None:
    scales = np.zeros(masses.shape[1])
    for label in range(len(masses)):
        for point in range(len(scales)):
            scales[point] += masses[label, point]
    for point in range(len(scales)):
        scales[point] = 1 / scales[point]
    for label in range(len(masses)):
        for point in range(len(scales)):
            probabilities[label, point] = masses[label, point] * scales[point]
