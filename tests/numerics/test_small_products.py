import numpy as np
import pytest
from scipy import sparse

from askwell.numerics.small_products import multiply, operand


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [1, 2, 5, 11, 16])
def test_products_match_numpy_and_write_nothing_else(layout, rows):
    generator = np.random.default_rng(0)
    for inner, columns in [(1, 1), (3, 7), (1, 8), (9, 16), (20, 37), (7, 24), (400, 400)]:
        left, right = generator.normal(size=(rows, inner)), generator.normal(size=(inner, columns))
        right *= generator.random(right.shape) < 0.5
        padded = np.full((rows + 2, columns), np.nan)
        multiply(left, *operand(layout(right)), padded[1:-1])
        np.testing.assert_allclose(padded[1:-1], left @ right, atol=1e-11)
        assert np.isnan(padded[[0, -1]]).all()
