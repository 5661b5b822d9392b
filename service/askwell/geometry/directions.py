"""Rows as unit vectors in few dimensions, where clusters are quick to find and less noisy."""

from math import sqrt

import numpy as np

from askwell.core.points import PerPoints, Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.numerics.arrays import Floats, Matrix, dense

_SPARE_AXES = 10
_POWER_STEPS = 3


class Directions:
    """Projects rows on the training rows' main axes (latent semantic analysis, for text)."""

    def __init__(self, training: Points, most: int, generator: np.random.Generator) -> None:
        self._axes = None
        if training.dimensions > most:
            self._axes = _main_axes(training.matrix, most, generator)
        # In a table, distance from the mean matters too: a constant coordinate makes it an angle.
        self._height = 0.0 if training.is_sparse else sqrt(training.squared_norms.mean())
        self._of_whole = PerPoints(self._project)

    def __call__(self, points: Points) -> Floats:
        """Rows of length 1, or of zeros."""
        return points.pick_from(self._of_whole(points.whole))

    def _project(self, points: Points) -> Floats:
        projected = dense(points.matrix) if self._axes is None else points.matrix @ self._axes
        if self._height:
            projected = np.column_stack([projected, np.full(len(points), self._height)])
        return unit_rows(projected)


def directions(problem: Problem, most: int) -> Directions:
    """In at most `most` dimensions; the same for every arm of a repeat."""

    def build() -> Directions:
        return Directions(problem.points, most, problem.randomness.generator("main axes"))

    return problem.shared(("directions", most), build)


def directions_bytes(shape: ProblemSize, most: int) -> float:
    return (40.0 * shape.rows + 16 * shape.dimensions) * min(most + _SPARE_AXES, shape.dimensions)


def unit_rows(matrix: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.ascontiguousarray(matrix / np.where(lengths > 0, lengths, 1)[:, None])


def _main_axes(matrix: Matrix, count: int, generator: np.random.Generator) -> Floats:
    """The leading right singular vectors, as columns (Halko and others, 2011).

    Only the rows' side is ever orthogonalized: a vocabulary is often ten times as long.
    """
    basis = generator.standard_normal((matrix.shape[0], count + _SPARE_AXES))
    for _ in range(_POWER_STEPS):
        basis = _orthonormal(matrix @ (matrix.T @ basis), basis.shape[1])
    return _orthonormal(matrix.T @ basis, count)


def _orthonormal(columns: Floats, most: int) -> Floats:
    """The leading left singular vectors of a tall matrix, less any that are only rounding."""
    squares, turns = np.linalg.eigh(columns.T @ columns)
    kept = np.flatnonzero(squares > 1e-13 * squares.max(initial=0))[::-1][:most]
    leading: Floats = columns @ (turns[:, kept] / np.sqrt(squares[kept]))
    return leading
