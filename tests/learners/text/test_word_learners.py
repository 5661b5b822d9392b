from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax, softmax
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.queries import Answer, Kind, Query
from askwell.core.randomness import Randomness
from askwell.datasets.sources.topics import Topics
from askwell.learners.bayes.soft_labels import (
    equalize_class_totals,
    match_class_totals,
    soft_counts,
    word_sums,
)
from askwell.learners.text.co_em import CoEm, halves
from askwell.learners.text.pooling import PoolingMultinomials
from askwell.learners.text.pooling_look_ahead import LabelLikelihood
from askwell.learners.text.tandem_svm import TandemSvm
from askwell.learners.text.word_bayes import DualistBayes, SynthesizedBayes

COUNTS = np.random.default_rng(0).poisson(0.8, (30, 12)).astype(float)
LABELS = [0, 1, 2, 0, 1, 2, 0]
AS_PUBLISHED = DualistBayes(word_weight=50, presence=False, balanced=False)


def word(column, *classes):
    return Answer(Query(kind=Kind.FEATURE, features=(column,)), classes)


def evidence_of(counts, labels, *answers, classes=3):
    """The first rows have `labels`."""
    points = Points(sparse.csr_array(np.array(counts, float)))
    problem = Problem(points, points.rows, (classes,), Randomness(0, 0))
    return Evidence(problem, np.arange(len(labels)), np.array(labels, int), (), answers)


def beliefs_of(model):
    return model.predict_proba(model.evidence.problem.points)


def plain_bayes(documents, word_counts, class_counts):
    shares = word_counts / word_counts.sum(axis=0)
    return softmax(documents @ np.log(shares) + np.log(class_counts), axis=1)


def test_a_labelled_word_is_a_large_prior():
    evidence = evidence_of(np.zeros((1, 3)), [], word(0, 0), word(2, 1), classes=2)
    shares = np.exp(AS_PUBLISHED.fit(evidence).parameters.words)
    np.testing.assert_allclose(shares[:, 0], np.array([51, 1, 1]) / 53)


def test_dualist_bayes_labels_the_pool_from_the_priors_alone():
    priors = np.ones((12, 3))
    priors[[0, 0, 5], [0, 2, 1]] += 50
    weights = 0.1 * plain_bayes(COUNTS, priors, np.ones(3))
    weights[:7] = np.eye(3)[LABELS]
    expected = plain_bayes(COUNTS, priors + COUNTS.T @ weights, 5 + weights.sum(axis=0))
    model = AS_PUBLISHED.fit(evidence_of(COUNTS, LABELS, word(0, 0, 2), word(5, 1), word(7)))
    np.testing.assert_allclose(beliefs_of(model), expected)


def test_bending_meets_the_class_shares_and_keeps_the_odds_ratios():
    before = np.random.default_rng(0).dirichlet(np.ones(3), 200)
    after = before.copy()
    match_class_totals(after, np.array([6.0, 3, 1]))
    np.testing.assert_allclose(after.mean(axis=0), [0.6, 0.3, 0.1], atol=1e-3)
    ratios = after / before
    assert np.ptp(ratios[:, 0] / ratios[:, 1]) < 1e-3


@pytest.mark.parametrize("spread", [0.001, 10])
def test_soft_counts_are_the_plain_product(spread):
    beliefs = np.random.default_rng(0).dirichlet(np.full(6, spread), 30)
    counts = soft_counts(sparse.csr_array(COUNTS), beliefs)
    np.testing.assert_allclose(counts, COUNTS.T @ beliefs, atol=1e-14)


@pytest.mark.parametrize("classes", [1, 4, 9])
def test_word_sums_are_the_plain_product(classes):
    weights = np.random.default_rng(0).normal(size=(12, classes))
    np.testing.assert_allclose(word_sums(sparse.csr_array(COUNTS), weights), COUNTS @ weights)


def test_topping_up_evens_the_totals():
    counts = equalize_class_totals(np.array([[6.0, 1], [4, 1]]), np.array([3.0, 1]))
    np.testing.assert_allclose(counts, [[6, 7], [4, 3]])


@pytest.mark.parametrize("learner", [DualistBayes(), SynthesizedBayes()], ids=lambda one: one.name)
def test_the_pool_helps_even_where_classes_are_uneven(learner):
    dataset = Topics(rows=1500, classes=3, dimensions=600, topical=0.25).load()
    labels = dataset.targets[0].values
    kept = np.flatnonzero((labels == 0) | (np.arange(1500) % 5 == 0))
    counts, labels = dataset.blocks[0].matrix[kept].toarray(), labels[kept]
    words = [word(300 + 100 * topic + rank, topic) for topic in range(3) for rank in range(3)]
    evidence = evidence_of(counts, labels[:20], *words)

    def accuracy(model):
        return np.mean(beliefs_of(model).argmax(axis=1) == labels)

    alone = learner.model_copy(update={"unlabelled_weight": 0})
    assert accuracy(learner.fit(evidence)) > accuracy(alone.fit(evidence)) + 0.03


def test_pooling_takes_the_mean_of_two_multinomials():
    evidence = evidence_of([[1, 0, 3, 0], [0, 0, 0, 0]], [0, 1], word(0, 0), word(1, 1), classes=2)
    shares = np.exp(PoolingMultinomials().fit(evidence).parameters.words[:, 0])
    from_words, from_documents = [0.5, 0.005, 0.2475, 0.2475], np.array([2, 1, 4, 1]) / 8
    np.testing.assert_allclose(shares, (from_words + from_documents) / 2)


@pytest.mark.parametrize("labelled", [0, 1, 5, 12])
def test_pooled_words_sum_to_one_however_many_are_labelled(labelled):
    answers = [word(column, column % 3) for column in range(labelled)]
    model = PoolingMultinomials().fit(evidence_of(COUNTS, LABELS, *answers))
    np.testing.assert_allclose(np.exp(model.parameters.words).sum(axis=0), 1)


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("answers", [(), (word(0, 0), word(3, 1, 2))])
def test_the_pooling_look_ahead_matches_refits(held_out, answers):
    learner, evidence = PoolingMultinomials(), evidence_of(COUNTS, LABELS, *answers)

    def refitted(supposed):
        total = 0.0
        for row, label in enumerate(LABELS):
            kept = np.flatnonzero((supposed.rows != row) | (not held_out))
            joint = learner.fit(supposed.subset(kept)).parameters.log_joint(COUNTS[[row]])
            total += log_softmax(joint[0])[label]
        return total

    model = learner.fit(evidence)
    fit = LabelLikelihood(model, np.arange(7), held_out)
    assert fit.now == pytest.approx(refitted(evidence))
    np.testing.assert_allclose(
        fit.after_documents(evidence.problem.points[10:12], np.ones((2, 3), bool)),
        [[refitted(evidence.plus(row, label)) for label in range(3)] for row in (10, 11)],
    )
    told = [[(*answers, word(column, label)) for label in range(3)] for column in (4, 9)]
    np.testing.assert_allclose(
        fit.after_words(np.array([4, 9])),
        [[refitted(replace(evidence, feature_answers=one)) for one in line] for line in told],
    )


def test_a_synthesized_document_adds_counts_and_leaves_the_prior_alone():
    def made(label, *columns):
        return Answer(Query(kind=Kind.SYNTHESIZED, features=columns), label)

    present = np.minimum(COUNTS, 1)
    documents = np.vstack([present[:7], 10.0 * np.isin(np.arange(12), [2, 8])])
    peer = MultinomialNB(class_prior=np.bincount(LABELS) / 7).fit(documents, [*LABELS, 1])
    evidence = evidence_of(COUNTS, LABELS, made(1, 2, 8), made(None, 3, 4))
    model = SynthesizedBayes(word_weight=10, unlabelled_weight=0).fit(evidence)
    np.testing.assert_allclose(beliefs_of(model), peer.predict_proba(present))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_tandem_magnifies_relevant_words_in_training_and_prediction(kernel):
    labels, scaled = [0, 1] * 6, COUNTS * np.where(np.arange(12) == 4, 10, 1)
    evidence = evidence_of(COUNTS, labels, word(4, 1), word(6), classes=2)
    peer = SVC(kernel=kernel, gamma=1 / 12, tol=1e-9).fit(scaled[:12], labels)
    values = TandemSvm(kernel=kernel).fit(evidence).decision_values(evidence.problem.points)
    np.testing.assert_allclose(values[:, 1], peer.decision_function(scaled), atol=0.02)


def test_co_em_views_teach_each_other_in_turn():
    evidence = evidence_of(COUNTS, LABELS)
    views = [COUNTS[:, half.columns] for half in halves(evidence.problem)]
    assert sorted(np.concatenate([h.columns for h in halves(evidence.problem)])) == [*range(12)]

    def taught(view, soft):
        weights = np.vstack([np.eye(3)[LABELS], soft[7:]])
        priors = 1 + weights.sum(axis=0)
        return plain_bayes(view, 1 + view.T @ weights, priors), priors / priors.sum()

    first, _ = taught(views[0], np.zeros((30, 3)))
    for _ in range(2):
        second, second_prior = taught(views[1], first)
        first, first_prior = taught(views[0], second)
    product = first * second / (first_prior + second_prior)
    model = CoEm(iterations=2).fit(evidence)
    np.testing.assert_allclose(beliefs_of(model), product / product.sum(axis=1, keepdims=True))
    np.testing.assert_equal(model.contention(), first.argmax(axis=1) != second.argmax(axis=1))


def test_identical_views_never_disagree():
    doubled = np.empty((30, 24))
    for half in halves(evidence_of(np.ones((30, 24)), LABELS).problem):
        doubled[:, half.columns] = COUNTS
    assert not CoEm(iterations=0).fit(evidence_of(doubled, LABELS)).contention().any()
