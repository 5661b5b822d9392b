from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from askwell.core.dataset import Encoding
from askwell.core.points import Points
from askwell.learners.screening import solver
from askwell.learners.screening.features import features_of
from askwell.learners.screening.terms import TITLE_WORDS, count_terms
from askwell.testing.trials import dataset_of, simulation
from tests.support.reviews import review


def search(dataset, find="yes", **spec):
    return simulation(dataset, "relevance", find=find, learner="auto", **spec)


def test_pairs_and_title_words_are_counted_whatever_the_case_and_punctuation():
    texts = ["Zinc—for “colds”\nzinc for all", "zinc, FOR colds", "", "é", "a " * 100]
    pairs, title = count_terms(texts, 16)
    assert sorted(pairs[[0]].data) == [1, 1, 1, 2]
    assert pairs.sum(axis=1).tolist() == [5, 2, 0, 0, 99]
    assert title.sum(axis=1).tolist() == [3, 3, 0, 1, TITLE_WORDS]
    assert not (title[[0]] - title[[1]]).nnz
    assert (pairs @ pairs.T)[0, 1] == 3


@pytest.mark.parametrize("most_gram_rows", [0, 5000])
def test_a_warm_started_fit_is_scikit_learns_weighted_svm(most_gram_rows, monkeypatch):
    monkeypatch.setattr(solver, "MOST_GRAM_ROWS", most_gram_rows)
    state = search(review(), budget=25).finish().run.state
    rows, signs, ridges, _ = state.model.examples
    terms, dense = features_of(state.problem).training
    matrix = sparse.hstack([terms, dense]).toarray()
    assert ridges[signs > 0].max() < ridges[signs < 0].min()
    peer = LinearSVC(C=0.5, fit_intercept=False, tol=1e-8).fit(matrix[rows], signs, 1 / ridges)
    scores = state.model.scores(state.problem.points)
    assert scores == pytest.approx(peer.decision_function(matrix[:-1]), abs=2 * solver.TOLERANCE)


def test_rows_from_outside_the_pool_score_as_their_copies_in_it():
    vectors = np.random.default_rng(0).normal(size=(200, 8)).astype(np.float16)
    dataset = replace(review(), encoding=Encoding({"mean": vectors}))
    state = search(dataset, budget=10).finish().run.state
    pool = state.problem.points
    copies = Points(pool.matrix[:20], file_rows=pool.file_rows[:20])
    expected = state.model.predict_proba(pool[:20])
    assert state.model.predict_proba(copies) == pytest.approx(expected, abs=1e-4)


def test_a_description_starts_the_search_without_any_label():
    descriptions = {"yes": "Do zinc lozenges shorten colds? Placebo trials of rhinovirus"}
    described = search(review(), split={"initial": 0}, descriptions=descriptions, budget=5).finish()
    assert [query["answer"] for query in described.queries] == ["yes"] * 5
    assert search(review(), split={"initial": 0}, budget=1).finish().queries[0]["cold_start"]


def test_a_rare_cluster_inside_a_table_is_found_early():
    features = np.random.default_rng(0).normal(size=(600, 2))
    labels = np.linalg.norm(features - 0.3, axis=1) < 0.3
    trial = search(dataset_of(features, labels), "True").finish()
    assert trial.run.stop_reason == "all_found"
    assert trial.curve["labels"][-1] < 4 * labels.sum()
