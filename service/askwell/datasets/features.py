"""Turning a data set's columns into the matrix that a learner sees."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from askwell.core.arrays import Indices, Matrix, is_sparse
from askwell.core.dataset import Dataset
from askwell.core.learner import View

Preprocess: TypeAlias = Literal["auto", "standardize", "none"]


class Features(NamedTuple):
    matrix: Matrix
    """One row for each row of the data set."""
    names: Sequence[str]


class Outline(NamedTuple):
    """What `prepare` will give, as far as that is known before any split."""

    dimensions: int
    row_values: float
    sparse: bool
    nonnegative: bool


def prepare(dataset: Dataset, fit_rows: Indices, preprocess: Preprocess, view: View) -> Features:
    """Features for every row, from statistics of `fit_rows` alone."""
    (block,) = dataset.blocks
    matrix = block.matrix
    if _scales(preprocess, view) and not is_sparse(matrix):
        fitted = matrix[fit_rows]
        deviation = fitted.std(axis=0)
        matrix = (matrix - fitted.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
    return Features(sparse.csr_array(matrix) if is_sparse(matrix) else matrix, block.names)


def outline(dataset: Dataset, preprocess: Preprocess, view: View) -> Outline:
    """Describe the features cheaply, or raise `InvalidInput` if they cannot be made."""
    (block,) = dataset.blocks
    matrix = block.matrix
    centred = _scales(preprocess, view) and not is_sparse(matrix)
    nonnegative = not centred and matrix.min() >= 0
    return Outline(matrix.shape[1], matrix.size / dataset.rows, is_sparse(matrix), nonnegative)


def _scales(preprocess: Preprocess, view: View) -> bool:
    return preprocess == "standardize" or (
        preprocess == "auto" and view in (View.LINEAR, View.KERNEL)
    )
