from math import log

import numpy as np
import pytest
from scipy import sparse
from scipy.special import rel_entr, softmax

from askwell.core.dataset import BlockKind
from askwell.errors import InvalidInput
from askwell.strategies.uncertainty.bayes_committee import mean_divergences
from askwell.strategies.uncertainty.committee import mean_divergence, vote_entropy
from askwell.testing.conformance import CHECKS, Case, case_for
from askwell.testing.trials import dataset_of, simulation, state_of

CLASSES = np.arange(45) % 3
FEATURES = np.random.default_rng(0).normal(size=(45, 4)) + np.eye(4)[CLASSES]
COUNTS = np.random.default_rng(0).poisson(0.2 + 0.6 * (np.arange(24) % 3 == CLASSES[:, None]))


def scores_of(state):
    return state.plan.strategy.score(state, state.pool)


def test_opposed_members_score_ln_2():
    assert mean_divergence(np.array([[[1.0, 0]], [[0, 1.0]]])) == pytest.approx([log(2)])
    assert vote_entropy(np.array([[0, 1], [1, 1]]), 2) == pytest.approx([log(2), 0])


@pytest.mark.parametrize("measure", ["vote_entropy", "soft_vote_entropy", "mean_kl"])
def test_each_measure_follows_its_definition_with_mixed_members(measure):
    members = ["logistic", "parzen", {"name": "gaussian_process", "gamma": 1}]
    arm = {"name": "committee", "measure": measure, "members": members}
    state = state_of(FEATURES, CLASSES, range(12), arm)
    models = state.plan.strategy.models(state)
    assert [model.learner.name for model in models] == ["logistic", "parzen", "gaussian_process"]
    assert len({model.evidence.rows.tobytes() for model in models}) == 3
    each = np.array([model.predict_proba(state.pool) for model in models])
    expected = {
        "vote_entropy": -rel_entr(np.eye(3)[each.argmax(axis=2)].mean(axis=0), 1).sum(axis=1),
        "soft_vote_entropy": -rel_entr(each.mean(axis=0), 1).sum(axis=1),
        "mean_kl": rel_entr(each, each.mean(axis=0)).sum(axis=2).mean(axis=0),
    }
    np.testing.assert_allclose(scores_of(state), expected[measure], atol=1e-12)


@pytest.mark.parametrize("name", ["committee", "bald", "committee_variance", "bayes_committee"])
@pytest.mark.parametrize("members", [1, ["logistic"]])
def test_a_committee_of_one_is_refused(name, members):
    with pytest.raises(InvalidInput) as refusal:
        simulation(dataset_of(FEATURES, CLASSES), {"name": name, "members": members})
    assert refusal.value.errors[0].field == "strategies.0.members"


def test_only_votes_do_without_probabilities():
    dataset, soft = dataset_of(FEATURES, CLASSES), {"name": "committee", "measure": "mean_kl"}
    assert len(simulation(dataset, "committee", learner="svm", budget=2).finish().queries) == 2
    with pytest.raises(InvalidInput, match="class probabilities"):
        simulation(dataset, soft, learner="svm")
    with pytest.raises(InvalidInput, match="svm does not give; replace that member"):
        simulation(dataset, soft | {"members": ["logistic", "svm"]})
    with pytest.raises(InvalidInput, match="real-valued target"):
        simulation(dataset, soft | {"members": ["logistic", "ridge"]})


def test_bald_is_the_mean_divergence_of_twenty_members():
    committee = {"name": "committee", "measure": "mean_kl", "members": 20}
    bald, same = (state_of(FEATURES, CLASSES, range(9), arm) for arm in ("bald", committee))
    np.testing.assert_allclose(scores_of(bald), scores_of(same))


def test_bald_on_a_gaussian_process_approaches_the_mutual_information():
    arm = {"name": "bald", "members": 200}
    state = state_of(FEATURES, CLASSES, range(9), arm, learner="gaussian_process")
    logits = np.log(state.model.predict_proba(state.pool))
    shocks = np.random.default_rng(0).normal(size=(4000, 1, 3))
    draws = softmax(
        logits + 8 * shocks * state.model.predict_deviation(state.pool)[:, None], axis=2
    )
    expected = rel_entr(draws, draws.mean(axis=0)).sum(axis=2).mean(axis=0)
    np.testing.assert_allclose(scores_of(state), expected, atol=0.12)  # 200 draws' sampling error


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_bald_conforms_on_posterior_draws(check):
    case = case_for("bald")
    check(Case("bald", case.dataset, case.settings | {"learner": "gaussian_process"}))


def test_document_divergences_follow_their_definition():
    counts = np.vstack([COUNTS[:9], np.zeros(24)])
    own = counts[:9] / counts[:9].sum(axis=1, keepdims=True)
    mixed = 0.3 * own + 0.7 * counts.sum(axis=0) / counts.sum()
    expected = [rel_entr(own, mixture).sum(axis=1).mean() for mixture in mixed]
    np.testing.assert_allclose(mean_divergences(sparse.csr_array(counts), 0.3), [*expected, np.inf])


def test_the_bayes_committee_weighs_disagreement_by_density():
    counts = sparse.csr_array(np.vstack([COUNTS[:-1], np.zeros(24)]))
    plain, weighed = (
        scores_of(state_of(counts, CLASSES, range(6), arm, learner="naive_bayes"))
        for arm in ({"name": "bayes_committee", "beta": beta, "iterations": 1} for beta in (0, 3))
    )
    assert plain[-1] == weighed[-1] == 0
    divergences = mean_divergences(counts, 0.5)
    densities = np.exp(-3 * (divergences[6:-1] - divergences.min()))
    assert plain[:-1].min() > 0 and 0 < densities.min() < densities.max() <= 1
    np.testing.assert_allclose(weighed[:-1], plain[:-1] * densities)


@pytest.mark.parametrize(
    "arm", ["bayes_committee", {"name": "committee", "members": ["naive_bayes", "logistic"]}]
)
def test_members_see_their_own_features_whatever_the_arms_learner(arm):
    dataset = dataset_of(sparse.csr_array(COUNTS), CLASSES, BlockKind.WORDS)
    first, second = (
        simulation(dataset, arm, learner=learner, budget=3).finish()
        for learner in ("naive_bayes", "parzen")
    )
    assert first.queries == second.queries
