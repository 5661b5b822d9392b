import httpx
import numpy as np
import pandas as pd
import pytest
import rispy

import askwell
from tests.stopping.test_recall_target import least_over_every_sample
from tests.support.campaigns import Annotator, start
from tests.support.reviews import as_ris, records

ROWS, COPIED = 80, [3, 13, 4]
LABELS = ["relevant" if label == "yes" else "irrelevant" for *_, label in records(ROWS)]
LABELS += [LABELS[row] for row in COPIED]
RULE = {"name": "recall_target", "recall": 0.7, "confidence": 0.8}


@pytest.fixture
def reviewer(auto_by_default, api):
    return start_review(api)


def start_review(api):
    spec = {"find": "relevant", "encoder": "none", "watch": [RULE]}
    spec["descriptions"] = {"relevant": "zinc lozenges shorten colds, placebo, rhinovirus"}
    return Annotator(api, start(api, as_ris(ROWS, COPIED), "search.ris", None, **spec))


def export(reviewer, table, format="json"):
    return reviewer.api.get(f"{reviewer.path}/export", params={"table": table, "format": format})


def send_sheet(reviewer, rows):
    sheet = "\n".join(["row,label", *(f"{row},{LABELS[row]}" for row in rows)])
    form = {"files": {"file": ("sheet.csv", sheet)}, "data": {"annotator": "one"}}
    reviewer.api.post(f"{reviewer.path}/answers", **form).raise_for_status()


def test_a_review_is_told_to_stop_when_the_test_first_allows(reviewer):
    campaign, read = reviewer.campaign(), []
    assert (campaign["classes"], campaign["spec"]["audit"]) == (["relevant", "irrelevant"], 0)
    assert (campaign["search"]["unread"], campaign["search"]["duplicates"]) == (ROWS, 3)
    while not campaign["advice"]["stop"]:
        read += [query["row"] for query in reviewer.label(LABELS, 1)]
        campaign, is_found = reviewer.campaign(), np.array(LABELS)[read] == "relevant"
        p_value = least_over_every_sample(is_found, 0, ROWS, 0.7)
        assert campaign["search"]["p_value"] == pytest.approx(p_value)
        assert campaign["advice"]["stop"] == (p_value < 0.2)
        assert campaign["advice"]["stop"] == (campaign["search"]["recall_at_least"] >= 0.7)
    assert LABELS[read[0]] == "relevant" and len(read) < 55
    assert campaign["would_stop"] == {"recall_target": len(read)}
    assert campaign["search"]["curve"][-1] == {"read": len(read), "found": is_found.sum()}
    found = reviewer.api.fetch(f"{reviewer.path}/found")["items"]
    assert [one["row"] for one in found] == np.array(read)[is_found][::-1].tolist()
    assert {one["row"]: one["duplicates"] for one in found}[3] == [ROWS]


def test_each_work_is_asked_about_once(reviewer):
    send_sheet(reviewer, [ROWS])  # The copy of row 3.
    asked = []
    while queries := reviewer.ask(30):
        asked += [query["row"] for query in queries]
        reviewer.tell_all(queries, LABELS)
    assert sorted(asked) == [row for row in range(ROWS) if row != 3]
    campaign = reviewer.campaign()
    assert (campaign["status"], campaign["search"]["found"]) == ("finished", 8)


def test_a_second_databases_records_count_only_where_they_are_new(reviewer):
    reviewer.label(LABELS, 3)
    files = {"file": ("more.ris", as_ris(ROWS + 5))}
    reviewer.api.post(f"{reviewer.path}/rows", files=files).raise_for_status()
    search = reviewer.campaign()["search"]
    assert (search["read"], search["unread"], search["duplicates"]) == (3, ROWS + 2, ROWS + 3)
    assert len(rispy.loads(export(reviewer, "unread", "ris").text.replace("\r", ""))) == ROWS + 2


def test_it_does_not_say_to_stop_while_likely_rows_are_out_in_a_batch(reviewer):
    reviewer.label(LABELS, 3)
    batch = {"annotator": "two", "count": 5, "wait": 0}
    reviewer.api.post(f"{reviewer.path}/batches", json=batch).raise_for_status()
    reviewer.tell_all(reviewer.ask(ROWS - 9), LABELS)
    advice = reviewer.campaign()["advice"]
    assert not advice["stop"] and "out in batches (5)" in advice["text"]


@pytest.mark.parametrize("how", ["released", "skipped", "appended"])
def test_earlier_reading_does_not_speak_for_rows_that_join_late(auto_by_default, any_api, how):
    reviewer, labels = start_review(any_api), LABELS
    path, post = reviewer.path, any_api.post
    reviewer.label(labels, 3)
    if how == "released":
        batch = post(f"{path}/batches", json={"annotator": "two", "count": 4, "wait": 0}).json()
    elif how == "skipped":
        reviewer.tell_all(reviewer.ask(4), [None] * len(labels))
    reviewer.tell_all(reviewer.ask(ROWS - 10), labels)
    assert reviewer.campaign()["search"]["p_value"] < 0.2

    if how == "released":
        any_api.delete(f"{path}/batches/{batch['id']}").raise_for_status()
    elif how == "skipped":
        post(f"{path}/skipped/return").raise_for_status()
    else:
        new = [f"TY  - JOUR\nTI  - Zinc lozenges for colds, no. {at}\nER  - \n" for at in range(4)]
        post(f"{path}/rows", files={"file": ("more.ris", "\n".join(new))}).raise_for_status()
        labels = [*labels, *["relevant"] * 4]
    before = reviewer.campaign()
    assert not before["advice"]["stop"]
    reviewer.label(labels, 4)
    after = reviewer.campaign()
    assert before["search"]["found"] / after["search"]["found"] < RULE["recall"]
    assert after["advice"]["stop"] and after["search"]["unread"]


def test_rows_picked_by_hand_are_no_sample(reviewer):
    send_sheet(reviewer, [3, *(row for row in range(ROWS) if LABELS[row] == "irrelevant")])
    campaign = reviewer.campaign()
    assert (campaign["search"]["p_value"], campaign["advice"]["stop"]) == (1, False)


def test_the_unread_rows_are_exported_likeliest_first_and_as_ris(reviewer):
    read = {query["row"] for query in reviewer.label(LABELS, 4)}
    unread = export(reviewer, "unread").json()
    assert {line["row"] for line in unread} == set(range(ROWS)) - read
    assert unread[0]["row"] == reviewer.ask()[0]["row"]
    assert (np.diff([line["promise"] for line in unread]) <= 0).all()
    originals = rispy.loads(as_ris(ROWS))
    expected = [originals[line["row"]] for line in unread]
    assert rispy.loads(export(reviewer, "unread", "ris").text.replace("\r", "")) == expected
    assert export(reviewer, "labels", "ris").status_code == 422

    model = askwell.load_model(reviewer.api.get(f"{reviewer.path}/model").content)
    chances = model.predict_proba(pd.DataFrame(unread)[["title", "abstract"]])
    wanted = list(model.classes_).index("relevant")
    assert chances[:, wanted] == pytest.approx([line["promise"] for line in unread], abs=1e-3)


def test_the_client_gives_the_unread_rows_and_writes_them(reviewer, tmp_path):
    read = {query["row"] for query in reviewer.label(LABELS, 4)}
    with askwell.Client(transport=httpx.WSGITransport(reviewer.api.app)) as client:
        campaign = client.campaign(reviewer.path.rpartition("/")[2], "one")
        unread = campaign.unread()
        campaign.export("unread", tmp_path / "unread.ris")
    assert set(unread["row"]) == set(range(ROWS)) - read
    written = rispy.loads((tmp_path / "unread.ris").read_text())
    assert [one["title"] for one in written] == unread["title"].tolist()


def test_the_class_to_find_follows_a_new_name_and_cannot_be_removed(reviewer):
    classes = f"{reviewer.path}/classes"
    reviewer.api.post(classes, json={"classes": ["maybe"]}).raise_for_status()
    assert reviewer.api.post(f"{classes}/remove", json={"name": "relevant"}).status_code == 409
    reviewer.api.post(f"{classes}/rename", json={"name": "relevant", "to": "in"}).raise_for_status()
    reviewer.tell(reviewer.ask()[0], "in")
    campaign = reviewer.campaign()
    assert (campaign["spec"]["find"], campaign["search"]["found"]) == ("in", 1)


@pytest.mark.parametrize(("field", "spec"), [("audit", {"audit": 5}), ("find", {"classes": "ab"})])
def test_an_audit_or_an_unknown_class_is_refused(api, field, spec):
    dataset = api.upload("search.ris", as_ris(30)).json()["id"]
    spec = spec | {"classes": list(spec.get("classes", ()))}
    reply = api.post("/campaigns", json={"dataset": dataset, "find": "relevant", **spec})
    assert [error["field"] for error in reply.json()["errors"]] == [field]
