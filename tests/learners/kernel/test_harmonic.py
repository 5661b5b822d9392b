import numpy as np
import pytest
from scipy.spatial.distance import cdist

from askwell.core.learner import Model, Reduction
from askwell.core.points import Points
from askwell.errors import InvalidInput
from askwell.learners.kernel import harmonic
from askwell.testing.trials import dataset_of, simulation, state_of
from tests.support.geometry import blobs, path_edges, played

FEATURES, LABELS = blobs(60, spread=1.5)


@pytest.fixture(params=["stored", "solved"])
def either_size(request, monkeypatch):
    if request.param == "solved":
        monkeypatch.setattr(harmonic, "MAX_DENSE_ROWS", 0)


def plain_graph():
    distances = cdist(FEATURES, FEATURES)
    tenth = np.sort(distances)[:, 10]
    is_chosen = (distances <= tenth[:, None]) & (distances > 0)
    return (is_chosen | is_chosen.T) * np.exp(
        -(distances**2) / (2 * tenth.mean() ** 2)
    ), tenth.mean()


def plain_solve(known):
    weights, _ = plain_graph()
    free = np.setdiff1d(range(60), known)
    laplacian = np.diag(weights.sum(axis=1) + 1e-6) - weights
    solved = np.eye(3)[LABELS]
    pull = weights[np.ix_(free, known)] @ solved[known] + 1e-6 / 3
    solved[free] = np.linalg.solve(laplacian[np.ix_(free, free)], pull)
    return solved


def test_a_path_is_interpolated_and_an_unlabelled_part_is_uniform(either_size):
    learner = {"name": "harmonic", "edges": [*path_edges(5), [5, 6]]}
    state = state_of(np.zeros((8, 1)), [0, 0, 0, 1, 1, 0, 0, 1], [0, 4], learner=learner)
    ones = state.model.predict_proba(state.problem.points)[:, 1]
    np.testing.assert_allclose(ones, [0, 0.25, 0.5, 0.75, 1, 0.5, 0.5, 0.5], atol=1e-5)


def test_updates_match_a_fresh_solve(either_size):
    state = played(FEATURES, LABELS, [0, 1, 2], "margin", learner="harmonic", budget=40).state
    expected = plain_solve(state.evidence.rows)
    np.testing.assert_allclose(state.model.predict_proba(state.problem.points), expected, atol=1e-8)


def test_a_bootstrap_with_repeated_rows_fits(either_size):
    state = state_of(FEATURES, LABELS, range(12), learner="harmonic")
    resampled = state.evidence.bootstrap(1)
    found = state.learner.fit(resampled).predict_proba(state.problem.points)
    np.testing.assert_allclose(found, plain_solve(np.unique(resampled.rows)), atol=1e-8)


def test_a_new_point_takes_the_weighted_mean_of_its_nearest_rows():
    model = state_of(FEATURES, LABELS, range(6), learner="harmonic").model
    new = np.vstack([blobs(5, seed=1)[0], np.full(4, 1e4)])
    distances = cdist(new, FEATURES, "sqeuclidean")
    distances -= distances.min(axis=1, keepdims=True)
    is_near = distances <= np.sort(distances)[:, 9:10]
    weights = is_near * np.exp(-distances / (2 * plain_graph()[1] ** 2))
    expected = weights @ plain_solve(np.arange(6)) / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(Points(new)), expected, atol=1e-8)


@pytest.mark.parametrize("reduction", Reduction)
def test_the_look_ahead_matches_refits(reduction, either_size):
    state = state_of(FEATURES, LABELS, range(6), learner="harmonic")
    model, candidates = state.model, state.pool[:3]
    for targets in (state.problem.points[2:40], Points(blobs(9, seed=1)[0])):
        expected = Model.look_ahead(model, candidates, targets, reduction)
        found = model.look_ahead(candidates, targets, reduction)
        np.testing.assert_allclose(found, expected, atol=1e-8)


def test_predictions_after_a_label_match_refits():
    state = state_of(FEATURES, LABELS, range(6), learner="harmonic")
    question = state.problem.points[np.array([9, 7, 9, 0])], np.array([0, 1, 2, 1]), state.pool
    for method in ("predict_proba_after", "predict_after"):
        expected = getattr(Model, method)(state.model, *question)
        np.testing.assert_allclose(getattr(state.model, method)(*question), expected, atol=1e-8)


def test_edges_are_in_file_rows_and_lead_a_test_row_to_its_class():
    # The features mislead, but for row 7, which has no edge.
    dataset = dataset_of([[9.0], [0], [1], [0], [9], [8], [5], [9.1]], [0, 0, 0, 1, 1, 1, 1, 1])
    edges = [[0, 2], [2, 1, 3.0], [1, 2, 0.5], [3, 5], [5, 4], [6, 6], [6, 5], [0, 3]]
    split = {"test_rows": [0, 3, 7], "initial_rows": [1, 4]}
    trial = simulation(dataset, "random", learner={"name": "harmonic", "edges": edges}, split=split)
    weights = trial.run.state.model.field.graph.weights.toarray()
    np.testing.assert_allclose(3 * weights[[0, 2, 3], [1, 3, 4]], [3, 1, 1])
    assert np.count_nonzero(weights) == 6
    assert trial.finish().curve["accuracy"][0] == 1


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"edges": [[0, 60]]}, "names row 60, but rows count from 0 to 59"),
        ({"edges": [[0, 1, -1]]}, "edges.0.2: must be greater than 0, not -1$"),
        ({"edges": [[0, 1], [2]]}, r"edges.1: an edge is \[row, row\] or"),
        ({"edges": [[0, 1]], "neighbours": 3}, "leave one of them out"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(InvalidInput, match=message):
        simulation(dataset_of(FEATURES, LABELS), "random", learner={"name": "harmonic", **graph})
