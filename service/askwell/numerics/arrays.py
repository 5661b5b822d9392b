"""Names for the arrays that the engine passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Float32s: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

Labels: TypeAlias = NDArray[Any]
"""Class codes counted from 0 (int64), or real-valued targets (float64)."""

Matrix: TypeAlias = Any
"""One row a point: a C-ordered float64 array, or a float64 `scipy.sparse.csr_array`."""


def is_sparse(matrix: Matrix) -> bool:
    """Whether `matrix` is a SciPy sparse array."""
    return not isinstance(matrix, np.ndarray)


def dense(matrix: Matrix) -> Floats:
    """`matrix` as a NumPy array. One that is dense already is not copied."""
    array: Floats = matrix.toarray() if is_sparse(matrix) else matrix
    return array


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
