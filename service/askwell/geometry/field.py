"""The harmonic function on a graph: labelled rows are held, and each other is its neighbours' mean.

Its Green's function `G` is the inverse of the Laplacian on the unlabelled rows. Column `k` of it
says how far a label at `k` moves every other row, so a new label is a rank-one update.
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
"""Ties every row faintly to the prior, so that a part of the graph with no label has a value."""
MOST_PENDING = 32
_TOLERANCE = 1e-11


@dataclass(frozen=True, eq=False)
class StoredGreen:
    """`G` as a square matrix, less the latest updates, which are applied several at a time."""

    matrix: Floats
    pending: Floats
    is_free: Mask

    @classmethod
    def of(cls, graph: Graph) -> "StoredGreen":
        from scipy.linalg import lapack

        factor, _ = lapack.dpotrf(_laplacian(graph).toarray("F"), overwrite_a=True)
        triangle, _ = lapack.dpotri(factor, overwrite_c=True)
        matrix = np.add(triangle, triangle.T, order="C")
        np.fill_diagonal(matrix, triangle.diagonal())
        return cls(matrix, np.empty((0, len(matrix))), np.ones(len(matrix), bool))

    @cached_property
    def diagonal(self) -> Floats:
        diagonal: Floats = self.matrix.diagonal() - np.square(self.pending).sum(axis=0)
        return diagonal

    def columns(self, rows: Indices) -> Floats:
        """One line for each of `rows`."""
        columns: Floats = self.matrix[rows]
        columns -= self.pending[:, rows].T @ self.pending
        columns *= self.is_free
        return columns

    def holding(self, row: int, column: Floats) -> "StoredGreen":
        matrix, pending = self.matrix, np.vstack([self.pending, column / np.sqrt(column[row])])
        if len(pending) == MOST_PENDING:
            matrix = np.ascontiguousarray(-pending.T) @ pending
            matrix += self.matrix
            pending = pending[:0]
        return StoredGreen(matrix, pending, _without(self.is_free, row))


@dataclass(frozen=True, eq=False)
class SolvedGreen:
    """`G` on a graph too large to invert: each column is found by conjugate gradients."""

    laplacian: Matrix
    is_free: Mask

    def columns(self, rows: Indices) -> Floats:
        units = np.zeros((len(rows), len(self.is_free)))
        units[np.arange(len(rows)), rows] = 1
        return self.times(units)

    def holding(self, row: int, column: Floats) -> "SolvedGreen":
        return SolvedGreen(self.laplacian, _without(self.is_free, row))

    def times(self, lines: Floats) -> Floats:
        """`G` applied to each line."""
        from scipy.sparse.linalg import LinearOperator, cg

        # Scaling to a unit diagonal is the preconditioner; a scale of 0 drops a labelled row.
        scales = self.is_free / np.sqrt(self.laplacian.diagonal())
        system = LinearOperator(
            self.laplacian.shape,
            lambda line: scales * (self.laplacian @ (scales * line)),
            dtype=float,
        )
        solved = [cg(system, scales * line, rtol=_TOLERANCE)[0] for line in lines]
        products: Floats = np.reshape(solved, lines.shape) * scales
        return products


Green: TypeAlias = StoredGreen | SolvedGreen


@dataclass(frozen=True, eq=False)
class HarmonicField:
    graph: Graph
    evidence: Evidence
    green: Green
    values: Floats
    """Shaped `(classes, rows)`. A labelled row has 1 for its class and `low` for the others."""
    low: float

    @classmethod
    def stored(cls, graph: Graph, evidence: Evidence, is_signed: bool = False) -> "HarmonicField":
        """With `G` in memory. Values are class probabilities, or lie in ±1 with a prior of 0."""
        problem, classes = evidence.problem, evidence.class_count
        green = problem.shared(("green", graph), lambda: StoredGreen.of(graph))
        prior, low = (0.0, -1.0) if is_signed else (1 / classes, 0.0)
        values = np.full((classes, len(problem.points)), prior)
        nothing = evidence.subset(np.empty(0, np.int64))
        return cls(graph, nothing, green, values, low).updated(evidence)

    @classmethod
    def solved(cls, graph: Graph, evidence: Evidence) -> "HarmonicField":
        """Class probabilities in memory that grows only with the edges."""
        problem, classes = evidence.problem, evidence.class_count
        rows, first = np.unique(evidence.rows, return_index=True)
        held = np.zeros((classes, len(problem.points)))
        held[evidence.labels[first], rows] = 1
        laplacian = problem.shared(("laplacian", graph), lambda: _laplacian(graph))
        green = SolvedGreen(laplacian, held.sum(axis=0) == 0)
        values = held + green.times((graph.weights @ held.T).T + EPSILON / classes)
        return cls(graph, evidence, green, values, 0.0)

    def updated(self, evidence: Evidence) -> "HarmonicField":
        """For evidence that extends ours. Of two labels for one row, the first stands."""
        green, values, taken = self.green, self.values.copy(), len(self.evidence)
        for row, label in zip(evidence.rows[taken:], evidence.labels[taken:], strict=True):
            if green.is_free[row]:
                column = green.columns(np.array([row]))[0]
                held = np.where(np.arange(len(values)) == label, 1.0, self.low)
                values += np.outer(held - values[:, row], column / column[row])
                values[:, row] = held
                green = green.holding(row, column)
        return replace(self, evidence=evidence, green=green, values=values)

    def influences(self, rows: Indices) -> Floats:
        """The share of a change at each of `rows` that reaches every row; 0 from a labelled one."""
        influences = self.green.columns(rows)
        own = influences[np.arange(len(rows)), rows]
        influences /= np.where(self.green.is_free[rows], own, np.inf)[:, None]
        return influences


def _laplacian(graph: Graph) -> Matrix:
    degrees = graph.weights.sum(axis=1)
    return sparse.csr_array(sparse.diags_array(degrees + EPSILON) - graph.weights)


def _without(is_free: Mask, row: int) -> Mask:
    is_free = is_free.copy()
    is_free[row] = False
    return is_free
