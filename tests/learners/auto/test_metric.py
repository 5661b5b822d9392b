import numpy as np
import pytest
from scipy.spatial.distance import cdist

from askwell.learners.auto import metric
from askwell.learners.auto.kernel import Kernel, split_kernel
from askwell.learners.auto.priors import centred_indicators

ROWS = np.random.default_rng(0).normal(size=(600, 11)).astype(np.float32) / 11**0.5


@pytest.mark.parametrize("width", [1, 4, 11])
def test_the_split_kernel_falls_with_the_manhattan_distance(width):
    left, right = ROWS[:7, :width], ROWS[:300, :width]
    expected = np.exp(-cdist(left, right, "cityblock"))
    np.testing.assert_allclose(split_kernel(left, right), expected, rtol=1e-5)


def test_summed_gaps_are_those_of_all_pairs():
    rows = ROWS[:40]
    weights = rows @ rows.T
    expected = np.einsum("ij,ijk->k", weights, np.abs(rows[:, None] - rows))
    np.testing.assert_allclose(metric._summed_gaps(rows.T.copy(), weights), expected, atol=1e-3)


def test_a_column_that_the_labels_say_nothing_about_stays_above_the_useless_ones():
    pool = ROWS.copy()
    pool[:100, 10] = 0
    outputs = centred_indicators(pool[:100, 0] > 0, 2)
    relevances = metric.fit_relevances(pool[:100], outputs, pool, noise=0.3)
    assert relevances[0] > 3 * relevances[1:].max()
    assert relevances[10] > np.median(relevances[1:10])


def test_an_embedding_is_stretched_along_its_classes_more_than_its_few_labels_could_tell():
    labels = np.arange(1000) % 2
    pool = np.random.default_rng(0).normal(size=(1000, 100)).astype(np.float32) / 10
    pool[:, 0] += 0.4 * (labels - 0.5)
    given = pool[:20], centred_indicators(labels[:20], 2), pool
    transform = metric.fit_transform(Kernel({"smooth": 1.0}, {}), *given)
    longest = np.linalg.svd(transform)[0][:, 0]
    by_labels = pool[1:20:2].mean(axis=0) - pool[:20:2].mean(axis=0)
    assert abs(longest[0]) > abs(by_labels[0]) / np.linalg.norm(by_labels)
