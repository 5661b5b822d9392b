"""Rows in the forms that look-ahead kernels take."""

import numpy as np
from scipy import sparse

from askwell.core.arrays import Indices, Matrix
from askwell.core.lists import Lists
from askwell.core.points import Points


def row_lists(matrix: Matrix) -> Lists:
    """For a matrix that is no selection of `Points`."""
    return Lists.of(sparse.csr_array(matrix))


def without_repeats(points: Points) -> tuple[Points, Indices]:
    """Each row once, and the position among those of each of `points`."""
    _, firsts, positions = np.unique(points.rows, return_index=True, return_inverse=True)
    return points[firsts], positions
