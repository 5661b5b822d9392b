import numpy as np
from numba import njit

from askwell.numerics.fast_math import SCALED_LOG_UNIT, exp, log, scaled_log, softmax_in_place


@njit
def exps_and_logs(exponents, numbers):
    results = np.empty((2, len(numbers)))
    for at in range(len(numbers)):
        results[0, at] = exp(exponents[at])
        results[1, at] = log(numbers[at])
    return results


def test_exp_and_log_are_accurate_over_their_whole_range():
    exponents = np.concatenate([np.linspace(-708, 709, 50_001), np.linspace(-1, 1, 50_001)])
    numbers = np.exp(exponents)
    exps, logs = exps_and_logs(exponents, numbers)
    np.testing.assert_allclose(exps, numbers, rtol=1e-15, atol=0)
    np.testing.assert_allclose(logs, np.log(numbers), rtol=1e-15, atol=0)


def test_the_scaled_log_is_accurate_in_absolute_terms():
    numbers = np.geomspace(1e-6, 1e6, 50_001)
    logs = njit(lambda values: np.array([scaled_log(value) for value in values]))(numbers)
    np.testing.assert_allclose(logs * SCALED_LOG_UNIT, np.log(numbers), rtol=0, atol=2e-14)


def test_the_ends_of_the_range():
    exps, logs = exps_and_logs(np.array([-np.inf, -1e300, -709, 0]), np.array([0, 1, 1, 1.0]))
    assert exps.tolist() == [0, 0, 0, 1]
    assert 0 * logs[0] == logs[1] == 0


def test_softmax_takes_extreme_and_impossible_classes():
    values = np.array([[-1e6, -1e6 + np.log(3), -np.inf], [0, 5000, 0]])
    softmax_in_place(values)
    np.testing.assert_allclose(values, [[0.25, 0.75, 0], [0, 1, 0]], rtol=1e-9)
