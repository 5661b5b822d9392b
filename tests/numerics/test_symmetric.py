import numpy as np
import pytest
from numba import njit

from askwell.numerics.simd import padded
from askwell.numerics.symmetric import (
    add_outer_product,
    invert_in_place,
    multiply_triangle,
    store_triangle,
    triangle_size,
)


@njit
def updated_inverse_times(matrix, triangle, update, vector, result, room):
    invert_in_place(matrix, room)
    store_triangle(matrix, triangle)
    add_outer_product(triangle, -0.5, update)
    multiply_triangle(triangle, vector, result, room)


@pytest.mark.parametrize("size", [2, 4, 8, 9, 31, 65])
def test_an_inverse_is_stored_updated_and_multiplied(size):
    generator, padding = np.random.default_rng(0), (0, padded(size) - size)
    rows, (update, vector) = generator.normal(size=(2 * size, size)), generator.random((2, size))
    matrix = rows.T @ rows + np.eye(size)
    result, room = np.full((2, padded(size)), np.nan)
    given = np.pad(matrix, [(0, 0), padding]), np.empty(triangle_size(size))
    updated_inverse_times(*given, np.pad(update, padding), np.pad(vector, padding), result, room)
    expected = (np.linalg.inv(matrix) - 0.5 * np.outer(update, update)) @ vector
    np.testing.assert_allclose(result, np.pad(expected, padding), atol=1e-12)
