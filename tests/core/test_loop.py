"""The loop and its splits, on the small inputs where similar tools go wrong."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from askwell.core import uncertainty
from askwell.core.randomness import Randomness
from askwell.core.ranking import top
from askwell.errors import InvalidInput
from askwell.features.splits import DrawnSplit
from askwell.testing.trials import dataset_of, simulation

CODES = np.arange(60) % 3
POINTS = np.random.default_rng(0).normal(size=(60, 3)) + 1.5 * np.eye(3)[CODES]
BLOBS = dataset_of(POINTS, CODES)


def rows_of(trial):
    return [query["row"] for query in trial.queries]


def test_uncertainty_by_hand():
    belief = np.array([[0.5, 0.3, 0.2], [1.0, 0.0, 0.0]])
    assert uncertainty.least_confidence(belief) == pytest.approx([0.5, 0])
    assert uncertainty.margin(belief) == pytest.approx([0.8, 0])
    assert uncertainty.entropy(belief) == pytest.approx([1.0297, 0], abs=1e-4)


def test_a_seed_breaks_ties_and_every_tied_row_gets_its_turn():
    scores = np.append(0.5 + 1e-13 * np.arange(6), [0.4, 0.9])

    def pick(seed):
        return top(scores, 2, lambda: np.random.default_rng(seed)).tolist()

    assert pick(3) == pick(3)
    assert {tuple(pick(seed)) for seed in range(100)} == {(7, row) for row in range(6)}


def test_a_score_of_nan_is_a_failure_not_a_choice():
    with pytest.raises(ValueError, match="NaN"):
        top(np.array([1.0, np.nan]), 1, np.random.default_rng)


def test_the_pool_ends_in_a_short_batch():
    split = {"test_rows": list(range(10, 60)), "initial_rows": [0, 1, 2]}
    trial = simulation(BLOBS, "margin", split=split, batch_size=3).finish()
    assert Counter(query["round"] for query in trial.queries) == {1: 3, 2: 3, 3: 1}
    assert trial.run.stop_reason == "pool_exhausted"


@pytest.mark.parametrize("learner", ["logistic", "parzen"])
def test_a_cold_start_is_random_and_marked_until_two_classes_are_known(learner):
    split = {"test_rows": [57, 58, 59], "initial_rows": [0, 3]}
    queries = simulation(BLOBS, "margin", learner=learner, split=split, budget=12).finish().queries
    second_class = next(at for at, query in enumerate(queries) if query["answer"] != "0")
    assert [query.get("cold_start", False) for query in queries] == [
        at <= second_class for at in range(12)
    ]


def test_a_missing_class_keeps_its_column():
    split = {"test_rows": [57, 58, 59], "initial_rows": [0, 2]}
    state = simulation(BLOBS, "margin", split=split).run.state
    probabilities = state.model.predict_proba(state.pool)
    assert probabilities.shape[1] == 3
    assert not probabilities[:, 1].any()


def test_the_spelling_of_labels_changes_nothing():
    spellings = [[0, 1, 2], [-1, 5, 40], ["cow", "ant", "bee"]]
    trials = [
        simulation(dataset_of(POINTS, np.array(names)[CODES]), "margin", budget=8).finish()
        for names in spellings
    ]
    for names, trial in zip(spellings, trials, strict=True):
        assert rows_of(trial) == rows_of(trials[0])
        assert trial.curve["accuracy"] == trials[0].curve["accuracy"]
        assert [at["answer"] for at in trial.queries] == [
            str(names[at % 3]) for at in rows_of(trial)
        ]


def test_initial_rows_cover_a_rare_class_or_are_refused():
    labels = np.repeat(["a", "b", "c"], [97, 2, 1])
    dataset = dataset_of(np.arange(100.0)[:, None], labels)
    for repeat in range(20):
        split = DrawnSplit(initial=5).draw(dataset, Randomness(0, repeat))
        assert (len(split.initial_rows), set(labels[split.initial_rows])) == (5, {"a", "b", "c"})
    with pytest.raises(InvalidInput, match="at least 3"):
        DrawnSplit(initial=2).draw(dataset, Randomness(0, 0))


def test_a_split_is_stratified_and_never_changes():
    split = DrawnSplit().draw(BLOBS, Randomness(0, 0))
    assert np.bincount(CODES[split.test_rows]).tolist() == [6, 6, 6]
    # Stored trials keep no rows, so a release that drew others would misreport them.
    assert split.test_rows[:8].tolist() == [1, 2, 3, 6, 8, 15, 16, 20]
    assert split.initial_rows.tolist() == [4, 7, 9, 12, 14, 17, 42, 47, 55, 58]


def test_copies_of_a_text_stay_on_one_side():
    copies = np.arange(60) // 2
    split = DrawnSplit().draw(replace(BLOBS, copies=copies), Randomness(0, 0))
    assert not set(copies[split.test_rows]) & set(copies[split.train_rows])
    assert 14 <= len(split.test_rows) <= 22


def test_coinciding_rows_keep_their_own_labels():
    dataset = dataset_of([[3.0], [3.0], [0.0], [1.0]], ["cat", "dog", "dog", "cat"])
    split = {"test_rows": [3], "initial_rows": [0, 2]}
    (query,) = simulation(dataset, "margin", split=split).finish().queries
    assert (query["row"], query["answer"]) == (1, "dog")


@pytest.mark.parametrize("learner", ["logistic", "naive_bayes", "parzen"])
def test_a_million_columns_stay_sparse(learner):
    columns = np.random.default_rng(0).integers(1_000_000, size=(1000, 3))
    columns[:, 0] = np.arange(1000) % 2
    entries = (np.ones(3000), (np.repeat(np.arange(1000), 3), columns.ravel()))
    dataset = dataset_of(sparse.csr_array(entries, (1000, 1_000_000)), columns[:, 0])
    trial = simulation(dataset, "eer", learner=learner, budget=2, preprocess="none").finish()
    assert trial.run.state.problem.points.is_sparse
    assert len(trial.queries) == 2
