"""Bad requests get a problem document that names the field and what would work."""

import pytest

VALID = {"datasets": ["iris"], "strategies": ["margin"]}


@pytest.mark.parametrize(
    ("changes", "field", "advice"),
    [
        ({"batchsize": 2}, "batchsize", "did you mean 'batch_size'"),
        ({"datasets": ["irs"]}, "datasets.0", "did you mean 'iris'"),
        ({"datasets": ["iris", "iris"]}, "datasets.1", "twice"),
        ({"datasets": ["iris", "diabetes"]}, "datasets.1", "cannot share"),
        ({"datasets": []}, "datasets", "at least 1"),
        ({"strategies": ["os.system"]}, "strategies.0", "margin"),
        ({"strategies": [{"name": "eer", "loss": "hinge"}]}, "strategies.0.loss", "zero_one"),
        ({"strategies": [{"name": "eer", "targets": 0}]}, "strategies.0.targets", "'all'"),
        ({"strategies": ["margin", "margin"]}, "strategies", "its own `label`"),
        ({"learner": {"name": "logistic", "C": -1}}, "learner.C", "at least 1e-08"),
        ({"learner": "svm"}, "strategies.0", "logistic"),
        ({"learner": "svm"}, "strategies.0", "min_hyperplane"),
        ({"learner": "svm", "strategies": ["random"], "metric": "log_loss"}, "metric", "accuracy"),
        ({"datasets": ["two_moons"], "learner": "naive_bayes"}, "learner", "never negative"),
        (
            {"datasets": ["diabetes"], "strategies": ["discriminative_batch"]},
            "strategies.0",
            "class labels",
        ),
        ({"split": {"initial": 2}}, "split.initial", "at least 3"),
        ({"split": {"initial": 140}}, "split.initial", "only 105"),
        ({"split": {"test_rows": [150]}}, "split.test_rows", "0 to 149"),
        ({"split": [{"test_rows": [1], "initial_rows": [1]}]}, "split.0.initial_rows", "row 1"),
        ({"split": [{"test_rows": [1]}], "repeats": 2}, "repeats", "use 1"),
        ({"repeats": 100_001}, "repeats", "100,000"),
        ({"repeats": 5, "max_repeats": 50}, "max_repeats", "auto"),
        ({"budget": 0}, "budget", "greater than 0"),
        ({"repeats": True}, "repeats", "integer"),
        ({"name": "a\0b"}, "name", "one line"),
    ],
)
def test_a_bad_specification(api, changes, field, advice):
    reply = api.post("/experiments", json=VALID | changes)
    assert reply.status_code == reply.json()["status"] == 422
    assert reply.headers["Content-Type"] == "application/problem+json"
    messages = {error["field"]: error["message"] for error in reply.json()["errors"]}
    assert advice in messages[field]
    assert api.fetch("/experiments")["items"] == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not JSON"),
        (b'{"budget": NaN}', 400, "not JSON"),
        (b"[" * 40 + b"]" * 40, 422, "32 levels"),
        (b"[" * 5000, 422, "32 levels"),
        (b" " * 10_001, 413, "10,000 bytes"),
    ],
    ids=["broken", "nan", "deep", "very deep", "large"],
)
def test_a_bad_body(make_api, body, status, cause):
    reply = make_api(max_body_bytes=10_000).post("/experiments", content=body)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_trial_that_would_not_fit_in_memory(make_api):
    reply = make_api(max_trial_bytes=1000).post("/experiments", json=VALID)
    assert reply.status_code == 422
    assert "ASKWELL_MAX_TRIAL_BYTES" in reply.json()["detail"]


def test_every_other_failure_is_a_problem_document_too(any_api):
    for reply, status in [
        (any_api.get("/nothing"), 404),
        (any_api.put("/experiments"), 405),
        (any_api.get("/experiments/a%00b"), 400),
        (any_api.get("/experiments", params={"limit": 0}), 422),
    ]:
        assert reply.status_code == reply.json()["status"] == status
        assert reply.headers["Content-Type"] == "application/problem+json"
