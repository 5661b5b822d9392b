import numpy as np
import pytest

from askwell.core.queries import Answer, Query
from askwell.geometry.ward import Tree
from askwell.strategies.graph.hierarchical import Pruning, admissible, bounds
from tests.support.geometry import blobs, logged, played, rows_of


def test_bounds_and_admissible_labels_by_hand():
    counts, sizes = np.array([[8, 2], [0, 0], [3, 1]]), np.array([100, 100, 4])
    lower, upper = bounds(counts, sizes)
    np.testing.assert_allclose(lower, [[0.59, 0], [0, 0], [0.75, 0.25]])
    np.testing.assert_allclose(upper, [[1, 0.41], [1, 1], [0.75, 0.25]])
    assert admissible(counts, sizes, 2).tolist() == [[True, False], [False, False], [True, False]]


def test_a_label_counts_no_higher_than_the_node_it_was_drawn_from():
    pruning = Pruning(Tree.of(np.array([[0, 1], [2, 3], [4, 5]])), 2, 2.0)
    pruning.update((Answer(Query(0), 0), Answer(Query(2, note=5), 1), Answer(Query(3), None)), 0)
    assert pruning.counts[4:].tolist() == [[1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize("batch_size", [1, 7])
def test_with_everything_asked_every_cluster_is_pure(batch_size):
    features, labels = blobs(spread=1.5)
    run = played(features, labels, [0, 1, 2], "hierarchical", budget=1000, batch_size=batch_size)
    pruning = run.plan.strategy.pruning(run.state)
    members = [pruning.tree.members(node) for node in pruning.nodes]
    assert sorted(np.concatenate(members)) == list(range(90))
    assert 3 < len(members) < 90
    assert all(len(set(labels[rows])) == 1 for rows in members)


def test_it_asks_mostly_about_the_mixed_cluster():
    features, cluster = blobs(900, spread=0.1)
    labels = np.where(cluster == 2, np.random.default_rng(0).integers(2, size=900), cluster)
    run = played(features, labels, [0, 1], "hierarchical", budget=250, batch_size=5)
    assert np.mean(cluster[rows_of(logged(run))[100:]] == 2) > 0.8
