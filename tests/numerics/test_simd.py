import numpy as np
from numba import njit

from askwell.numerics.fast_math import exp, log
from askwell.numerics.simd import LANES, aligned_zeros, lane_max, lane_sum, packed, splat


@njit
def mixed(left, right, result):
    ones, others, filled, totals = packed(left), packed(right), packed(result), splat(0.0)
    for at in range(ones.shape[1]):
        one, other = ones[1, at], others[at]
        filled[at] = max(one, other) * 2 - min(0.5, exp(one)) / (1 + log(1 + abs(other)))
        totals += filled[at]
    return lane_sum(totals), lane_max(totals)


def test_vectors_follow_numpy():
    generator, result = np.random.default_rng(0), aligned_zeros(3 * LANES)
    left, right = generator.normal(size=(2, 3 * LANES)), generator.normal(size=3 * LANES)
    reduced = mixed(left, right, result)
    expected = np.maximum(left[1], right) * 2
    expected -= np.minimum(0.5, np.exp(left[1])) / (1 + np.log1p(abs(right)))
    np.testing.assert_allclose(result, expected)
    np.testing.assert_allclose(reduced, [expected.sum(), expected.reshape(3, -1).sum(0).max()])
    assert result.ctypes.data % 64 == 0
