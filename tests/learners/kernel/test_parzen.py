import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize, scale

from askwell.core.learner import Reduction
from askwell.learners.kernel import rbf
from askwell.testing.trials import state_of
from tests.support.reference_learners import (
    GAMMA,
    PARZEN,
    assert_matches_refits,
    assert_same_bits_by_any_route,
    documents,
)

pytestmark = pytest.mark.filterwarnings("error")
either_layout = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])


@either_layout
@pytest.mark.parametrize(
    ("classes", "labelled", "rate", "rows"),
    [(2, 7, 0.4, 512), (11, 14, 0.4, 300), (11, 9, 0.4, 45), (3, 7, 400, 45)],
    ids=["two", "many", "unseen", "far-apart"],
)
def test_predictions_and_look_aheads_match_the_formula(
    monkeypatch, layout, classes, labelled, rate, rows
):
    monkeypatch.setattr(rbf, "BLOCK_VALUES", 2 * rows)
    features, labels = documents(classes, rate, rows)
    state = state_of(layout(features), labels, list(range(labelled)), learner=PARZEN)
    assert_matches_refits(state, PARZEN, features, labels)


@either_layout
def test_a_model_has_the_same_bits_however_it_was_reached(layout):
    features, labels = documents(3, rows=301)
    state = state_of(layout(features), labels, list(range(30)), learner=PARZEN)
    assert_same_bits_by_any_route(state)


@either_layout
@pytest.mark.parametrize("reduction", Reduction)
def test_a_look_ahead_has_the_same_bits_mirrored_in_blocks_and_from_the_gram_matrix(
    layout, reduction
):
    features, labels = documents(3, rows=601)
    state = state_of(layout(features), labels, list(range(9)), learner=PARZEN)
    pool, fit = state.pool, state.learner.fit
    mirrored = fit(state.evidence).look_ahead(pool, pool, reduction)
    in_blocks = fit(state.evidence).look_ahead(pool[:], pool, reduction)
    earlier = fit(state.evidence.subset(np.arange(8)))
    earlier.look_ahead(pool[:1], pool, reduction)
    from_gram = fit(state.evidence, earlier).look_ahead(pool, pool, reduction)
    np.testing.assert_array_equal(mirrored, in_blocks)
    np.testing.assert_array_equal(from_gram, in_blocks)


@either_layout
def test_the_kernel_is_gaussian_either_way_round(layout):
    features, labels = documents(2)
    state = state_of(layout(features), labels, [0, 1], learner=PARZEN)
    points, expected = state.problem.points, rbf_kernel(features[:4], features, GAMMA)
    np.testing.assert_allclose(state.model.kernel(points[:4], points), expected)
    np.testing.assert_allclose(state.model.kernel(points, points[:4]), expected.T)


def default_model(features, labels, labelled):
    state = state_of(features, labels, labelled, learner="parzen")
    return state.model, (state.model.predict(state.pool) == labels[state.pool.rows]).mean()


def test_the_default_gamma_classifies_a_table_in_any_unit():
    features, labels = load_digits(return_X_y=True)
    labelled = list(range(0, len(labels), 17))
    model, accuracy = default_model(scale(features), labels, labelled)
    assert accuracy > 0.8
    in_other_unit, _ = default_model(1000 * scale(features), 9 - labels, labelled[:20])
    assert in_other_unit.gamma == pytest.approx(model.gamma / 1e6)


def test_the_default_gamma_is_not_swayed_by_the_commoner_class_in_text():
    labels = np.arange(400) % 2
    rates = 0.01 + 0.09 * (np.arange(600) % 2 == labels[:, None])
    text = sparse.csr_array(normalize(np.random.default_rng(0).poisson(rates)))
    _, accuracy = default_model(text, labels, [*range(0, 60, 2), *range(1, 40, 2)])
    assert accuracy > 0.85


@either_layout
def test_identical_rows_have_a_default_gamma(layout):
    state = state_of(layout(np.full((6, 2), 0.1)), [0, 0, 1, 1, 0, 1], [0, 1, 2], learner="parzen")
    np.testing.assert_allclose(
        state.model.predict_proba(state.pool)[0], [2.001 / 3.002, 1.001 / 3.002]
    )
