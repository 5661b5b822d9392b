import pytest

import askwell
from askwell.errors import InvalidInput
from askwell.spec import ExperimentSpec
from askwell.validation import parse

LEARNERS = {"grid": ["logistic", "naive_bayes"]}


def spec_of(*strategies, **more):
    return parse(ExperimentSpec, {"datasets": ["iris"], "strategies": list(strategies), **more})


def test_grids_make_every_combination_and_are_stored_as_plain_arms():
    spec = spec_of(
        "random", {"name": "information_density", "beta": {"grid": [1, 2]}}, learner=LEARNERS
    )
    assert spec.labels == [
        "random (learner=logistic)",
        "random (learner=naive_bayes)",
        "information_density (beta=1.0, learner=logistic)",
        "information_density (beta=1.0, learner=naive_bayes)",
        "information_density (beta=2.0, learner=logistic)",
        "information_density (beta=2.0, learner=naive_bayes)",
    ]
    assert spec.default_name == "random vs information_density"
    stored = spec.model_dump(mode="json")
    assert parse(ExperimentSpec, stored).model_dump(mode="json") == stored


def test_a_grid_of_a_learners_parameter_or_of_encoders_spares_an_arm_with_its_own():
    learner = {"name": "parzen", "gamma": {"grid": [0.5, 2]}}
    spec = spec_of("margin", {"name": "entropy", "learner": "logistic"}, learner=learner)
    assert [getattr(arm.learner, "gamma", None) for arm in spec.strategies] == [0.5, 2, None]
    spec = spec_of({"name": "margin", "label": "ours"}, encoder={"grid": ["none", "auto"]})
    assert spec.labels == ["ours (encoder=none)", "ours (encoder=auto)"]


def test_each_learner_that_an_arm_tries_gets_a_random_arm_if_there_is_one_at_all():
    tried = {"name": "margin", "learner": LEARNERS}
    assert spec_of("random", tried, learner="logistic").labels == [
        "random",
        "margin (learner=logistic)",
        "margin (learner=naive_bayes)",
        "random (learner=naive_bayes)",
    ]
    assert len(spec_of(tried).strategies) == 2


WIDE = {"grid": [at / 20 for at in range(1, 60)]}


@pytest.mark.parametrize(
    ("arm", "more", "field", "said"),
    [
        ({"name": "information_density", "beta": {"grid": []}}, {}, "strategies.1", "must list"),
        (
            {"name": "information_density", "beta": {"grid": [1, "x"]}},
            {},
            "strategies.1.beta",
            "a number",
        ),
        (
            {"name": "information_density", "beta": {"grid": [1, 1]}},
            {},
            "strategies",
            "2 arms are labelled",
        ),
        (
            {"name": "information_density", "beta": WIDE},
            {"learner": LEARNERS},
            "strategies",
            "over 100 arms",
        ),
        (
            {"name": "information_density"} | dict.fromkeys("abcdefgh", WIDE),
            {},
            "strategies.1",
            "over 100",
        ),
        ("margin", {"learner": {"grid": ["logistic", "logistc"]}}, "learner", "did you mean"),
        ("margin", {"budget": "0%"}, "budget", "a share of the pool"),
        ("margin", {"budget": "120%"}, "budget", "a share of the pool"),
    ],
)
def test_a_refusal_names_the_field_as_it_was_written(arm, more, field, said):
    with pytest.raises(InvalidInput) as refusal:
        spec_of("random", arm, **more)
    [error] = refusal.value.errors
    assert error.field == field
    assert said in error.message


def test_a_pairing_that_cannot_work_is_reported_at_its_entry(api):
    spec = {"datasets": ["iris"], "strategies": ["random", "gp_variance"], "learner": LEARNERS}
    errors = api.post("/experiments", json=spec).json()["errors"]
    assert {one["field"] for one in errors} == {"strategies.1"}


def test_a_percentage_is_a_share_of_each_pool_and_equals_that_many_labels():
    spec = {"strategies": ["margin"], "learner": "logistic", "repeats": 1}
    spec["split"] = {"test": 0.2, "initial": 10}

    def run(**more):
        return askwell.run(spec | more, workers=1, progress=False)

    shared = run(datasets=["iris", "wine"], budget="10%")
    # The pools have 150 - 30 - 10 and 178 - 36 - 10 rows.
    assert shared.trials["labels"].tolist() == [10 + 11, 10 + 13]
    assert shared.experiment["spec"]["budget"] == "10%"
    assert shared.summary["area"][0] == run(datasets=["iris"], budget=11).summary["area"][0]
