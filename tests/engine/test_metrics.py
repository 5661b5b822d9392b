import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from askwell.evaluation.areas import area
from askwell.evaluation.metrics import label_scores, probability_scores, regression_scores


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(6, 40) | st.just(1500))
def test_scores_match_scikit_learn_with_ties_and_absent_classes(seed, classes, rows):
    generator = np.random.default_rng(seed)
    truth = np.append([0, 1], generator.integers(classes, size=rows - 2))
    weights = generator.integers(3, size=(rows, classes)) + np.eye(classes)[0]
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    predicted = probabilities.argmax(axis=1)

    assert label_scores(truth, predicted, classes) == pytest.approx(
        (
            metrics.accuracy_score(truth, predicted),
            metrics.balanced_accuracy_score(truth, predicted),
            metrics.f1_score(truth, predicted, average="macro"),
        )
    )
    curves = [metrics.roc_auc_score(truth == at, probabilities[:, at]) for at in np.unique(truth)]
    loss = metrics.log_loss(truth, probabilities, labels=range(classes))
    expected = (*label_scores(truth, predicted, classes), np.mean(curves), loss)
    assert probability_scores(truth, probabilities) == pytest.approx(expected)


def test_regression_scores_by_hand():
    truth, predicted = np.array([1.0, 2.0, 3.0]), np.array([1.0, 2.0, 4.0])
    assert regression_scores(truth, predicted) == pytest.approx(((1 / 3) ** 0.5, 0.5))
    assert np.isnan(regression_scores(np.full(3, 0.1), predicted)[1])


def test_an_area_carries_the_last_value_on_to_the_budget():
    cost, values = np.array([10.0, 11.0, 13.0]), np.array([0.5, 0.7, 0.9])
    assert area(cost, values, 3) == pytest.approx((0.6 + 2 * 0.8) / 3)
    assert area(cost, values, 5) == pytest.approx((0.6 + 2 * 0.8 + 2 * 0.9) / 5)


def test_an_undefined_metric_is_null_with_a_reason(api):
    split = {"test_rows": [0, 1, 2], "initial_rows": [3, 60, 120]}
    spec = {"datasets": ["iris"], "strategies": ["margin"], "repeats": 1, "budget": 2}
    (trial,) = api.trials(api.finish(**spec, split=split))
    assert trial["curve"]["roc_auc"] == [None] * 3
    assert trial["undefined"] == {"roc_auc": "the test rows hold only one class"}
    assert trial["curve"]["accuracy"] == [1.0] * 3
