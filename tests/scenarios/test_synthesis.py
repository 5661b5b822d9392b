from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from askwell.datasets.sources.separable import Sphere, Threshold
from askwell.strategies.synthesis.boundary_synthesis import find_hyperplane
from askwell.testing.trials import dataset_of, simulation


def synthesis(dataset, strategy="boundary_synthesis", **spec):
    return simulation(dataset, strategy, scenario="synthesis", **spec).finish()


def probed(trial):
    points = np.array([query["point"] for query in trial.queries])
    return points, np.array([int(query["answer"]) for query in trial.queries])


@pytest.mark.parametrize("initial", [10, 0])
def test_a_hyperplane_in_five_dimensions_is_recovered(initial):
    source = Sphere(dimensions=5, offset=0.2)
    trial = synthesis(source.load(), preprocess="none", split={"initial": initial})
    found = next(query["note"] for query in trial.queries if "note" in query)
    length = np.linalg.norm(found["normal"])
    along = found["normal"] @ source.normal / length
    assert np.arccos(abs(along)) < 0.01
    assert -found["bias"] / length * np.sign(along) == pytest.approx(0.2, abs=0.01)
    assert trial.curve["accuracy"][-1] > 0.99
    assert [(query["kind"], query["cost"]) for query in trial.queries] == [("point", 1)] * 100


def test_the_true_function_is_asked_in_the_data_s_own_coordinates():
    dataset = Threshold(offset=0.9).load()
    trial = synthesis(dataset, "random", split={"test_rows": [0]})
    values, (points, labels) = dataset.blocks[0].matrix[1:], probed(trial)
    assert ((points[:, 0] * values.std() + values.mean() >= 0.9) == labels).all()
    assert 0 < labels.sum() < 25


def test_other_data_is_labelled_by_one_model_of_the_pool_whatever_the_learner():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(200, 2)) * [1, 50] + [3, 0]
    labels = features[:, 0] + features[:, 1] / 50 + generator.normal(size=200) > 3
    dataset, training = dataset_of(features, labels.astype(int)), features[1:]
    centre, scale = training.mean(axis=0), training.std(axis=0)
    pool_model = LogisticRegression(tol=1e-10).fit((training - centre) / scale, labels[1:])
    split = {"test_rows": [0]}
    points, said = probed(synthesis(dataset, "random", split=split))
    assert (pool_model.predict(points) == said).all()
    raw, said = probed(synthesis(dataset, "random", split=split, learner="perceptron"))
    assert (pool_model.predict((raw - centre) / scale) == said).all()


def test_a_judge_sees_the_points_in_its_own_features():
    arm = {"name": "random", "learner": "perceptron", "judged_by": {"name": "logistic", "C": 1e4}}
    assert synthesis(Threshold().load(), arm).curve["accuracy"][-1] > 0.97


def test_real_targets_and_several_tasks_get_answers_too():
    features = np.random.default_rng(0).normal(size=(100, 2))
    trial = synthesis(dataset_of(features, 3 * features[:, 0]), "random", budget=30)
    assert trial.curve["r2"][-1] > 0.99
    trial = synthesis(dataset_of(features, features > 0), "random", budget=60)
    assert min(trial.curve["accuracy:y0"][-1], trial.curve["accuracy:y1"][-1]) > 0.85


def test_a_point_costs_its_class_s_price_or_a_mean_row_s():
    dataset = Threshold(rows=100).load()
    oracle = {"name": "perfect", "cost": {"by": "class", "prices": {"1": 3}}}
    queries = synthesis(dataset, oracle=oracle, budget=20).queries
    assert {(query["answer"], query["cost"]) for query in queries} == {("0", 1), ("1", 3)}
    costed = replace(dataset, costs=np.arange(100.0) + 1)
    assert synthesis(costed, split={"test_rows": [99]}).queries[0]["cost"] == 50


def test_a_boundary_that_is_never_met_is_reported():
    probing = find_hyperplane(np.array([0.0, 0]), np.array([4.0, 0]), True, 1e-3)
    query, probes = next(probing), 0
    with pytest.raises(StopIteration) as end:
        while probes := probes + 1:
            query = probing.send(np.linalg.norm(query.point) < 1)
    assert "20 doublings" in end.value.value["failed"]
    assert probes == 11 + 2 * 21
