import numpy as np
import pytest
from scipy.stats import binom

from askwell.campaigns import advice, audit, target
from askwell.stopping.score_target import ScoreTarget
from tests.support.campaigns import Annotator, blobs, csv_of, start

RULE = ScoreTarget(score=0.9)


def stop_rates(accuracy, campaigns=400):
    """The shares of campaigns that the rule stops, and that a plain interval would.

    It is the worst case: every model errs on other rows than the one before.
    """
    generator, ours, plain = np.random.default_rng(0), 0, 0
    for _ in range(campaigns):
        checks, has_stopped, would_have = target.Checks(), False, False
        for answers in range(25, 4000, 25):
            hits = generator.random(min(answers // 5, 500)) < accuracy
            checks = target.checked(RULE, checks, hits, answers, is_last=False)
            has_stopped |= target.is_met(RULE, checks, hits)
            would_have |= audit.share(int(hits.sum()), len(hits))["low"] >= RULE.score
        ours, plain = ours + has_stopped, plain + would_have
    return ours / campaigns, plain / campaigns


def test_repeated_checks_of_changing_models_seldom_stop_below_the_target():
    ours, plain = stop_rates(accuracy=0.8999)
    assert ours <= 0.05 and plain > 0.5
    assert stop_rates(accuracy=0.95, campaigns=50)[0] > 0.95


def test_the_bound_is_exact_and_the_checks_share_one_chance_of_error():
    low = target.checked(RULE, target.Checks(), np.arange(200) >= 9, 1000, is_last=False).low
    assert binom.sf(190, 200, low) == pytest.approx(0.05 / 9)
    assert 0.0499 < sum(target.error_rate(RULE, check) for check in range(1, 10_000)) < 0.05


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, [1, 0, 1, 0, 0]),
        ({"metric": "recall", "of": "b"}, [1, 0, 0]),
        ({"metric": "precision", "of": "b"}, [0, 1]),
    ],
)
def test_which_rows_count_towards_a_target(parameters, expected):
    truth, predicted = np.array([[0, 0, 1, 1, 1], [0, 1, 1, 0, 0]])
    assert target.hits(ScoreTarget(**parameters), truth, predicted, ["a", "b"]).tolist() == expected


@pytest.mark.parametrize(
    ("found_then", "found_now", "audited", "reason"),
    [
        (1, 1, 200, "weak"),
        (18, 24, 200, "improving"),
        (24, 24, 200, "levelled_off"),
        (24, 24, 60, "too_early"),
    ],
)
def test_advice_heeds_a_rare_class(found_then, found_now, audited, reason):
    """26 of 200 rows are spam, so six more found is only three points of accuracy."""
    truth, then, now = ((np.arange(audited) < n).astype(float) for n in (26, found_then, found_now))
    compared = advice.Comparison(truth, now, 800, 200, then, 400)
    assert advice.from_trend(compared, ["ham", "spam"], [700, 100]).reason == reason


def test_no_accuracy_shows_without_a_model(api):
    points, _ = blobs()
    annotator = Annotator(api, start(api, csv_of(points, [], []), label="none", classes=["a", "b"]))
    annotator.label(["a"] * 60, 10)
    campaign = annotator.campaign()
    assert campaign["audited"] == 2
    assert (campaign["accuracy"], campaign["curve"], campaign["class_scores"]) == (None, [], {})
    assert campaign["advice"]["reason"] == "no_model"


def test_a_new_class_does_not_make_a_labelled_campaign_ask_for_labels(api):
    campaign = start(api, csv_of(*blobs(), known=range(20)))
    reply = api.post(f"/campaigns/{campaign}/classes", json={"classes": ["other"]}).json()
    assert "being refitted" in reply["advice"]["text"]
    annotator = Annotator(api, campaign)
    annotator.ask(1)
    assert "being refitted" not in annotator.campaign()["advice"]["text"]


def test_a_target_is_met_from_the_audit_and_lapses_with_its_answers(any_api):
    api, truth = any_api, ["spam" if row % 8 == 0 else "ham" for row in range(400)]
    points = np.random.default_rng(0).normal(size=(400, 3))
    points[::8] += 3
    watch = [{"name": "score_target", "score": 0.7}]
    campaign = start(api, csv_of(points, truth, [0, 1]), strategy="random", watch=watch)
    annotator, path, asked = Annotator(api, campaign), f"/campaigns/{campaign}", []
    assert annotator.campaign()["spec"]["audit"] == 79
    for expected in ["too_early", "too_early", None, None, "target_met"]:
        asked += (queries := annotator.ask(30))
        annotator.tell_all(queries, truth)
        status = annotator.campaign()
        assert expected in (None, status["advice"]["reason"])
    assert status["advice"]["stop"] and status["would_stop"] == {"score_target": 150}

    audited = [truth[query["row"]] for query in asked if query["audit"]]
    spam = status["class_scores"]["spam"]
    assert spam["recall"]["rows"] == audited.count("spam")
    labels = [point["labels"] for point in status["curve"]]
    assert labels == sorted(set(labels)) and labels[0] < 20 and labels[-1] == status["labelled"]
    assert status["curve"][-1]["accuracy"] == status["accuracy"]
    assert {point["accuracy"]["rows"] for point in status["curve"]} == {30}

    api.post(f"{path}/target", json={"score": 0.92}).raise_for_status()
    assert annotator.campaign()["advice"]["reason"] == "below_target"
    api.post(f"{path}/target", json={"score": 0.7}).raise_for_status()
    annotator.tell_all(asked[30:], [None] * 400)
    status = annotator.campaign()
    assert not status["advice"]["stop"] and status["would_stop"] == {"score_target": None}
    assert status["curve"][-1]["labels"] == status["labelled"] == 26
    assert api.delete(f"{path}/target").status_code == 204
    assert annotator.campaign()["would_stop"] == {}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"score": 0.99}, "takes at least 517 audit rows, and the audit has 20"),
        ({"score": 90}, "less than 1"),
        ({"metric": "recall"}, "name the class"),
        ({"metric": "recall", "of": "bea"}, "did you mean 'bee'"),
        ({"tolerance": 1}, "for real-valued targets"),
    ],
)
def test_a_target_that_cannot_be_shown_is_refused(api, rule, cause):
    path = f"/campaigns/{start(api, csv_of(*blobs(), range(6)), audit=20)}"
    spec = {"dataset": api.fetch(path)["dataset"], "audit": 20}
    for reply in (
        api.post(f"{path}/target", json=rule),
        api.post("/campaigns", json=spec | {"watch": [{"name": "score_target", **rule}]}),
    ):
        assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_an_experiment_has_no_audit_for_a_target(api):
    spec = {"datasets": ["iris"], "strategies": ["random"], "stop_when": ["score_target"]}
    assert "a campaign's audit" in api.post("/experiments", json=spec).json()["detail"]


def test_a_target_follows_its_class(api):
    path = (
        f"/campaigns/{start(api, csv_of(*blobs(), range(2)), classes=['cow'], audit=20, watch=[])}"
    )
    api.post(f"{path}/target", json={"score": 0.5, "metric": "recall", "of": "cow"})
    renamed = api.post(f"{path}/classes/rename", json={"name": "cow", "to": "ox"}).json()
    assert [rule["of"] for rule in renamed["spec"]["watch"]] == ["ox"]
    assert api.post(f"{path}/classes/remove", json={"name": "ox"}).json()["spec"]["watch"] == []


def test_the_curve_is_filled_in_after_an_import(api):
    points, truth = blobs(300)
    campaign = start(api, csv_of(points, truth, []), label="none", classes=["ant", "bee", "cow"])
    by_class = sorted(range(300), key=truth.__getitem__)
    file = "\n".join(["row,label", *(f"{row},{truth[row]}" for row in by_class)])
    form = {"files": {"file": ("sorted.csv", file)}, "data": {"annotator": "vendor"}}
    api.post(f"/campaigns/{campaign}/answers", **form).raise_for_status()
    status = Annotator(api, campaign).campaign()
    assert [point["labels"] for point in status["curve"]] == [
        status["labelled"] // part for part in (16, 8, 4, 2, 1)
    ]
    assert status["curve"][2]["accuracy"]["mean"] > 0.6, "the first quarter of the file is all ants"


def test_a_tiny_audit_calls_no_class_rare():
    def rare(truth):
        scores = audit.by_class(np.array(truth), np.array(truth), "abc")
        return [name for name, one in scores.items() if one["is_rare"]]

    assert rare([0, 1, 1]) == []
    assert rare([0, 1, 1] * 5) == ["c"]
