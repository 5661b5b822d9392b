from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from askwell.evaluation import sequential, statistics
from askwell.evaluation.curves import GRID_POINTS, BaselineTarget, Curve, Grid
from askwell.evaluation.rank_tests import fewest_datasets, rank_tests


def test_the_interval_of_three_areas():
    mean, low, high = statistics.t_interval(np.array([0.6, 0.7, 0.8]))
    assert (mean, low, high) == pytest.approx((0.7, 0.7 - 0.2484, 0.7 + 0.2484), abs=1e-4)


def test_holm_by_hand():
    corrected = statistics.holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.6])


def test_paired_tests_agree_with_scipy_on_the_repeats_that_both_have():
    values = np.random.default_rng(0).normal(size=(2, 12))
    values[0, 3] = values[1, 7] = np.nan
    (test,) = statistics.paired_tests(values)
    assert test.pairs == 10
    assert test.p_holm == pytest.approx(stats.ttest_rel(*values, nan_policy="omit").pvalue)


@pytest.mark.parametrize(("effect", "repeats"), [(0.2, 199), (0.5, 34), (0.8, 15)])
def test_repeats_for_power_match_the_textbook(effect, repeats):
    assert statistics.repeats_for_power(np.array(effect), np.array(1.0), 0.05) == repeats


def test_a_long_curve_is_thinned_to_the_grid_and_keeps_its_ends():
    x = np.arange(10.0, 20_011)
    curve = Curve(x, x / 2).thinned()
    grid = Grid([curve])
    assert len(grid.x) == GRID_POINTS
    assert (grid.x[0], grid.x[-1]) == (10, 20_010)
    np.testing.assert_allclose(grid.values(curve), grid.x / 2)


def test_the_bootstrap_interval_agrees_with_plain_resampling():
    generator, x = np.random.default_rng(1), np.arange(101.0)
    baseline = x / 100 + generator.normal(0, 0.2, (30, 1))
    arm = baseline + generator.normal(0.3, 0.2, (30, 1))
    saved = []
    for picks in generator.integers(30, size=(2000, 30)):
        saved.append(100 - np.argmax(arm[picks].mean(axis=0) >= baseline[picks, -1].mean()))
    reached = BaselineTarget(x, baseline).reached_by(arm)
    expected = np.percentile(saved, [2.5, 97.5])
    assert [reached.saved_low, reached.saved_high] == pytest.approx(expected, abs=1.5)


def share_with_a_verdict(arms, looks, lead=0.0, experiments=1500):
    """Run `repeats: auto` on noise, and count the experiments that end with any verdict."""
    generator, decided = np.random.default_rng(0), 0
    for _ in range(experiments):
        areas, repeats = generator.normal(size=(arms, 200)), 10
        areas[0] += lead
        while repeats < 200 and not sequential.is_settled(areas[:, :repeats], looks):
            repeats = sequential.next_look(repeats, 200)
        decided += any(one.is_decided for one in statistics.paired_tests(areas[:, :repeats], looks))
    return decided / experiments


def test_automatic_repeats_keep_the_error_rate_that_plain_peeking_loses():
    looks = sequential.count_looks(10, 200)
    assert looks == 6
    assert share_with_a_verdict(2, looks) <= 0.05
    assert share_with_a_verdict(3, looks, experiments=500) <= 0.05
    assert share_with_a_verdict(2, looks=1, experiments=300) > 0.12
    assert share_with_a_verdict(2, looks, lead=0.5, experiments=100) > 0.95


def test_rank_tests_with_ties_agree_with_scipy_and_with_counting():
    scores = np.array([[3.0, 2, 1], [3, 3, 1], [2, 3, 1], [3, 1, 1]])
    tests, ranks = rank_tests(scores), stats.rankdata(-scores, axis=1)
    friedman = tests.friedman_statistic, tests.friedman_p
    assert friedman == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))
    shuffled = np.array(list(product(*map(permutations, ranks)))).sum(axis=1)
    sums = ranks.sum(axis=0)
    as_far = np.mean(np.abs(shuffled[:, 0] - shuffled[:, 2]) >= sums[2] - sums[0])
    assert tests.p_holm[1] == pytest.approx(3 * as_far)


def test_two_arms_get_wilcoxons_test():
    scores = np.random.default_rng(0).normal(size=(12, 2)) + np.array([0.8, 0])
    assert rank_tests(scores).p_holm == pytest.approx([stats.wilcoxon(*scores.T).pvalue])
    assert rank_tests(np.ones((5, 2))).p_holm == [1]
    assert [fewest_datasets(arms) for arms in (2, 3, 7)] == [6, 3, 3]


@pytest.mark.parametrize(("datasets", "arms"), [(8, 7), (20, 3), (10, 2)])
def test_the_test_across_data_sets_keeps_its_error_rate(datasets, arms):
    noise = np.random.default_rng(0).normal(size=(600, datasets, arms))
    wrong = sum(rank_tests(one).is_decided.any() for one in noise)
    assert wrong <= stats.binom.ppf(0.99, len(noise), 0.05)


def test_it_finds_an_arm_that_is_last_on_all_of_eight_data_sets():
    noise = np.random.default_rng(0).normal(size=(200, 8, 7))
    noise[:, :, 6] = -9
    against_last = np.triu_indices(7, 1)[1] == 6
    assert all(rank_tests(one).is_decided[against_last].any() for one in noise)
