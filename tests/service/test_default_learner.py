"""`auto` through the service, as users meet it."""

import pytest

pytestmark = pytest.mark.usefixtures("auto_by_default")


def test_an_experiment_runs_with_auto_and_serves_its_metric(api):
    spec = {"strategies": ["recommended", "eer"], "repeats": 2, "budget": 4, "metric": "macro_f1"}
    stored = api.experiment(api.finish(datasets=["iris"], **spec))["spec"]
    assert stored["learner"] == {"name": "auto", "metric": "macro_f1"}


def test_one_arm_that_needs_logistic_gives_it_to_all(api):
    spec = {"datasets": ["iris"], "strategies": ["margin", "min_hyperplane"], "budget": 2}
    assert api.experiment(api.submit(**spec))["spec"]["learner"]["name"] == "logistic"


def test_the_operator_may_choose_a_linear_default(make_api):
    api = make_api(default_learner="linear")
    spec = {"datasets": ["iris"], "strategies": ["margin"]}
    assert api.experiment(api.submit(**spec))["spec"]["learner"]["name"] == "logistic"
