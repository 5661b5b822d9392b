import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from askwell.core.points import Points

ROWS = st.lists(st.integers(0, 7), max_size=9).map(lambda rows: np.array(rows, np.int64))


@given(st.integers(0, 10**6), ROWS, ROWS)
def test_products_of_sparse_selections_equal_those_of_dense_rows(seed, left, right):
    generator = np.random.default_rng(seed)
    matrix = generator.normal(size=(8, 5)) * (generator.random((8, 5)) < 0.4)
    points = Points(sparse.csr_array(matrix))
    np.testing.assert_allclose(points[left].dot(points[right]), matrix[left] @ matrix[right].T)
    np.testing.assert_allclose(points.dot(points[right]), matrix @ matrix[right].T)
