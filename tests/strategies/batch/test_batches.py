"""Greedy batches, each beside a plain search of its own formula."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity

from askwell.errors import InvalidInput
from askwell.strategies.batch.kernel_batches import kernel_k_means
from tests.support.geometry import asked, blobs, played, rows_of, scores_of, thinned

FEATURES, LABELS = blobs(45, spread=1.5)
KNOWN, POOL = list(range(6)), list(range(6, 45))


def plain_greedy(objective, count, pool=POOL):
    batch, gains = [], []
    for _ in range(count):
        best = max(
            (row for row in pool if row not in batch), key=lambda row: objective([*batch, row])
        )
        gains.append(objective([*batch, best]) - objective(batch))
        batch.append(best)
    return batch, gains


def coverage(features, weights, pool=POOL):
    similarity = np.maximum(cosine_similarity(features), 0)
    return lambda batch: np.sum(weights * similarity[KNOWN + list(batch)].max(axis=0)[pool])


@pytest.mark.parametrize("form", [np.asarray, thinned])
@pytest.mark.parametrize("weights", ["uniform", "entropy"])
def test_lazy_facility_location_equals_plain_greedy(weights, form):
    strategy = {"name": "facility_location", "weights": weights}
    state, queries = asked(form(FEATURES), LABELS, KNOWN, strategy, 3)
    doubts = entropy(state.model.predict_proba(state.pool), axis=1)
    rows, gains = plain_greedy(coverage(form(FEATURES), doubts if weights == "entropy" else 1), 3)
    assert rows_of(queries) == rows
    np.testing.assert_allclose(scores_of(queries), gains)


def test_facility_location_is_near_the_best_batch():
    objective = coverage(FEATURES[:20], 1, POOL[:14])
    best = max(map(objective, combinations(POOL[:14], 3))) - objective([])
    _, queries = asked(FEATURES[:20], LABELS[:20], KNOWN, "facility_location", 3)
    assert (1 - 1 / np.e) * best <= sum(scores_of(queries)) <= best + 1e-12


def test_entropy_weights_need_probabilities():
    with pytest.raises(InvalidInput, match="needs class probabilities"):
        asked(
            FEATURES,
            LABELS,
            KNOWN,
            {"name": "facility_location", "weights": "entropy"},
            learner="svm",
        )


def variances(state):
    return (1 - (state.model.predict_proba(state.problem.points) ** 2).sum(axis=1)) / 2


def test_fisher_equals_plain_greedy():
    state, queries = asked(FEATURES, LABELS, KNOWN, "fisher", 6, learner="logistic")
    v, squares = variances(state), cosine_similarity(FEATURES) ** 2

    def objective(batch):
        rest = [row for row in POOL if row not in batch]
        return v[POOL].sum() / 0.01 - (v / (0.01 + v[batch] @ squares[batch]))[rest].sum()

    rows, gains = plain_greedy(objective, 6)
    assert rows_of(queries) == rows
    np.testing.assert_allclose(scores_of(queries), gains)
    assert gains == sorted(gains, reverse=True) and gains[-1] >= 0


def test_fisher_on_orthogonal_rows_takes_the_largest_variances():
    features = np.vstack([np.ones(6), -np.ones(6), np.diag([3, 0.5, 2, 0.1, 1, 4])])
    state, queries = asked(features, [0, 1] * 4, [0, 1], "fisher", 3, learner="logistic")
    assert rows_of(queries) == (2 + np.argsort(-variances(state)[2:])[:3]).tolist() == [5, 3, 6]


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("balance", [0.2, 0.5, 0.9])
def test_angle_diversity_follows_its_formula(kernel, balance, monkeypatch):
    monkeypatch.setattr("askwell.strategies.batch.kernel_batches._FIRST_SHORTLIST", 1)
    strategy, learner = (
        {"name": "angle_diversity", "balance": balance},
        {"name": "svm", "kernel": kernel},
    )
    state, queries = asked(FEATURES, LABELS, KNOWN, strategy, 6, learner=learner)
    points = state.problem.points
    gram = state.model.kernel(points, points)
    cosines = np.abs(gram) / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    outputs = np.abs(state.model.decision_values(points)).min(axis=1)
    batch = []
    for query in queries:
        costs = balance * outputs + (1 - balance) * cosines[batch].max(axis=0, initial=0)
        costs[KNOWN + batch] = np.inf
        assert (query.row, query.score) == (costs.argmin(), pytest.approx(-costs.min()))
        batch.append(query.row)


@pytest.mark.parametrize(
    "strategy", [{"name": "angle_diversity", "balance": 1}, {"name": "mclu_ecbd", "shortlist": 1}]
)
def test_without_diversity_they_take_the_rows_nearest_the_hyperplane(strategy):
    batches = [
        rows_of(asked(FEATURES, LABELS % 2, KNOWN, each, 5, learner="svm")[1])
        for each in (strategy, "min_hyperplane")
    ]
    assert batches[0] == batches[1]


def test_mclu_ecbd_takes_the_least_confident_of_each_cluster():
    near = [[side, height] for height in (-9, 0, 9) for side in (0.1, 0.2, 0.3, 0.4)]
    features = np.array([[-1, 0], [1, 0], *near, [5, 0], [-5, 9]]) * [1, 1.0]
    features[2:6, 0] /= 10
    learner = {"name": "svm", "kernel": "linear"}
    _, queries = asked(features, features[:, 0] > 0, [0, 1], "mclu_ecbd", 3, learner=learner)
    assert sorted(rows_of(queries)) == [2, 6, 10]
    np.testing.assert_allclose(scores_of(queries), [-0.02, -0.2, -0.2], atol=1e-5)


def test_kernel_k_means_ends_with_each_row_nearest_its_own_mean():
    cluster_of = kernel_k_means(FEATURES @ FEATURES.T, 5)
    means = np.array([FEATURES[cluster_of == cluster].mean(axis=0) for cluster in range(5)])
    nearest = np.linalg.norm(FEATURES[:, None] - means, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(cluster_of, nearest)


def test_discriminative_batch_without_a_shortlist_equals_exhaustive_search():
    features, labels = FEATURES[:14], LABELS[:14]
    strategy = {"name": "discriminative_batch", "shortlist": "all", "guesses": "all", "alpha": 0.5}
    _, queries = asked(features, labels, KNOWN, strategy, 2, learner="logistic")

    def objective(rows, guesses):
        model = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(features[rows], guesses)
        probabilities = model.predict_proba(features)
        doubt = entropy(np.delete(probabilities, rows, axis=0), axis=1).sum()
        return np.log(probabilities[rows, guesses]).sum() - 0.5 * doubt

    rows, guesses = list(KNOWN), list(labels[KNOWN])
    for query in queries:
        options = product(set(range(14)) - set(rows), range(3))
        best = max(
            (objective([*rows, row], [*guesses, guess]), row, guess) for row, guess in options
        )
        assert (query.score, query.row, query.note) == (pytest.approx(best[0], abs=1e-3), *best[1:])
        rows.append(query.row)
        guesses.append(query.note)


def test_a_wrong_guess_brings_one_round_of_entropy_sampling():
    labels = np.random.default_rng(0).permutation(LABELS)
    strategy = {"name": "discriminative_batch", "shortlist": 4}
    log = played(FEATURES, labels, KNOWN, strategy, budget=14).state.log
    guessed = [answer.query.note is not None for (answer,) in log]
    wrong = [answer.query.note not in (None, answer.label) for (answer,) in log]
    assert any(wrong)
    assert guessed == [True, *(not was_wrong for was_wrong in wrong[:-1])]
