import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as ReferenceKMeans
from sklearn.metrics.pairwise import cosine_similarity

from askwell.geometry import neighbours, ward
from askwell.geometry.kmeans import KMeans
from askwell.geometry.nearest_centres import NearestCentres
from askwell.geometry.nearest_labelled import nearest_labelled
from askwell.geometry.space import Space, space_of
from askwell.numerics.arrays import dense
from askwell.testing.trials import dataset_of, simulation, state_of
from tests.support.geometry import blobs, played, thinned

either_form = pytest.mark.parametrize("form", [np.asarray, thinned], ids=["dense", "sparse"])


@either_form
def test_distances_and_cosines_match_scipy(form):
    features, _ = blobs()
    features[5] = 0
    space, plain = Space(form(features)), dense(form(features))
    some = space.points[np.array([7, 5, 80])]
    np.testing.assert_allclose(
        space.squared_distances(some), cdist(plain[some.rows], plain, "sqeuclidean"), atol=1e-12
    )
    np.testing.assert_allclose(
        space.cosines(some), cosine_similarity(plain[some.rows], plain), atol=1e-12
    )
    assert space.squared_distances_from(7)[7] == 0


@either_form
def test_the_nearest_label_follows_the_run(form):
    features, labels = blobs()
    state = played(form(features), labels, [0, 1, 2], "core_set", budget=9, batch_size=3).state
    plain = dense(form(features))
    expected = cdist(plain, plain[state.evidence.rows], "sqeuclidean").min(axis=1)
    np.testing.assert_allclose(nearest_labelled(state), expected, atol=1e-12)


def test_distances_are_scaled_even_for_a_learner_that_sees_raw_numbers():
    features, labels = blobs()
    dataset = dataset_of(np.abs(features) * [1, 1000, 1, 1], labels)
    raw, scaled = (
        simulation(dataset, "core_set", learner=learner, budget=5).finish()
        for learner in ("naive_bayes", "parzen")
    )
    assert raw.queries == scaled.queries


def test_an_empty_text_is_nobodys_neighbour():
    texts = sparse.csr_array([[0.6, 0.8, 0, 0], [0.28, 0, 0.96, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
    space = space_of(state_of(texts, [0, 1, 0, 1], [0, 1], learner="parzen").problem)
    assert neighbours.nearest_others(space, 1).rows.ravel().tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("method", ["pairs", "sparse pairs", "tree"])
def test_neighbours_match_a_full_sort(method, monkeypatch):
    monkeypatch.setattr("askwell.geometry.space._BLOCK_VALUES", 1000)
    if method == "tree":
        monkeypatch.setattr(neighbours, "_MIN_TREE_ROWS", 0)
    features, _ = blobs()
    features[:9] = features[0]
    matrix = thinned(features) if method == "sparse pairs" else features
    found = neighbours.nearest_others(Space(matrix), 5)
    distances = cdist(dense(matrix), dense(matrix), "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    expected = np.sort(distances)[:, :5]
    np.testing.assert_allclose(found.squared_distances, expected, atol=1e-12)
    np.testing.assert_allclose(np.take_along_axis(distances, found.rows, 1), expected, atol=1e-12)


@either_form
def test_k_means_takes_scikit_learns_steps(form):
    matrix = form(blobs(spread=1.5)[0])
    plain, start = dense(matrix), np.arange(90) % 7
    centres = np.array([plain[start == cluster].mean(axis=0) for cluster in range(7)])
    expected = ReferenceKMeans(7, init=centres, n_init=1, tol=0).fit_predict(plain)
    np.testing.assert_array_equal(KMeans(Space(matrix), start).cluster_of, expected)


@either_form
def test_grown_clusters_are_settled(form):
    matrix, generator = form(blobs(200, spread=1.5)[0]), np.random.default_rng(0)
    clusters = KMeans.of(Space(matrix), 3, generator)
    for count in (4, 5, 12, 13):
        clusters.grow(count, generator)
        centres = dense(clusters.centres(np.arange(count)))
        np.testing.assert_array_equal(clusters.cluster_of, cdist(dense(matrix), centres).argmin(1))


@pytest.mark.parametrize("columns", [4, 200], ids=["recomputed", "cached"])
def test_only_moved_centres_are_measured_and_every_row_still_finds_its_nearest(columns):
    generator = np.random.default_rng(0)
    rows, centres = generator.normal(size=(300, columns)), generator.normal(size=(23, columns))
    nearest, found = NearestCentres.of(Space(rows)), np.zeros(300, np.int64)
    is_filled = np.arange(23) != 7
    for moved in (23, 3, 1, 15):
        has_moved = generator.permutation(23) < moved
        centres[has_moved] += generator.normal(size=(moved, columns))
        found = nearest.update(centres.__getitem__, found, has_moved, is_filled)
        distances = np.where(is_filled, cdist(rows, centres, "sqeuclidean"), np.inf)
        np.testing.assert_array_equal(found, distances.argmin(axis=1))
        np.testing.assert_allclose(nearest.squared_distances, distances.min(axis=1))


def test_k_means_makes_no_more_clusters_than_there_are_distinct_rows():
    features = blobs(3)[0][np.arange(30) % 3]
    clusters = KMeans.of(Space(features), 10, np.random.default_rng(0))
    assert sorted(clusters.sizes[clusters.sizes > 0]) == [10, 10, 10]


def clusters_of(tree):
    return {frozenset(tree.members(node).tolist()) for node in range(len(tree.sizes))}


def tree_of(matrix):
    labels = np.arange(matrix.shape[0]) % 2
    return ward.ward_tree(state_of(matrix, labels, [0, 1], learner="parzen").problem)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_small_ward_tree_is_scipys(form):
    features, _ = blobs()
    _, nodes = hierarchy.to_tree(hierarchy.ward(features), rd=True)
    assert clusters_of(tree_of(form(features))) == {frozenset(node.pre_order()) for node in nodes}


@pytest.mark.parametrize("spread", [0.2, 0], ids=["blobs", "copies"])
def test_a_large_ward_tree_keeps_distinct_groups_whole(spread, monkeypatch):
    monkeypatch.setattr(ward, "MAX_EXACT_ROWS", 16)
    features, labels = blobs(120, spread=spread)
    tree = tree_of(features)
    assert len(clusters_of(tree)) == 239
    assert {frozenset(np.flatnonzero(labels == label)) for label in range(3)} <= clusters_of(tree)
    for node in range(120, 239):
        left, right = tree.children[node]
        assert tree.parents[left] == tree.parents[right] == node > max(left, right)
        assert tree.members(node).tolist() == [*tree.members(left), *tree.members(right)]
