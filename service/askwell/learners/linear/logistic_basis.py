"""Coordinates in which logistic regression is quick to solve.

The penalty is the same in any orthonormal basis, and the best weights lie in the span of the
examples. So every basis here gives the same model.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.kernel.kernel_expansion import Expansion, KernelCache, linear_outputs
from askwell.numerics.arrays import Floats, Matrix, dense

MOST_SPANNED = 2048
FEW_COLUMNS = 128
_MOST_ROTATED = 2048


@dataclass(frozen=True, eq=False)
class Weighted:
    """Linear functions, by their weights on the data's own columns."""

    coefficients: Floats
    """Shaped `(dimensions, functions)`."""

    def __call__(self, points: Points) -> Floats:
        return linear_outputs(points, self.coefficients)


Linear: TypeAlias = Weighted | Expansion


class Basis(ABC):
    coordinates: Matrix
    """The examples in this basis."""

    @abstractmethod
    def functions(self, weights: Floats) -> Linear:
        """The linear functions that have these weights in this basis, one for each row."""

    @abstractmethod
    def weights(self, functions: Linear) -> Floats:
        """Weights in this basis that are near those of an earlier fit."""


class PrincipalAxes(Basis):
    """For few columns. It removes their correlations, which would slow conjugate gradients."""

    def __init__(self, evidence: Evidence, previous: Basis | None = None) -> None:
        self._evidence = evidence
        examples = evidence.examples
        if (
            isinstance(previous, PrincipalAxes)
            and len(evidence) <= previous._good_until
            and evidence.extends(previous._evidence)
        ):
            self._axes: Floats = previous._axes
            self._good_until: float = previous._good_until
            added = self.project(examples[len(previous._evidence) :])
            self.coordinates = np.concatenate([previous.coordinates, added])
        else:
            matrix = dense(examples.matrix)
            centred = matrix - matrix.mean(axis=0)
            self._axes = np.linalg.eigh(centred.T @ centred).eigenvectors
            self._good_until = 1.25 * len(evidence)
            self.coordinates = matrix @ self._axes

    def project(self, points: Points) -> Floats:
        coordinates: Floats = points.matrix @ self._axes
        return coordinates

    def functions(self, weights: Floats) -> Linear:
        return Weighted(self._axes @ weights.T)

    def weights(self, functions: Linear) -> Floats:
        return functions.coefficients.T @ self._axes


class Span(Basis):
    """For fewer examples than columns: one coordinate for each, from their Gram matrix."""

    def __init__(self, evidence: Evidence, previous: Basis | None = None) -> None:
        self._evidence = evidence
        count = len(evidence)
        self._kernel: KernelCache = (
            previous._kernel if isinstance(previous, Span) else KernelCache()
        )
        earlier = previous._evidence if isinstance(previous, Span) else None
        self._added = count - len(earlier) if earlier else None
        gram = self._kernel.gram(evidence, earlier)[:count, :count].copy()
        self.jitter = 1e-12 * (gram.diagonal().max() or 1.0)
        """Added to each squared length, so that repeated examples have a coordinate too."""
        gram.flat[:: count + 1] += self.jitter
        self.coordinates = np.linalg.cholesky(gram)

    def project(self, points: Points) -> Floats:
        return self._divide(points.dot(self._evidence.examples), "N")

    def functions(self, weights: Floats) -> Linear:
        return Expansion(self._kernel, self._evidence, self._divide(weights, "T"), self._added)

    def weights(self, functions: Linear) -> Floats:
        if isinstance(functions, Weighted):
            return self._divide(functions(self._evidence.examples), "N")
        shared = min(len(functions.evidence), len(self._evidence))
        weights: Floats = functions.duals[:, :shared] @ self.coordinates[:shared]
        return weights

    def _divide(self, rows: Floats, transposition: str) -> Floats:
        from scipy.linalg import solve_triangular

        solved: Floats = solve_triangular(
            self.coordinates, rows.T, transposition, lower=True, check_finite=False
        )
        return solved.T


class UsedColumns(Basis):
    """For many examples and many columns: the columns themselves, less those that are all 0."""

    def __init__(self, evidence: Evidence, previous: Basis | None = None) -> None:
        examples = evidence.examples
        self._dimensions = examples.dimensions
        is_used = np.full(self._dimensions, not examples.is_sparse)
        if examples.is_sparse:
            is_used[examples.matrix.indices] = True
        self._columns = np.flatnonzero(is_used)
        self.coordinates = examples.matrix[:, self._columns]

    def functions(self, weights: Floats) -> Linear:
        coefficients = np.zeros((self._dimensions, len(weights)))
        coefficients[self._columns] = weights.T
        return Weighted(coefficients)

    def weights(self, functions: Linear) -> Floats:
        return functions.coefficients[self._columns].T


def quickest(shape: ProblemSize, labelled: int) -> type[PrincipalAxes | Span | UsedColumns]:
    if shape.dimensions <= FEW_COLUMNS:
        return PrincipalAxes
    if shape.sparse:
        break_even = 64 + 2 * shape.row_values * min(shape.outputs, 8)
        return Span if labelled <= min(break_even, MOST_SPANNED) else UsedColumns
    if labelled < shape.dimensions:
        return Span
    return PrincipalAxes if shape.dimensions <= _MOST_ROTATED else UsedColumns


def is_gram_precise(evidence: Evidence, C: float) -> bool:
    """Whether rounding in the examples' Gram matrix is far below the penalty, as `Span` needs."""
    return bool(C * evidence.examples.squared_norms.max() <= 1e6)


def basis_for(evidence: Evidence, C: float, previous: Basis | None) -> Basis:
    shape = evidence.problem.shape
    kind = quickest(shape, len(evidence))
    if kind is Span and not is_gram_precise(evidence, C):
        kind = PrincipalAxes if shape.dimensions <= _MOST_ROTATED else UsedColumns
    return kind(evidence, previous)


def dense_basis_for(evidence: Evidence, C: float, fitted: Basis) -> PrincipalAxes | Span | None:
    """The smallest basis that points can be projected on, given the one that was fitted in."""
    if isinstance(fitted, Span):
        return fitted
    is_wide = len(evidence) < min(evidence.examples.dimensions, MOST_SPANNED)
    if is_wide and is_gram_precise(evidence, C):
        return Span(evidence)
    return fitted if isinstance(fitted, PrincipalAxes) else None
