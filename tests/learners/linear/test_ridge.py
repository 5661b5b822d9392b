import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from askwell.testing.trials import dataset_of, simulation, state_of


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("labelled", [2, 5, 30])
def test_predictions_are_those_of_scikit_learn(storage, labelled):
    generator = np.random.default_rng(0)
    features, targets = generator.poisson(1.0, (40, 8)) * 1.0, generator.normal(5, 2, 40)
    learner = {"name": "ridge", "alpha": 0.3}
    state = state_of(storage(features), targets, range(labelled), learner=learner)
    expected = Ridge(alpha=0.3).fit(features[:labelled], targets[:labelled]).predict(features)
    np.testing.assert_allclose(state.model.predict(state.problem.points), expected, atol=1e-10)


def test_copies_of_a_huge_column_still_fit():
    column = 1e12 * np.arange(8.0)
    state = state_of(np.column_stack([column, column]), np.arange(8.0), range(6))
    np.testing.assert_allclose(state.model.predict(state.pool), [6, 7], atol=1e-6)


def test_it_is_the_default_for_regression():
    features = np.random.default_rng(0).normal(size=(80, 3))
    trial = simulation(dataset_of(features, features @ [1, 2, 3]), "random", budget=40).finish()
    assert trial.run.plan.learner.name == "ridge"
    assert trial.curve["r2"][-1] > 0.99
