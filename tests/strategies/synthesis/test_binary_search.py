from math import ceil, log2

import numpy as np
import pytest
from scipy import sparse

from askwell.errors import InvalidInput
from askwell.testing.trials import dataset_of, simulation, state_of
from tests.support.geometry import asked, logged, played, rows_of

PLAIN = {"name": "binary_search", "hypotheses": "thresholds"}


def searched(values, labels, labelled=(), strategy=PLAIN, **spec):
    """Two more rows, held out, make both classes exist whatever the pool has."""
    count = len(values)
    dataset = dataset_of(np.append(values, [-1e3, 1e3])[:, None], np.append(labels, [False, True]))
    split = {"test_rows": [count, count + 1], "initial_rows": list(labelled)}
    return simulation(dataset, strategy, learner="threshold", split=split, **spec).finish()


def assert_exact(trial, labels):
    state = trial.run.state
    np.testing.assert_array_equal(state.model.predict(state.problem.points), labels)


@pytest.mark.parametrize("distinct", [1, 2, 7, 8, 12])
def test_plain_search_finds_every_threshold_within_the_bound(distinct):
    values = np.random.default_rng(0).permutation(np.repeat(np.arange(distinct) - 3.0, 2))
    for cut in range(-3, distinct - 2):
        trial = searched(values, values >= cut)
        assert len(trial.queries) <= ceil(log2(distinct + 1))
        assert distinct != 7 or len(trial.queries) == 3
        assert trial.run.stop_reason == "pool_exhausted"
        assert_exact(trial, values >= cut)


def test_the_bound_holds_where_neighbouring_scores_differ_only_by_rounding():
    values = np.arange(2.0**17 - 1) / 2**17
    assert len(searched(values, values > 0.3).queries) == 17


def test_labels_that_show_the_reverse_direction_are_believed():
    values = np.arange(40.0)
    assert_exact(searched(values, values < 13, [0, 39]), values < 13)
    assert_exact(searched(values, values < 13, [], PLAIN | {"hypotheses": "stumps"}), values < 13)


def test_a_batch_cuts_the_thresholds_evenly():
    values = np.arange(63.0)
    trial = searched(values, values > 20, batch_size=3)
    assert [query["row"] for query in trial.queries] == [15, 31, 47, 19, 23, 27, 20, 21, 22]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_stumps_score_as_a_list_of_them_does(form):
    generator = np.random.default_rng(1)
    features = generator.integers(-3, 4, (30, 4)) + np.array([0, 0, 0, 9.0])
    labels, known = (features[:, 1] < 1) ^ (np.arange(30) == 2), [0, 1, 2]
    rising = [column >= value for column in features.T for value in np.unique(column)[1:]]
    predictions = np.array([*rising, np.ones(30, bool)])
    predictions = np.vstack([predictions, ~predictions])
    mistakes = (predictions[:, known] != labels[known]).sum(axis=1)
    shares = predictions[mistakes == mistakes.min()].mean(axis=0)
    _, queries = asked(form(features), labels, known, "binary_search", 27)
    for query in queries:
        share = shares[query.row]
        assert query.score == pytest.approx(1 - share**2 - (1 - share) ** 2)
    assert len(queries) == 27 and queries[0].score > 0.4


def test_stumps_find_the_column_that_matters():
    features = np.random.default_rng(0).normal(size=(200, 5))
    labels = features[:, 3] < 0.4
    run = played(features, labels, [], "binary_search", learner="threshold")
    assert len(rows_of(logged(run))) < 20
    np.testing.assert_array_equal(run.state.model.predict(run.state.problem.points), labels)


def test_thresholds_refuse_several_columns():
    with pytest.raises(InvalidInput, match="not 2; set `hypotheses` to stumps"):
        asked(np.eye(2), [0, 1], [], PLAIN)


def test_the_threshold_learner_cuts_midway_with_fewest_mistakes():
    features = np.array([[5, 0], [5, 1], [5, 2], [5, 3], [5, 7], [5, 8], [5, 9.0]])
    model = state_of(features, [1, 0, 1, 1, 0, 0, 0], range(7), learner="threshold").model
    assert (model.column, model.threshold, model.is_falling) == (1, 5, True)


def test_the_default_learner_keeps_what_the_search_found():
    values = np.arange(200.0)
    split = {"test_rows": [0, 60, 80, 199], "initial_rows": []}
    trial = simulation(dataset_of(values[:, None], values > 70), PLAIN, split=split).finish()
    assert_exact(trial, np.delete(values, split["test_rows"]) > 70)
