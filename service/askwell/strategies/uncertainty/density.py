"""Density-weighted strategies: information density and McPAL."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from askwell.core.capabilities import CLASSES, POOL
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, View
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.core.state import State
from askwell.core.strategy import AnyStrategy, SampleSize, Strategy, sample_size, vectorized
from askwell.geometry.space import space_of
from askwell.learners.kernel.gaussian_process import Gamma
from askwell.learners.kernel.posterior import spread
from askwell.numerics.arrays import Floats, Indices, Mask
from askwell.numerics.compiled import compiled
from askwell.strategies.uncertainty.sampling import Entropy


def _reference_rows(problem: Problem, size: SampleSize) -> Indices:
    """The rows on which density is measured, drawn once for the repeat."""
    count = len(problem.points)
    generator = problem.randomness.generator("density")
    return np.sort(generator.choice(count, sample_size(size, count), replace=False))


def _summed(problem: Problem, rows: Indices, similarities: Callable[[Indices], Floats]) -> Floats:
    """For every row, the sum of its similarities to `rows`, clipped at 0."""
    totals = np.zeros(len(problem.points))
    for block in space_of(problem).blocks(len(rows)):
        _add_clipped(similarities(rows[block]), 1.0, totals)
    return totals


@compiled
def _add_clipped(similarities: Floats, sign: float, totals: Floats) -> None:
    for at in range(len(similarities)):
        line = similarities[at]
        for row in range(len(totals)):
            totals[row] += sign * line[row] if line[row] > 0 else 0.0


class InformationDensity(Strategy):
    """Weigh a base score by the row's mean similarity to the pool (Settles and Craven, 2008).

    Similarity is the cosine, clipped at 0. It is summed once a repeat, at a cost of
    rows × `sample`, and each new label then costs one pass over the rows.
    """

    name: Literal["information_density"] = "information_density"
    needs = frozenset({POOL})

    base: AnyStrategy = Entropy()
    """The strategy whose scores are weighed. A negative score is divided by the weight."""
    beta: float = Field(1.0, ge=0, le=4)
    """The power to which density is raised; 0 leaves the base as it is."""
    sample: SampleSize = 2048
    """How many rows, drawn once, stand for the pool."""

    @field_validator("base")
    @classmethod
    def _scores_rows(cls, base: Strategy) -> Strategy:
        if not base.scores_rows:
            raise ValueError(f"{base.name} does not rank rows by a score; use one such as entropy")
        return base

    def offer(self, state: State, count: int) -> Points:
        return self.base.offer(state, count)

    def adapt(self, learner: Learner) -> Learner:
        return self.base.adapt(learner)

    def block_count(self, state: State, candidates: int) -> int:
        return self.base.block_count(state, candidates)

    def score(self, state: State, candidates: Points) -> Floats:
        problem = state.problem.seen_as(View.KERNEL)
        cosines = state.remember(
            ("pool cosines", self.sample), lambda: _PoolCosines(problem, self.sample)
        )
        weights = cosines.means(state.evidence.rows)[candidates.rows]
        if self.beta != 1:
            weights **= self.beta
        scores = state.score_block(self.base, candidates)
        if scores.min(initial=0) >= 0:
            return scores * weights
        return np.where(scores < 0, scores / np.maximum(weights, 1e-12), scores * weights)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return self.base.memory_bytes(shape) + shape.rows * (200 + 16 * shape.row_values)


class _PoolCosines:
    """Each row's summed similarity to the reference rows that are still unlabelled."""

    def __init__(self, problem: Problem, sample: SampleSize) -> None:
        self._space = space_of(problem)
        reference = _reference_rows(problem, sample)
        self._is_counted: Mask = np.zeros(len(problem.points), bool)
        self._is_counted[reference] = True
        self._count, self._labels_seen = len(reference), 0
        self._totals = problem.shared(
            ("summed cosines", sample), lambda: _summed(problem, reference, self._to_others)
        ).copy()
        self._means: Floats | None = None

    def _to_others(self, rows: Indices) -> Floats:
        cosines = self._space.cosines(self._space.points[rows])
        cosines[np.arange(len(rows)), rows] = 0
        return cosines

    def means(self, labelled: Indices) -> Floats:
        """Every row's mean similarity to the others."""
        # One at a time, so that a replay has the same rounding errors.
        for row in labelled[self._labels_seen :]:
            if self._is_counted[row]:
                self._is_counted[row], self._count = False, self._count - 1
                _add_clipped(self._to_others(np.array([row])), -1.0, self._totals)
                self._means = None
        self._labels_seen = len(labelled)
        if self._means is None:
            self._means = _means(self._totals, self._is_counted, self._count)
        return self._means


@compiled
def _means(totals: Floats, is_counted: Mask, count: int) -> Floats:
    means = np.empty(len(totals))
    for row in range(len(totals)):
        others, total = count - is_counted[row], totals[row]
        means[row] = (total if total > 0 else 0.0) / others if others > 0 else 1.0
    return means


class McPal(Strategy):
    """Prefer the row whose label should most raise accuracy around it (Kottke and others, 2016).

    Kernel-weighted counts of the nearby labels give a Dirichlet posterior at each row. The gain
    from one more label is multiplied by the row's mean kernel value against the training rows. It
    uses no learner. Density costs rows × `sample` once a repeat, and each label one pass over the
    rows.
    """

    name: Literal["mcpal"] = "mcpal"
    needs = frozenset({POOL, CLASSES})
    uses_model = False

    gamma: Gamma | None = None
    """The kernel is `exp(-gamma·distance²)`. By default it is 1 over the features' summed
    variance, which is `1/d` once they are standardized."""
    prior: float = Field(1.0, ge=1e-6, le=1e3)
    """The count that every class starts with."""
    sample: SampleSize = 2048
    """How many rows, drawn once, density is measured against."""

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        problem = state.problem.seen_as(View.KERNEL)
        gamma, space = self.gamma or 1 / spread(problem), space_of(problem)

        def kernel(rows: Indices) -> Floats:
            values = space.squared_distances(space.points[rows])
            values *= -gamma
            return np.exp(values, out=values)

        def measure_density() -> Floats:
            reference = _reference_rows(problem, self.sample)
            return _summed(problem, reference, kernel) / len(reference)

        density = problem.shared(("kernel density", gamma, self.sample), measure_density)
        nearby = state.remember(("nearby labels", gamma), lambda: _NearbyLabels(state.evidence))
        counts = nearby.counts(state.evidence, kernel).take(candidates.rows, axis=0)
        return one_label_gains(counts + self.prior) * density[candidates.rows]

    def memory_bytes(self, shape: ProblemSize) -> float:
        return shape.rows * (200 + 16 * shape.row_values + 24.0 * shape.classes)


class _NearbyLabels:
    """For every row, each class's labels weighed by their kernel values against it."""

    def __init__(self, evidence: Evidence) -> None:
        self._counts = np.zeros((len(evidence.problem.points), evidence.class_count))
        self._evidence = evidence.subset(np.arange(0))

    def counts(self, evidence: Evidence, kernel: Callable[[Indices], Floats]) -> Floats:
        known = len(self._evidence)
        if not evidence.extends(self._evidence):  # Later votes have revised a label.
            self._counts[:], known = 0, 0
        for at in range(known, len(evidence.rows)):
            self._counts[:, evidence.labels[at]] += kernel(evidence.rows[at : at + 1])[0]
        self._evidence = evidence
        return self._counts


@compiled
def one_label_gains(counts: Floats) -> Floats:
    """The expected gain in accuracy from one more label, given `counts` shaped `(rows, classes)`.

    It is `Σ_y (a_y/A)·max(a + e_y)/(A + 1) - max(a)/A` for a row `a` whose sum is `A`.
    """
    gains = np.empty(len(counts))
    for row in range(len(counts)):
        total = top = rise = 0.0
        for count in counts[row]:
            total += count
            top = max(top, count)
        for count in counts[row]:
            rise += count * max(count + 1 - top, 0.0)
        gains[row] = (rise - top) / (total * (total + 1))
    return gains
