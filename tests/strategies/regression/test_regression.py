import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from askwell.strategies.regression.gaussian_process import expected_excess
from askwell.testing.trials import dataset_of, simulation, state_of

FEATURES = np.random.default_rng(0).normal(size=(60, 3))
TARGETS = 4 - ((FEATURES - 0.5) ** 2).sum(axis=1)
KERNEL = {"gamma": 0.5, "noise": 0.01}
NAMES = [
    "committee_variance",
    "model_change",
    "gp_variance",
    "greedy_sampling",
    "upper_confidence",
    "expected_improvement",
]


def scores_of(state):
    return state.plan.strategy.score(state, state.pool)


def picks(state, count):
    return [query.row for query in state.plan.strategy.ask(state, count)]


def reference(rows, **options):
    process = GaussianProcessRegressor(RBF(1.0), alpha=0.01, optimizer=None, **options)
    return process.fit(FEATURES[rows], TARGETS[rows]).predict(FEATURES, return_std=True)


@pytest.mark.parametrize("name", ["committee_variance", "model_change"])
def test_members_that_agree_score_zero(name):
    targets = np.where(np.arange(60) < 8, 2.0, TARGETS)
    np.testing.assert_allclose(
        scores_of(state_of(FEATURES, targets, range(8), name)), 0, atol=1e-12
    )


def test_model_change_is_the_mean_length_of_the_members_gradients():
    state = state_of(FEATURES, TARGETS, range(8), "model_change")
    extended = np.column_stack([FEATURES[8:], np.ones(52)])
    gradients = [
        (state.model.predict(state.pool) - member.predict(state.pool))[:, None] * extended
        for member in state.plan.strategy.models(state)
    ]
    assert len(gradients) == 5
    np.testing.assert_allclose(scores_of(state), np.linalg.norm(gradients, axis=2).mean(axis=0))


def test_variance_ignores_targets_and_allows_for_each_pick():
    arm, rows = {"name": "gp_variance", **KERNEL}, list(range(5))
    state = state_of(FEATURES, -7 * TARGETS, rows, arm)
    before = scores_of(state)
    np.testing.assert_allclose(before, reference(rows)[1][5:] ** 2, atol=1e-10)
    for _ in range(4):
        rows.append(int(reference(rows)[1].argmax()))
    assert picks(state, 4) == rows[5:]
    later = state_of(FEATURES, TARGETS, rows, arm)
    assert (scores_of(later) <= before[later.pool.rows - 5]).all()


@pytest.mark.parametrize(
    ("learner", "settings"), [("ridge", KERNEL), ({"name": "gaussian_process", **KERNEL}, {})]
)
def test_search_scores_agree_with_scikit_learns_process(learner, settings):
    means, deviations = (values[8:] for values in reference(np.arange(8), normalize_y=True))
    excess = means - TARGETS[:8].max()
    standard = excess / deviations
    for name, expected in {
        "upper_confidence": means + 2 * deviations,
        "expected_improvement": excess * norm.cdf(standard) + deviations * norm.pdf(standard),
    }.items():
        state = state_of(FEATURES, TARGETS, range(8), {"name": name, **settings}, learner=learner)
        np.testing.assert_allclose(scores_of(state), expected, atol=1e-9)


def test_expected_excess_worked_by_hand():
    found = expected_excess(np.array([0.0, 2, -2, 0]), np.array([1.0, 0, 0, 0]))
    assert found == pytest.approx([0.3989, 2, 0, 0], abs=1e-4)


@pytest.mark.parametrize("distance", ["inputs", "targets", "both"])
def test_greedy_sampling_follows_its_definition(distance):
    state = state_of(FEATURES, TARGETS, range(5), {"name": "greedy_sampling", "distance": distance})
    values = np.concatenate([TARGETS[:5], state.model.predict(state.pool)])
    apart = {"inputs": cdist(FEATURES, FEATURES), "targets": np.abs(values - values[:, None])}
    gaps = apart.get(distance, apart["inputs"] * apart["targets"])
    rows = list(range(5))
    for _ in range(4):
        rows.append(int(gaps[:, rows].min(axis=1).argmax()))
    assert picks(state, 4) == rows[5:]


def test_greedy_sampling_is_k_center_until_there_is_a_model():
    greedy, k_center = (state_of(FEATURES, TARGETS, [3], arm) for arm in (NAMES[3], "core_set"))
    assert picks(greedy, 3) == picks(k_center, 3)


@pytest.mark.parametrize("name", NAMES)
def test_the_targets_unit_changes_no_query(name):
    usual, tiny = (
        simulation(dataset_of(FEATURES, unit * TARGETS), name, budget=6).finish().queries
        for unit in (1, 1e-15)
    )
    assert [query["row"] for query in usual] == [query["row"] for query in tiny]


@pytest.mark.parametrize("name", ["upper_confidence", "expected_improvement"])
def test_search_finds_the_peak_with_the_default_learner(name):
    features = np.random.default_rng(1).normal(size=(600, 3))
    targets = -((features - 0.5) ** 2).sum(axis=1)
    trial = simulation(dataset_of(features, targets), name, budget=40).finish()
    third_best = np.sort(targets[trial.run.state.problem.file_rows])[-3]
    assert trial.curve["best_target"][0] < third_best <= trial.curve["best_target"][-1]
