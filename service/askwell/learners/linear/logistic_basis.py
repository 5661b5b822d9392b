"""Changes of basis that make logistic regression faster to solve.

The penalty is the same in any orthonormal basis, and the best weights lie in the span of the
examples. So every basis here gives the same model.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.learners.kernel.kernel_expansion import (
    CachedKernel,
    KernelExpansion,
    function_count,
    linear_outputs,
)
from askwell.numerics.arrays import Floats, Matrix, dense

MAX_SPAN_LABELS = 2048
FEW_COLUMNS = 128
_MAX_ROTATED_COLUMNS = 2048
_MAX_BLOCK_VALUES = 2**17
"""Larger preconditioners fall out of the CPU cache, and cost more than they save."""


@dataclass(frozen=True, eq=False)
class PrimalWeights:
    """Linear functions, by their weights on the data's own columns."""

    coefficients: Floats
    """Shaped `(dimensions, functions)`."""

    def __call__(self, points: Points) -> Floats:
        return linear_outputs(points, self.coefficients)


Linear: TypeAlias = PrimalWeights | KernelExpansion


class Basis(ABC):
    """An orthonormal basis in which to fit. It converts weights to and from linear functions."""

    coordinates: Matrix
    """The examples that it was made for, in this basis."""
    max_examples: float = 0
    """Later rounds keep this basis, and add to its solver, while they have no more examples."""

    @abstractmethod
    def __init__(self, evidence: Evidence, previous: "Basis | None" = None) -> None:
        """A basis for `evidence`, which may reuse what it can of the `previous` round's."""

    def project(self, points: Points) -> Floats:
        """The coordinates of `points`' projections, shaped `(points, basis vectors)`."""
        raise NotImplementedError

    @abstractmethod
    def functions(self, weights: Floats) -> Linear:
        """The linear functions with these `weights`, shaped `(functions, basis vectors)`."""

    @abstractmethod
    def weights(self, functions: Linear) -> Floats:
        """An earlier fit's functions as weights in this basis, approximately, for a warm start."""


class AllColumns(Basis):
    """The original columns, where they are so few that the solver can precondition by blocks."""

    max_examples = np.inf

    def __init__(self, evidence: Evidence, previous: Basis | None = None) -> None:
        self.coordinates = self.project(evidence.examples)

    def project(self, points: Points) -> Floats:
        return dense(points.matrix)

    def functions(self, weights: Floats) -> Linear:
        return PrimalWeights(np.ascontiguousarray(weights.T))

    def weights(self, functions: Linear) -> Floats:
        return functions.coefficients.T


class PrincipalAxes(Basis):
    """The examples' principal axes. Decorrelating speeds up conjugate gradients."""

    def __init__(self, evidence: Evidence, previous: Basis | None = None) -> None:
        matrix = dense(evidence.examples.matrix)
        centred = matrix - matrix.mean(axis=0)
        self._axes: Floats = np.linalg.eigh(centred.T @ centred).eigenvectors
        self.coordinates = matrix @ self._axes
        self.max_examples = 1.25 * len(evidence)

    def project(self, points: Points) -> Floats:
        coordinates: Floats = points.matrix @ self._axes
        return coordinates

    def functions(self, weights: Floats) -> Linear:
        return PrimalWeights(self._axes @ weights.T)

    def weights(self, functions: Linear) -> Floats:
        return functions.coefficients.T @ self._axes


class Span(Basis):
    """The span of the examples, from their Gram matrix, for fewer examples than columns."""

    def __init__(self, evidence: Evidence, previous: Basis | None = None) -> None:
        self._evidence = evidence
        count = len(evidence)
        self._kernel: CachedKernel = (
            previous._kernel if isinstance(previous, Span) else CachedKernel()
        )
        earlier = previous._evidence if isinstance(previous, Span) else None
        self._added = count - len(earlier) if earlier else None
        gram = self._kernel.gram(evidence, earlier)[:count, :count].copy()
        self.jitter = 1e-12 * (gram.diagonal().max() or 1.0)
        """Added to each squared length, so that repeated examples have a coordinate too."""
        gram.flat[:: count + 1] += self.jitter
        self.coordinates = np.linalg.cholesky(gram)

    def project(self, points: Points) -> Floats:
        return self._solve_triangular(points.dot(self._evidence.examples), "N")

    def functions(self, weights: Floats) -> Linear:
        return KernelExpansion(
            self._kernel, self._evidence, self._solve_triangular(weights, "T"), self._added
        )

    def weights(self, functions: Linear) -> Floats:
        if isinstance(functions, PrimalWeights):
            return self._solve_triangular(functions(self._evidence.examples), "N")
        shared = min(len(functions.evidence), len(self._evidence))
        weights: Floats = functions.duals[:, :shared] @ self.coordinates[:shared]
        return weights

    def _solve_triangular(self, rows: Floats, transposition: str) -> Floats:
        from scipy.linalg import solve_triangular

        solved: Floats = solve_triangular(
            self.coordinates, rows.T, transposition, lower=True, check_finite=False
        )
        return solved.T


class UsedColumns(Basis):
    """The original columns, without those that are all 0, for many examples and many columns."""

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
        return PrimalWeights(coefficients)

    def weights(self, functions: Linear) -> Floats:
        return functions.coefficients[self._columns].T


def fastest_basis(shape: ProblemSize, labelled: int) -> type[Basis]:
    """The kind of basis in which a fit on `labelled` examples is expected to be fastest."""
    if shape.dimensions <= FEW_COLUMNS:
        block_values = function_count(shape) * shape.dimensions**2
        return AllColumns if block_values <= _MAX_BLOCK_VALUES else PrincipalAxes
    if shape.sparse:
        break_even = 64 + 2 * shape.row_values * min(shape.outputs, 8)
        return Span if labelled <= min(break_even, MAX_SPAN_LABELS) else UsedColumns
    if labelled < shape.dimensions:
        return Span
    return PrincipalAxes if shape.dimensions <= _MAX_ROTATED_COLUMNS else UsedColumns


def is_gram_precise(evidence: Evidence, C: float) -> bool:
    """Whether rounding in the examples' Gram matrix is far below the penalty, as `Span` needs."""
    return bool(C * evidence.examples.squared_norms.max() <= 1e6)


def are_blocks_precise(problem: Problem, C: float) -> bool:
    """Whether the Hessian's blocks can be inverted with digits to spare, whatever is labelled."""
    longest = problem.shared("largest squared norm", lambda: problem.points.squared_norms.max())
    return bool(C * longest <= 1e9)


def basis_for(evidence: Evidence, C: float, previous: Basis | None) -> Basis:
    """The basis to fit `evidence` in, reusing what it can of the `previous` round's."""
    shape = evidence.problem.shape
    kind = fastest_basis(shape, len(evidence))
    if kind is Span and not is_gram_precise(evidence, C):
        kind = PrincipalAxes if shape.dimensions <= _MAX_ROTATED_COLUMNS else UsedColumns
    if kind is AllColumns and not are_blocks_precise(evidence.problem, C):
        kind = PrincipalAxes
    return kind(evidence, previous)


def dense_basis_for(evidence: Evidence, C: float, fitted: Basis) -> Basis | None:
    """A dense basis for the look-ahead, given the `fitted` one; None if it would be too large."""
    if isinstance(fitted, Span):
        return fitted
    is_wide = len(evidence) < min(evidence.examples.dimensions, MAX_SPAN_LABELS)
    if is_wide and is_gram_precise(evidence, C):
        return Span(evidence)
    return None if isinstance(fitted, UsedColumns) else fitted
