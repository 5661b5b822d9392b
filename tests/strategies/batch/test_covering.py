"""core_set, typiclust, probcover and badge, by hand and beside scikit-activeml."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from askwell.geometry.space import Space
from askwell.strategies.batch.badge import GradientEmbeddings, weighted_draw
from askwell.strategies.batch.probcover import pure_squared_radius
from askwell.testing.trials import dataset_of, simulation
from tests.support.geometry import asked, blobs, logged, played, rows_of, scores_of, thinned

FEATURES, LABELS = blobs()
KNOWN = [0, 1, 2, 3, 4, 5]
PEER_LABELS = np.where(np.isin(np.arange(90), KNOWN), LABELS, np.nan)


@pytest.fixture
def peer():
    return pytest.importorskip("skactiveml.pool")


def test_core_set_starts_at_the_mean_and_goes_farthest():
    _, queries = asked([[0], [4], [5], [7], [11.5]], [0, 0, 1, 1, 1], [], "core_set", 4)
    assert rows_of(queries) == [2, 4, 0, 3]
    assert scores_of(queries) == [None, 6.5, 5, 2]


def test_core_set_is_within_twice_the_best_radius():
    features, labels = blobs(14)
    distances = cdist(features, features)
    best = min(distances[list(rows)].min(axis=0).max() for rows in combinations(range(14), 3))
    _, queries = asked(features, labels, [], "core_set", 3)
    assert distances[rows_of(queries)].min(axis=0).max() <= 2 * best


def test_core_set_agrees_with_scikit_activeml(peer):
    rows, utilities = peer.CoreSet().query(FEATURES, PEER_LABELS, None, 8, True)
    _, queries = asked(FEATURES, LABELS, KNOWN, "core_set", 8)
    assert rows_of(queries) == rows.tolist()
    np.testing.assert_allclose(scores_of(queries), np.nanmax(utilities, axis=1))


def test_typiclust_takes_the_most_typical_row_of_each_blob():
    features, labels = blobs(spread=0.1)
    _, queries = asked(features, labels, [], "typiclust", 3)
    assert sorted(labels[rows_of(queries)]) == [0, 1, 2]
    for query in queries:
        mates = np.flatnonzero(labels == labels[query.row])
        means = np.sort(cdist(features[mates], features[mates]))[:, 1:21].mean(axis=1)
        assert (query.row, query.score) == (mates[means.argmin()], pytest.approx(-means.min()))


@pytest.mark.parametrize("sample", [1000, 30])
def test_typiclust_passes_over_labelled_clusters(sample):
    features, labels = blobs(spread=0.1)
    for known in ([0, 1], [4, 5], [11, 12]):
        _, queries = asked(features, labels, known, {"name": "typiclust", "sample": sample})
        assert labels[queries[0].row] not in labels[known]


def test_typiclust_agrees_with_scikit_activeml_where_the_clusters_do(peer):
    """Elsewhere the two reach different local optima of k-means. Theirs is the inverse score."""
    features, labels = blobs(100, classes=4, spread=0.1)
    features, labels = features[:-1], labels[:-1]
    known = np.where(np.arange(99) < 2, labels, np.nan)
    rows, utilities = peer.TypiClust(k=20, random_state=0).query(features, known, None, 2, True)
    _, queries = asked(features, labels, [0, 1], "typiclust", 2)
    assert rows_of(queries) == rows.tolist()
    np.testing.assert_allclose(scores_of(queries), -1 / np.nanmax(utilities, axis=1), rtol=1e-6)


def test_probcover_takes_the_largest_radius_that_is_pure_enough():
    squared = cdist(FEATURES, FEATURES, "sqeuclidean")
    is_stranger = LABELS[:, None] != LABELS

    def purity(limit):
        return 1 - ((squared <= limit) & is_stranger).any(axis=1).mean()

    limit = pure_squared_radius(Space(FEATURES), LABELS)
    assert purity(limit) >= 0.95 > purity(limit * (1 + 1e-6))


@pytest.mark.parametrize("batch_size", [1, 5])
def test_probcover_gains_fall_and_then_it_goes_farthest(batch_size):
    strategy = {"name": "probcover", "radius": 2.5}
    queries = logged(played(FEATURES, LABELS, KNOWN, strategy, budget=25, batch_size=batch_size))
    distances, taken, gains = cdist(FEATURES, FEATURES), list(KNOWN), []
    for query in queries:
        nearest = distances[taken].min(axis=0)
        if (nearest > 2.5).any():
            counts = ((distances <= 2.5) & (nearest > 2.5)).sum(axis=1)
            assert query.score == counts[query.row] == counts.max()
            gains.append(query.score)
        else:
            assert query.row == nearest.argmax()
        taken.append(query.row)
    assert 3 < len(gains) < 25
    assert gains == sorted(gains, reverse=True)


@pytest.mark.filterwarnings("ignore:The maximum purity")
def test_probcover_agrees_with_scikit_activeml_at_one_radius(peer):
    """By default theirs picks a radius from a grid of ten, and ours finds the exact largest."""
    theirs, known = peer.ProbCover(deltas=[1.8], random_state=0), PEER_LABELS.copy()
    _, queries = asked(FEATURES, LABELS, KNOWN, {"name": "probcover", "radius": 1.8}, 6)
    for query in queries:
        _, (utilities,) = theirs.query(FEATURES, known, return_utilities=True)
        assert query.score == utilities[query.row] == np.nanmax(utilities)
        known[query.row] = LABELS[query.row]


@pytest.mark.parametrize("form", [np.asarray, thinned])
def test_badge_measures_the_gradients_that_it_never_forms(form):
    state, queries = asked(form(FEATURES), LABELS, KNOWN, "badge", 5)
    probabilities = state.model.predict_proba(state.pool)
    errors = probabilities - np.eye(3)[probabilities.argmax(axis=1)]
    inputs = state.pool.matrix @ np.eye(4)
    embedded = (errors[:, :, None] * inputs[:, None, :]).reshape(84, -1)
    np.testing.assert_allclose(GradientEmbeddings(state).squared_lengths, (embedded**2).sum(axis=1))
    taken = embedded[np.array(rows_of(queries)) - 6]
    nearest = [cdist(taken[[at]], taken[:at], "sqeuclidean").min() for at in range(1, 5)]
    np.testing.assert_allclose(scores_of(queries), [(embedded**2).sum(axis=1).max(), *nearest])


def test_badge_draws_in_proportion_to_squared_distance():
    features, labels = [[-1.0], [1.0], [0.5], [0.1], [-0.4]], [0, 1, 1, 1, 0]
    parzen = {"name": "parzen", "gamma": 1}
    batches = [
        asked(features, labels, [0, 1], "badge", 2, learner=parzen, seed=seed)[1]
        for seed in range(150)
    ]
    weights = {second.row: second.score for _, second in batches}
    assert len(weights) == 2 and max(weights.values()) > 2 * min(weights.values())
    share = np.mean([second.row == min(weights) for _, second in batches])
    assert share == pytest.approx(weights[min(weights)] / sum(weights.values()), abs=0.1)


def test_a_weighted_draw_is_a_search_of_the_running_sum():
    weights = np.random.default_rng(0).random(700) * (np.arange(700) % 300 > 140)
    running = weights.cumsum()
    for share in np.linspace(0, 1, 50, endpoint=False):
        assert weighted_draw(weights, share) == running.searchsorted(share * running[-1], "right")
    assert weighted_draw(weights, 1.0) == 599
    assert weighted_draw(0 * weights, 0.5) == -1


def test_badge_agrees_with_scikit_activeml(peer):
    """Theirs also counts the origin as a pick, so no distance exceeds the gradient's length."""
    from skactiveml.classifier import ParzenWindowClassifier

    classifier = ParzenWindowClassifier(metric_dict={"gamma": 0.3}, class_prior=0.001)
    rows, chances = peer.Badge(random_state=0).query(
        FEATURES, PEER_LABELS, classifier, batch_size=2, return_utilities=True
    )
    learner = {"name": "parzen", "gamma": 0.3}
    state, queries = asked(FEATURES, LABELS, KNOWN, "badge", learner=learner)
    assert rows_of(queries) == rows[:1]
    gradients = GradientEmbeddings(state)
    lengths, distances = gradients.squared_lengths, np.full(len(state.pool), np.inf)
    gradients.update_distances(distances, rows[0] - 6)
    ours = [lengths, np.minimum(distances, lengths)]
    expected = np.nan_to_num(chances[:, 6:])
    np.testing.assert_allclose(ours / np.sum(ours, axis=1, keepdims=True), expected, atol=1e-12)


@pytest.mark.parametrize("strategy", ["core_set", "typiclust", "probcover", "facility_location"])
def test_methods_without_a_model_suit_regression(strategy):
    dataset = dataset_of(FEATURES, FEATURES @ [1.0, 2, 3, 4])
    trial = simulation(dataset, strategy, split={"initial": 0}, budget=20, batch_size=5).finish()
    assert len({query["row"] for query in trial.queries}) == 20
    assert trial.curve["r2"][-1] > 0.9


@pytest.mark.parametrize("strategy", ["typiclust", "probcover", "facility_location", "fisher"])
def test_a_sample_smaller_than_the_budget_does_not_end_the_trial(strategy):
    run = played(FEATURES, LABELS, KNOWN, {"name": strategy, "sample": 8}, budget=24, batch_size=3)
    assert len(set(rows_of(logged(run))) - set(KNOWN)) == 24
