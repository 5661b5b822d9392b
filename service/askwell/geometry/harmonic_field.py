"""Label propagation by the harmonic function on a graph.

Labelled rows are clamped, and every other row is the weighted mean of its neighbours. The Green's
function `G` is the inverse of the Laplacian on the unlabelled rows. Its column `k` says how far a
label at `k` moves every other row, so a new label is a rank-one update.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from askwell.core.evidence import Evidence
from askwell.geometry.graph import Graph
from askwell.numerics.arrays import Floats, Indices, Mask, Matrix

EPSILON = 1e-6
"""Added to the Laplacian's diagonal, so that a component with no label gets the prior."""
_MAX_PENDING = 32
_TOLERANCE = 1e-11


@dataclass(frozen=True, eq=False)
class DenseGreen:
    """`G` as a dense matrix minus `pending` rank-one updates, which are applied in batches."""

    matrix: Floats
    pending: Floats
    is_unlabelled: Mask

    @classmethod
    def of(cls, graph: Graph) -> "DenseGreen":
        """Invert the graph's Laplacian, with no row labelled."""
        from scipy.linalg import lapack

        factor, _ = lapack.dpotrf(_laplacian(graph).toarray("F"), overwrite_a=True)
        triangle, _ = lapack.dpotri(factor, overwrite_c=True)
        matrix = np.add(triangle, triangle.T, order="C")
        np.fill_diagonal(matrix, triangle.diagonal())
        return cls(matrix, np.empty((0, len(matrix))), np.ones(len(matrix), bool))

    @cached_property
    def diagonal(self) -> Floats:
        """The diagonal of `G`, shaped `(training rows,)`."""
        diagonal: Floats = self.matrix.diagonal() - np.square(self.pending).sum(axis=0)
        return diagonal

    def columns(self, rows: Indices) -> Floats:
        """The columns of `G` for `rows`, shaped `(len(rows), training rows)`."""
        columns: Floats = self.matrix[rows]
        columns -= self.pending[:, rows].T @ self.pending
        columns *= self.is_unlabelled
        return columns

    def clamped(self, row: int, column: Floats) -> "DenseGreen":
        """`G` after labelling `row`, given its current `column`."""
        matrix, pending = self.matrix, np.vstack([self.pending, column / np.sqrt(column[row])])
        if len(pending) == _MAX_PENDING:
            matrix = np.ascontiguousarray(-pending.T) @ pending
            matrix += self.matrix
            pending = pending[:0]
        return DenseGreen(matrix, pending, _without(self.is_unlabelled, row))


@dataclass(frozen=True, eq=False)
class IterativeGreen:
    """`G` on a graph too large to invert: each column is found by conjugate gradients."""

    laplacian: Matrix
    is_unlabelled: Mask

    def columns(self, rows: Indices) -> Floats:
        """The columns of `G` for `rows`, shaped `(len(rows), training rows)`."""
        units = np.zeros((len(rows), len(self.is_unlabelled)))
        units[np.arange(len(rows)), rows] = 1
        return self.times(units)

    def clamped(self, row: int, column: Floats) -> "IterativeGreen":
        """`G` after labelling `row`."""
        return IterativeGreen(self.laplacian, _without(self.is_unlabelled, row))

    def times(self, vectors: Floats) -> Floats:
        """`vectors @ G`, for `vectors` shaped `(count, training rows)`."""
        from scipy.sparse.linalg import LinearOperator, cg

        # Scaling to a unit diagonal is the preconditioner; a scale of 0 drops a labelled row.
        scales = self.is_unlabelled / np.sqrt(self.laplacian.diagonal())
        system = LinearOperator(
            self.laplacian.shape,
            lambda vector: scales * (self.laplacian @ (scales * vector)),
            dtype=float,
        )
        solved = [cg(system, scales * vector, rtol=_TOLERANCE)[0] for vector in vectors]
        products: Floats = np.reshape(solved, vectors.shape) * scales
        return products


Green: TypeAlias = DenseGreen | IterativeGreen


@dataclass(frozen=True, eq=False)
class HarmonicField:
    """The harmonic solution for some labels. It is immutable: `updated` returns a new one."""

    graph: Graph
    evidence: Evidence
    green: Green
    values: Floats
    """Shaped `(classes, rows)`. A labelled row has 1 for its class and `low` for the others."""
    low: float

    @classmethod
    def dense(cls, graph: Graph, evidence: Evidence, is_signed: bool = False) -> "HarmonicField":
        """Solve with a dense `G`. Values are class probabilities, or in ±1 if `is_signed`."""
        problem, classes = evidence.problem, evidence.class_count
        green = problem.shared(("green", graph), lambda: DenseGreen.of(graph))
        prior, low = (0.0, -1.0) if is_signed else (1 / classes, 0.0)
        values = np.full((classes, len(problem.points)), prior)
        no_labels = evidence.subset(np.empty(0, np.int64))
        return cls(graph, no_labels, green, values, low).updated(evidence)

    @classmethod
    def iterative(cls, graph: Graph, evidence: Evidence) -> "HarmonicField":
        """Solve for class probabilities by conjugate gradients, in memory linear in the edges."""
        problem, classes = evidence.problem, evidence.class_count
        rows, first = np.unique(evidence.rows, return_index=True)
        targets = np.zeros((classes, len(problem.points)))
        targets[evidence.labels[first], rows] = 1
        laplacian = problem.shared(("laplacian", graph), lambda: _laplacian(graph))
        green = IterativeGreen(laplacian, targets.sum(axis=0) == 0)
        values = targets + green.times((graph.weights @ targets.T).T + EPSILON / classes)
        return cls(graph, evidence, green, values, 0.0)

    def updated(self, evidence: Evidence) -> "HarmonicField":
        """The field after the labels that `evidence` adds. A row's first label wins."""
        green, values, taken = self.green, self.values.copy(), len(self.evidence)
        for row, label in zip(evidence.rows[taken:], evidence.labels[taken:], strict=True):
            if green.is_unlabelled[row]:
                column = green.columns(np.array([row]))[0]
                targets = np.where(np.arange(len(values)) == label, 1.0, self.low)
                values += np.outer(targets - values[:, row], column / column[row])
                values[:, row] = targets
                green = green.clamped(row, column)
        return replace(self, evidence=evidence, green=green, values=values)

    def influences(self, rows: Indices) -> Floats:
        """How far each row moves for a unit change at each of `rows`; 0 if that one is labelled.

        Shaped `(len(rows), training rows)`.
        """
        influences = self.green.columns(rows)
        own = influences[np.arange(len(rows)), rows]
        influences /= np.where(self.green.is_unlabelled[rows], own, np.inf)[:, None]
        return influences


def _laplacian(graph: Graph) -> Matrix:
    degrees = graph.weights.sum(axis=1)
    return sparse.csr_array(sparse.diags_array(degrees + EPSILON) - graph.weights)


def _without(is_unlabelled: Mask, row: int) -> Mask:
    is_unlabelled = is_unlabelled.copy()
    is_unlabelled[row] = False
    return is_unlabelled
