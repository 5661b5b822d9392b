"""Truncated SVD of the rows, scaled to unit length, for clustering by cosine."""

from math import sqrt

import numpy as np

from askwell.core.points import PerPoints, Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.numerics.arrays import Floats, Matrix, dense

_OVERSAMPLING = 10
_POWER_STEPS = 3


class UnitProjection:
    """Projects rows on the training rows' leading singular vectors (LSA, for text)."""

    def __init__(
        self, training: Points, max_dimensions: int, generator: np.random.Generator
    ) -> None:
        self._axes = None
        if training.dimensions > max_dimensions:
            self._axes = _randomized_svd(training.matrix, max_dimensions, generator)
        # In a table, distance from the mean matters too: a constant coordinate makes it an angle.
        self._constant = 0.0 if training.is_sparse else sqrt(training.squared_norms.mean())
        self._of_whole = PerPoints(self._project)

    def __call__(self, points: Points) -> Floats:
        """The projected points, shaped `(points, components)`, at unit length or all zeros."""
        return points.pick_from(self._of_whole(points.whole))

    def _project(self, points: Points) -> Floats:
        projected = dense(points.matrix) if self._axes is None else points.matrix @ self._axes
        if self._constant:
            projected = np.column_stack([projected, np.full(len(points), self._constant)])
        return unit_rows(projected)


def projection_of(problem: Problem, max_dimensions: int) -> UnitProjection:
    """The projection to at most `max_dimensions`, fitted once for all arms of a repeat."""

    def build() -> UnitProjection:
        return UnitProjection(
            problem.points, max_dimensions, problem.randomness.generator("main axes")
        )

    return problem.shared(("directions", max_dimensions), build)


def projection_bytes(shape: ProblemSize, max_dimensions: int) -> float:
    """The peak memory of fitting and applying the projection."""
    return (40.0 * shape.rows + 16 * shape.dimensions) * min(
        max_dimensions + _OVERSAMPLING, shape.dimensions
    )


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row to length 1. Rows of zeros stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.ascontiguousarray(matrix / np.where(lengths > 0, lengths, 1)[:, None])


def _randomized_svd(matrix: Matrix, count: int, generator: np.random.Generator) -> Floats:
    """The leading right singular vectors, as columns (Halko and others, 2011).

    Only the rows' side is ever orthogonalized: a vocabulary is often ten times as long.
    """
    basis = generator.standard_normal((matrix.shape[0], count + _OVERSAMPLING))
    for _ in range(_POWER_STEPS):
        basis = _orthonormal(matrix @ (matrix.T @ basis), basis.shape[1])
    return _orthonormal(matrix.T @ basis, count)


def _orthonormal(columns: Floats, max_dimensions: int) -> Floats:
    """The leading left singular vectors of a tall matrix, less any that are only rounding."""
    squares, rotation = np.linalg.eigh(columns.T @ columns)
    kept = np.flatnonzero(squares > 1e-13 * squares.max(initial=0))[::-1][:max_dimensions]
    leading: Floats = columns @ (rotation[:, kept] / np.sqrt(squares[kept]))
    return leading
