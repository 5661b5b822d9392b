import numpy as np
import pytest
from sqlalchemy import update

from askwell.campaigns.labels import read_number
from askwell.store.campaign_tables import campaign_answers, campaigns
from tests.support.campaigns import Annotator, blobs, csv_of, start

POINTS, LABELS = blobs()
SEEDED = csv_of(POINTS, LABELS, known=range(6))
PLAIN = {"learner": "parzen", "strategy": "margin", "audit": 0}


def rows(queries):
    return [query["row"] for query in queries]


def change(api, table, **values):
    with api.service.database.write() as connection:
        connection.execute(update(table).values(**values))


def classes(annotator, verb, **body):
    return annotator.api.post(f"{annotator.path}/classes/{verb}", json=body)


def test_an_annotator_lists_their_own_answers_and_changes_an_early_one(any_api):
    campaign_id = start(any_api, SEEDED, **PLAIN)
    one, two = (Annotator(any_api, campaign_id, name) for name in ("one", "two"))
    asked = one.label(LABELS, 3)
    two.label(LABELS, 1)
    first = any_api.fetch(f"{one.path}/answers", annotator="one", limit=2)
    second = any_api.fetch(f"{one.path}/answers", annotator="one", cursor=first["next"])
    assert rows(first["items"] + second["items"]) == rows(asked[::-1]) and second["next"] is None

    one.tell(asked[0], None)
    (found,) = any_api.fetch(f"{one.path}/answers", annotator="one", row=asked[0]["row"])["items"]
    assert (found["label"], found["content"]) == (None, asked[0]["content"])
    assert any_api.fetch(f"{one.path}/desk", annotator="one")["answered"] == 3


def test_tabs_with_one_name_hold_their_own_rows_and_overwrite_nothing(any_api):
    ada = Annotator(any_api, start(any_api, SEEDED, **PLAIN))
    left, right = ada.ask(session="left"), ada.ask(session="right")
    assert left != right and ada.ask(session="left") == left

    def tell(session, label):
        return ada.post("tell", session=session, answers=[{"query": left[0]["id"], "label": label}])

    statuses = [
        tell(*one).status_code for one in (("left", "ant"), ("right", "bee"), ("left", "cow"))
    ]
    assert statuses == [200, 409, 200]
    assert ada.campaign()["class_counts"] == {"ant": 2, "bee": 2, "cow": 3}


def test_a_tab_keeps_its_row_while_it_asks_and_under_a_new_name(any_api):
    campaign_id = start(any_api, SEEDED, **PLAIN)
    one, renamed, rival = (Annotator(any_api, campaign_id, name) for name in "abc")
    shown = one.ask(session="tab")
    change(any_api, campaign_answers, held_until=0)
    assert renamed.ask(session="tab") == shown != rival.ask()
    change(any_api, campaign_answers, held_until=0)
    assert rival.ask() == shown != renamed.ask(session="tab")


@pytest.mark.parametrize(("typed", "meant"), [("3,5", 3.5), (" −0,125", -0.125), ("1e3", 1000)])
def test_a_number_may_have_a_decimal_comma(typed, meant):
    assert read_number(typed) == meant


@pytest.mark.parametrize("typed", ["1,234", "1,2,3", "1.234,5", "nan", "inf", ""])
def test_an_unclear_number_is_refused(typed):
    with pytest.raises(ValueError, match="write"):
        read_number(typed)


@pytest.mark.parametrize(("audit", "repeats"), [(2, 1), (0, 2)])
def test_finished_waits_for_the_audit_and_for_second_answers(any_api, audit, repeats):
    content = csv_of(POINTS, LABELS, known=range(55))
    campaign_id = start(any_api, content, **PLAIN | {"audit": audit}, repeats=repeats)
    for turn in range(5 * repeats):
        annotator = Annotator(any_api, campaign_id, str(turn // 5))
        assert annotator.campaign()["status"] == "active"
        annotator.label(LABELS, 1)
    assert annotator.campaign()["status"] == "finished"


@pytest.mark.parametrize(("learner", "strategy"), [("auto", "recommended"), ("parzen", "margin")])
def test_rows_like_the_skipped_ones_are_avoided_until_no_other_is_left(api, learner, strategy):
    points, labels = blobs(90)
    points[69:] = np.random.default_rng(1).normal(-8, 1, size=(21, 3))
    labels[69:] = [None] * 21
    content = csv_of(points, labels, known=range(6))
    annotator = Annotator(
        api, start(api, content, learner=learner, strategy=strategy, audit=0, watch=[])
    )
    assert sum(row >= 69 for row in rows(annotator.label(labels, 20))) <= 2
    annotator.ask(90)  # This has a worker prepare as many.
    assert len(annotator.ask(90)) == 64


def test_skipped_rows_return_with_a_new_class_or_on_request(any_api):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN))
    skipped = rows(annotator.label([None] * 60, 3, session="tab"))
    annotator.label(LABELS, 2)
    campaign = any_api.post(f"{annotator.path}/classes", json={"classes": ["asp"]}).json()
    assert (campaign["answered"], campaign["skipped"]) == (2, 0)
    assert rows(annotator.label([None] * 60, 3)) == skipped[::-1]
    any_api.post(f"{annotator.path}/skipped/return")
    assert rows(annotator.label(["asp"] * 60, 3)) == skipped
    assert annotator.campaign()["class_counts"]["asp"] == 3


def test_renaming_and_merging_reach_the_answers_and_the_file_s_labels(any_api):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN, descriptions={"ant": "small"}))
    asked = rows(annotator.label(LABELS, 6))
    assert classes(annotator, "rename", name="ant", to="bee").status_code == 409
    renamed = classes(annotator, "rename", name="ant", to="emmet").json()
    assert renamed["spec"]["descriptions"] == {"emmet": "small"}
    classes(annotator, "rename", name="bee", to="ant").raise_for_status()
    classes(annotator, "rename", name="cow", to="emmet", merge=True).raise_for_status()

    now = [{"ant": "emmet", "bee": "ant", "cow": "emmet"}[label] for label in LABELS]
    known = [*range(6), *asked, *rows(annotator.label(now, 1))]
    export = any_api.fetch(f"{annotator.path}/export", table="labels", format="json")
    assert {one["row"]: one["label"] for one in export} == {row: now[row] for row in known}
    expected = {name: sum(now[row] == name for row in known) for name in ("emmet", "ant")}
    campaign = annotator.campaign()
    assert (campaign["class_counts"], campaign["status"]) == (expected, "active")
    assert classes(annotator, "rename", name="ant", to="emmet", merge=True).status_code == 409
    change(any_api, campaigns, tally=None)  # As in a campaign from before the running counts.
    assert annotator.campaign() == campaign


def test_removing_a_class_loses_no_label_unasked(any_api):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN, classes=["asp", "unused"]))
    (query,) = annotator.label(["asp"] * 60, 1)
    statuses = [
        classes(annotator, "remove", name=name).status_code
        for name in ("ant", "asp", "x", "unused")
    ]
    assert statuses == [409, 409, 422, 200]
    campaign = classes(annotator, "remove", name="asp", discard_answers=True).json()
    assert (campaign["classes"], campaign["answered"]) == (["ant", "bee", "cow"], 0)
    assert rows(annotator.ask()) == [query["row"]]


def test_a_two_class_method_refuses_a_third(api):
    content = csv_of(POINTS, ["ant", "bee"] * 30, known=range(6))
    path = f"/campaigns/{start(api, content, learner='perceptron', strategy='random')}"
    refusal = api.post(f"{path}/classes", json={"classes": ["cow"]})
    assert refusal.status_code == 422 and "two classes" in refusal.json()["detail"]
    assert api.fetch(path)["classes"] == ["ant", "bee"]


def test_a_file_with_no_labels_and_no_classes_is_labelled_with_numbers(api):
    content = "\n".join(line.rpartition(",")[0] for line in SEEDED.splitlines())
    annotator = Annotator(api, start(api, content, label="none"))
    annotator.label(["3,5"] * 60, 1)
    assert api.fetch(f"{annotator.path}/answers", annotator="one")["items"][0]["label"] == 3.5


def test_one_idempotency_key_starts_one_campaign(any_api):
    def started(**spec):
        body = {"dataset": "iris", **PLAIN, **spec}
        return any_api.post("/campaigns", json=body, headers={"Idempotency-Key": "k"})

    assert started().json()["id"] == started().json()["id"]
    assert started(seed=1).status_code == 409
    assert len(any_api.fetch("/campaigns")["items"]) == 1
