import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import subspace_angles
from sklearn.preprocessing import normalize

from askwell.core.points import Points
from askwell.geometry.projection import UnitProjection
from askwell.testing.trials import simulation, state_of

PLAIN = {"name": "cluster_tree", "cluster_weight": 1e9, "tolerance": 0}


def at_angles(*degrees):
    radians = np.radians(np.concatenate(degrees, axis=None))
    return sparse.csr_array(np.column_stack([np.cos(radians), np.sin(radians)]))


def leaves_of(state):
    return sorted(members.tolist() for _, members in state.model.leaves(state.problem.points))


def asked(state, count):
    return state.plan.strategy.ask(state, count)


def test_two_blobs_with_a_label_each_give_two_leaves_and_no_errors():
    labels = np.arange(40) // 20
    blobs = 5 * np.eye(3)[labels] + np.random.default_rng(0).normal(0, 0.3, (40, 3))
    state = state_of(blobs, labels, [0, 20], "cluster_tree")
    assert leaves_of(state) == [[*range(20)], [*range(20, 40)]]
    beliefs = state.model.predict_proba(state.problem.points)
    np.testing.assert_allclose(beliefs, np.array([[0.75, 0.25], [0.25, 0.75]])[labels])


def test_leaves_partition_the_rows_and_their_labels_agree(topics):
    state = simulation(topics, "cluster_tree", learner=PLAIN, budget=30).finish().run.state
    leaves = state.model.leaves(state.problem.points)
    rows = np.concatenate([members for _, members in leaves])
    assert sorted(rows) == [*range(len(state.problem.points))]
    assert sum(leaf.label_counts.sum() for leaf, _ in leaves) == 40
    assert len(leaves) > 3
    assert max(np.count_nonzero(leaf.label_counts) for leaf, _ in leaves) == 1


def test_the_root_is_split_as_by_plain_spherical_k_means():
    vectors = normalize(np.random.default_rng(1).random((200, 6)))
    centres = vectors[:3]
    for _ in range(20):
        nearest = (vectors @ centres.T).argmax(axis=1)
        centres = normalize([vectors[nearest == part].mean(axis=0) for part in range(3)])
    state = state_of(sparse.csr_array(vectors), np.arange(200) % 3, [0, 1, 2], learner=PLAIN)
    np.testing.assert_allclose(state.model.root.centres, centres, atol=1e-6)


def test_unlabelled_rows_move_the_boundary_into_the_gap():
    rows, labels = at_angles(np.arange(0, 32, 2), np.arange(50, 82, 2)), [0] * 16 + [1] * 16

    def errors(weight):
        state = state_of(rows, labels, [0, 16], learner=PLAIN | {"cluster_weight": weight})
        return np.count_nonzero(state.model.predict(state.problem.points) != labels)

    # With the labels alone the boundary is at 25 degrees.
    assert (errors(0), errors(20)) == (3, 0)


def test_a_stray_label_splits_a_cluster_only_beyond_the_tolerance():
    rows, labels = at_angles(np.arange(12), np.arange(80, 90)), [1] + [0] * 11 + [1] * 10
    for tolerance, first_class in ((0, 1), (0.1, 0)):
        state = state_of(rows, labels, [*range(22)], learner=PLAIN | {"tolerance": tolerance})
        assert state.model.predict(state.problem.points)[0] == first_class


def test_rows_in_one_direction_are_told_apart_in_a_table():
    places, labels = np.array([[1.0], [1.1], [1.2], [5], [5.1], [5.2]]), [0, 0, 0, 1, 1, 1]
    state = state_of(places, labels, [0, 5], "cluster_tree")
    assert state.model.predict(state.problem.points).tolist() == labels


@pytest.mark.parametrize(("pick", "rows"), [("boundary", [6, 5, 7]), ("farthest", [6, 3, 7])])
def test_a_batch_goes_where_errors_are_expected(pick, rows):
    angles, labels = at_angles([0, 2, 4, 10, 14, 17, 20], [80, 85, 87, 90]), [0] * 7 + [1] * 4
    state = state_of(angles, labels, [0, 10], {"name": "cluster_tree", "pick": pick})
    queries = asked(state, 4)
    # Both leaves have an error of 1/4; one has 6 open rows and the other 3.
    assert [query.score for query in queries] == [6 / 4, 3 / 4, 5 / 4 / 2, 4 / 4 / 3]
    assert [queries[at].row for at in (0, 2, 1)] == rows


def test_an_empty_text_is_asked_about_last():
    rows = sparse.vstack([at_angles([0, 5, 10, 80, 90]), sparse.csr_array((1, 2))], "csr")
    for pick in ("boundary", "farthest"):
        state = state_of(rows, [0, 0, 0, 1, 1, 0], [0, 4], {"name": "cluster_tree", "pick": pick})
        assert [query.row for query in asked(state, 9)][-1] == 5


def test_directions_span_the_leading_singular_vectors():
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(80, 4)) @ generator.normal(size=(4, 50))
    matrix += generator.normal(0, 0.1, matrix.shape)
    points = Points(sparse.csr_array(matrix))
    exact = normalize(matrix @ np.linalg.svd(matrix)[2][:4].T)
    assert subspace_angles(UnitProjection(points, 4, generator)(points), exact).max() < 1e-6


def test_the_tree_stops_by_itself_and_keeps_its_best_round(topics):
    rule = {"name": "cost_performance", "every": 5, "price": 0.005}
    trial = simulation(topics, "cluster_tree", stop_when=rule, batch_size=5).finish()
    stop = trial.run.stops["cost_performance"]
    assert trial.run.stop_reason == "cost_performance"
    assert stop.kept_round + 2 == stop.round == trial.rounds
