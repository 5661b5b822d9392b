from math import ceil, log2

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.special import expit

from askwell.errors import InvalidInput
from askwell.strategies.graph import harmonic
from askwell.testing.trials import dataset_of, simulation
from tests.support.geometry import asked, blobs, logged, path_edges, played, rows_of

FEATURES, LABELS = blobs(24, spread=1.5)
KNOWN = [0, 1, 2, 3]


def green_and_pull(weights, labels):
    """`G` and `G·W·Y` on the unlabelled rows, given labels by row."""
    free = [row for row in range(len(weights)) if row not in labels]
    laplacian = np.diag(weights.sum(axis=1) + 1e-6) - weights
    green = np.linalg.inv(laplacian[np.ix_(free, free)])
    return green, green @ weights[np.ix_(free, list(labels))] @ np.eye(3)[list(labels.values())]


def harmonic_beliefs(weights, labels):
    green, pull = green_and_pull(weights, labels)
    return pull + green.sum(axis=1, keepdims=True) * 1e-6 / 3


def tsa_beliefs(weights, labels):
    green, pull = green_and_pull(weights, labels)
    signed = 2 * pull - pull.sum(axis=1, keepdims=True)
    marginals = expit(2 * signed / green.diagonal()[:, None])
    return marginals / marginals.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "beliefs"), [("harmonic_eer", harmonic_beliefs), ("tsa", tsa_beliefs)]
)
def test_scores_match_fresh_solves(name, beliefs):
    strategy = {"name": name, "neighbours": 4}
    state = played(FEATURES, LABELS, KNOWN, strategy, budget=3).state
    weights = state.plan.strategy.graph_in(state).weights.toarray()
    labels = dict(zip(state.evidence.rows, state.evidence.labels, strict=True))

    def errors(labels):
        return (1 - beliefs(weights, labels).max(axis=1)).sum()

    after = [[errors(labels | {row: label}) for label in range(3)] for row in state.pool.rows]
    now = errors(labels) if name == "harmonic_eer" else 0
    expected = now - (beliefs(weights, labels) * after).sum(axis=1)
    np.testing.assert_allclose(state.plan.strategy.score(state, state.pool), expected, atol=1e-7)


def test_tsa_on_the_papers_path():
    strategy = {"name": "tsa", "edges": path_edges(18)}
    state, queries = asked(np.zeros((18, 1)), np.arange(18) < 5, [0, 10], strategy)
    negative = state.plan.strategy.marginals(state, np.arange(11, 18))[:, 0]
    assert negative.round(2).tolist() == [0.88, 0.73, 0.66, 0.62, 0.60, 0.58, 0.57]
    assert rows_of(queries) == [5]


@pytest.mark.parametrize("rows", [3, 9, 10, 18])
def test_s2_finds_the_cut_of_a_path_by_bisection(rows):
    strategy, budget = {"name": "s2", "edges": path_edges(rows)}, ceil(log2(rows - 1))
    for cut in range(1, rows):
        labels = np.arange(rows) >= cut
        run = played(np.zeros((rows, 1)), labels, [0, rows - 1], strategy, budget=budget)
        assert logged(run)[0].row == (rows - 1) // 2
        assert {cut - 1, cut} <= set(run.state.evidence.rows)


def test_s2_asks_the_middle_of_a_shortest_path_or_else_at_random():
    features, labels = blobs(80, dimensions=2)
    run = played(features, labels, [0, 1, 2], {"name": "s2", "neighbours": 3}, budget=60)
    is_joined = run.plan.strategy.graph_in(run.state).weights.toarray() > 0
    known = [0, 1, 2]
    for query in logged(run):
        is_cut = labels[known][:, None] != labels[known]
        is_joined[np.ix_(known, known)] &= ~is_cut
        steps = shortest_path(is_joined, unweighted=True, indices=known)
        shortest = steps[:, known][is_cut].min()
        if np.isfinite(shortest):
            near, far = np.meshgrid(steps[:, query.row], steps[:, query.row])
            assert query.score == -shortest
            assert (is_cut & (near + far == shortest) & (near == shortest // 2)).any()
        else:
            assert query.score is None
        known.append(query.row)
    assert {query.score is None for query in logged(run)} == {True, False}


@pytest.mark.parametrize("name", ["harmonic_eer", "tsa", "s2"])
def test_a_strategy_uses_its_learners_graph_unless_it_has_its_own(name):
    features, labels = np.zeros((9, 1)), np.arange(9) > 5
    learner = {"name": "harmonic", "edges": path_edges(9)}
    _, inherited = asked(features, labels, [0, 8], name, learner=learner)
    assert inherited == asked(features, labels, [0, 8], learner | {"name": name})[1]
    own = {"name": name, "edges": [[0, 1], [1, 2], [2, 3], [3, 8], [2, 4], [2, 5], [2, 6], [2, 7]]}
    assert rows_of(asked(features, labels, [0, 8], own, learner=learner)[1]) == [2]


@pytest.mark.parametrize("name", ["harmonic_eer", "tsa"])
def test_a_pool_too_large_for_a_square_matrix_is_refused(name, monkeypatch):
    monkeypatch.setattr(harmonic, "MAX_FIELD_ROWS", 10)
    with pytest.raises(InvalidInput, match="takes at most 10 and there are 16; use fewer rows"):
        simulation(dataset_of(FEATURES, LABELS), name)
