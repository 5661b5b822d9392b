from math import log

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

from askwell.core.oracle import Truth
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.queries import Kind, Query
from askwell.core.randomness import Randomness
from askwell.datasets.sources.topics import Topics
from askwell.errors import InvalidInput
from askwell.learners.text.word_statistics import WordsByClass, one_hot
from askwell.oracles.words import WordOracle
from askwell.validation import parse


def truth_of(counts, labels, repeat=0):
    counts = np.pad(np.array(counts, float), ((0, 0), (0, 20)))
    points, labels = Points(sparse.csr_array(counts)), np.array(labels)
    problem = Problem(points, points.rows, (labels.max() + 1,), Randomness(0, repeat))
    return Truth(problem, None, labels[:, None])


def word(column):
    return Query(kind=Kind.FEATURE, features=(column,))


def synthesized(*columns):
    return Query(kind=Kind.SYNTHESIZED, features=columns)


OPPOSED = [[3, 0, 1, 1], [1, 0, 1, 0], [0, 2, 1, 0], [0, 1, 1, 0]], [0, 0, 1, 1]


def test_information_gain_is_mutual_information():
    documents, labels = Points(np.array(OPPOSED[0], float)), np.array(OPPOSED[1])
    gains = WordsByClass.of(documents, one_hot(labels, 2)).information_gain
    assert gains[:3].tolist() == [pytest.approx(log(2)), pytest.approx(log(2)), 0]

    dataset = Topics(rows=60, dimensions=30, classes=3, length=10).load()
    counts, labels = dataset.blocks[0].matrix, dataset.targets[0].values
    expected = [mutual_info_score(labels, column > 0) for column in counts.toarray().T]
    gains = WordsByClass.of(Points(counts), one_hot(labels, 3)).information_gain
    np.testing.assert_allclose(gains, expected, atol=1e-12)


def test_a_word_gets_its_classes_or_none_and_is_charged_either_way():
    answers = [WordOracle().answer(word(column), truth_of(*OPPOSED), 1.0) for column in range(3)]
    assert [(one.label, one.cost) for one in answers] == [((0,), 0.2), ((1,), 0.2), ((), 0.2)]
    shared = truth_of([[1], [1], [1], [1], [0], [0]], [0, 0, 1, 1, 2, 2])
    assert WordOracle().answer(word(0), shared, 1.0).label == (0, 1)
    assert WordOracle(relevant=1).answer(word(3), truth_of(*OPPOSED), 1.0).label == ()


def test_a_synthesized_document_needs_its_relevant_words_to_agree():
    def label(*columns):
        return WordOracle().answer(synthesized(*columns), truth_of(*OPPOSED), 1.0).label

    # Word 3 has a gain of 0.216 beside word 1's 0.693, which so holds 76% of the weight.
    assert (label(0, 2), label(1, 3), label(0, 1), label(2)) == (0, 1, None, None)


def test_prices_follow_a_documents_unless_given():
    assert WordOracle().prices(5.0) == {Kind.FEATURE: 1.0, Kind.SYNTHESIZED: 5.0}
    assert list(WordOracle(cost=0.5, synthesized_cost=2).prices(5.0).values()) == [0.5, 2]


def test_mistakes_come_at_their_rates_and_repeat():
    oracle = WordOracle(flip=0.5, abstain=0.2)
    truths = [truth_of(*OPPOSED, repeat) for repeat in range(300)]
    labels = [oracle.answer(word(0), truth, 1.0).label for truth in truths]
    assert labels == [oracle.answer(word(0), truth, 1.0).label for truth in truths]
    shares = [labels.count(label) / 300 for label in (None, (0,), (1,))]
    np.testing.assert_allclose(shares, [0.2, 0.4, 0.4], atol=0.09)


def test_topics_are_repeatable_and_their_words_tell_them_apart():
    first, again, other = (Topics(seed=seed).load() for seed in (0, 0, 1))
    block, target = first.blocks[0], first.targets[0]
    assert (
        (block.matrix != again.blocks[0].matrix).nnz
        == 0
        < (block.matrix != other.blocks[0].matrix).nnz
    )
    np.testing.assert_equal(block.matrix.sum(axis=1), first.text_lengths)
    gains = WordsByClass.of(Points(block.matrix), one_hot(target.values, 4)).information_gain
    assert {block.names[at] for at in np.argsort(-gains)[:4]} == {f"{t}_0" for t in target.classes}
    with pytest.raises(InvalidInput, match="at least 20 words"):
        parse(Topics, {"classes": 10, "dimensions": 10})
