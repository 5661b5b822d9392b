"""Ridge regression, solved directly in whichever is smaller: rows or columns."""

from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import LINEAR, REAL_TARGETS
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.exported import LinearForm
from askwell.learners.kernel.kernel_expansion import linear_outputs
from askwell.numerics.arrays import Floats, Matrix, dense, is_sparse


class Ridge(Learner):
    """Least squares with a penalty on the weights (Hoerl and Kennard, 1970).

    It gives the predictions of scikit-learn's `Ridge`. A fit solves one system whose side is the
    smaller of the labels and the columns.
    """

    name: Literal["ridge"] = "ridge"
    needs = frozenset({REAL_TARGETS})
    provides = frozenset({LINEAR})

    alpha: float = Field(1.0, ge=1e-8, le=1e12)
    """The penalty on the squared length of the weights. The intercept is free."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        matrix, count = evidence.examples.matrix, len(evidence.labels)
        level, centre = evidence.labels.sum() / count, matrix.sum(axis=0) / count
        if is_sparse(matrix):
            weights = self._solve_sparse(matrix, centre, evidence.labels - level)
        else:
            # Centring beforehand loses no digits, but it would fill a sparse matrix.
            weights = self._solve_centred(matrix - centre, evidence.labels - level)
        return RidgeModel(self, evidence, weights, level - centre @ weights)

    def _solve_centred(self, matrix: Floats, residuals: Floats) -> Floats:
        if matrix.shape[1] <= len(matrix):
            return self._penalised_solve(matrix.T.dot(matrix), residuals.dot(matrix))
        return np.asarray(self._penalised_solve(matrix.dot(matrix.T), residuals).dot(matrix))

    def _solve_sparse(self, matrix: Matrix, centre: Floats, residuals: Floats) -> Floats:
        """The weights for `matrix - centre`."""
        count, dimensions = matrix.shape
        if dimensions <= count:
            scatter = dense(matrix.T @ matrix) - count * np.outer(centre, centre)
            return self._penalised_solve(scatter, matrix.T @ residuals)
        along_centre = matrix @ centre
        gram = dense(matrix @ matrix.T) - along_centre - along_centre[:, None] + centre @ centre
        duals = self._penalised_solve(gram, residuals)
        return np.asarray(matrix.T @ duals - duals.sum() * centre)

    def _penalised_solve(self, square: Floats, right: Floats) -> Floats:
        from scipy.linalg import lapack

        diagonal = np.einsum("ii->i", square)
        # On huge unscaled features, rounding would swallow a smaller penalty.
        diagonal += max(self.alpha, 1e-15 * diagonal.max())
        _, solution, has_failed = lapack.dposv(square, right)
        return np.asarray(np.linalg.solve(square, right) if has_failed else solution)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return super().memory_bytes(shape) + 32.0 * min(shape.labelled, shape.dimensions) ** 2


class RidgeModel(Model):
    """Predicts `x @ weights + intercept`."""

    predicts_whole = True

    def __init__(
        self, learner: Learner, evidence: Evidence, weights: Floats, intercept: float
    ) -> None:
        super().__init__(learner, evidence)
        self.weights = weights
        self.intercept = intercept

    def predict(self, points: Points) -> Floats:
        return np.asarray(linear_outputs(points, self.weights[:, None])[0] + self.intercept)

    def export(self) -> LinearForm:
        return LinearForm(self.weights[:, None], np.array([self.intercept]), "identity")
