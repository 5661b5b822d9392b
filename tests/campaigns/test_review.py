from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import pytest

from askwell.campaigns import label_errors
from askwell.store import campaign_answers
from tests.support.campaigns import Annotator, csv_of, start

CLASSES = ["ant", "bee", "cow"]
TRUTH = [CLASSES[row % 3] for row in range(90)]
POINTS = np.random.default_rng(0).normal(size=(90, 3)) + 6 * np.eye(3)[np.arange(90) % 3]


def started(api, truth=TRUTH, **spec):
    return start(api, csv_of(POINTS, truth, range(3)), **{"strategy": "random", "audit": 0} | spec)


def reviewed(api, campaign, **query):
    path = f"/campaigns/{campaign}/review"
    assert api.fetch(path)["preparing"]
    api.work()
    page = api.fetch(path, **query)
    assert not page["preparing"] and not page["error"]
    return page


def decide(api, campaign, labels):
    answers = [{"query": query, "label": label} for query, label in labels.items()]
    return api.post(f"/campaigns/{campaign}/review", json={"annotator": "boss", "answers": answers})


def wrong(label):
    return CLASSES[CLASSES.index(label) - 1]


@pytest.mark.parametrize(("learner", "at_once"), [("auto", 4000), ("logistic", 40), ("svm", 4000)])
def test_flipped_answers_come_first(api, monkeypatch, learner, at_once):
    monkeypatch.setattr(label_errors, "MOST_LABELS_AT_ONCE", at_once)
    campaign = started(api, learner=learner)
    annotator = Annotator(api, campaign)
    queries = annotator.ask(32)
    annotator.tell_all(queries, TRUTH)
    annotator.tell_all(annotator.ask(32), TRUTH)
    flipped = {query["row"]: wrong(TRUTH[query["row"]]) for query in queries[:4]}
    annotator.tell_all(queries[:4], flipped)

    page = reviewed(api, campaign, limit=5)
    assert (page["total"], page["suspect"], page["next"]) == (64, 4, "5")
    assert {item["row"]: item["label"] for item in page["items"][:4]} == flipped
    assert all(item["predicted"] == TRUTH[item["row"]] for item in page["items"])
    (one,) = api.fetch(f"/campaigns/{campaign}/team")["annotators"]
    assert (one["model_agreement"]["rows"], one["model_agreement"]["mean"]) == (64, 60 / 64)


@pytest.mark.parametrize("learner", ["auto", "ridge"])
def test_a_mistyped_number_comes_first(api, learner):
    values = [f"{value:.3f}" for value in POINTS @ [1, 2, 3]]
    campaign = started(api, values, learner=learner)
    annotator = Annotator(api, campaign)
    queries = annotator.ask(32)
    annotator.tell_all(queries, values)
    annotator.tell(queries[7], 1000)
    first = reviewed(api, campaign)["items"][0]
    assert (first["row"], first["label"]) == (queries[7]["row"], 1000)
    assert first["predicted"] == pytest.approx(float(values[first["row"]]), abs=2)


def test_a_reviewer_overrules_the_majority_and_the_team_shows_it(any_api, monkeypatch):
    api, seconds = any_api, count(step=3)
    moment = datetime(2030, 1, 1, tzinfo=UTC)
    monkeypatch.setattr(campaign_answers, "utc_now", lambda: moment + timedelta(0, next(seconds)))
    campaign = started(api, repeats=3)
    ann, bob, cat = (Annotator(api, campaign, name) for name in ("ann", "bob", "cat"))
    queries = ann.ask(10)
    disputed = queries[0]
    right, mistaken = TRUTH[disputed["row"]], wrong(TRUTH[disputed["row"]])
    for query in queries:
        ann.tell(query, TRUTH[query["row"]])
    for other in (bob, cat):
        other.tell_all(queries, dict(enumerate(TRUTH)) | {disputed["row"]: mistaken})
    cat.tell(queries[1], None)

    first, second = reviewed(api, campaign)["items"][:2]
    assert first["answers"] == {"ann": right, "bob": mistaken, "cat": mistaken}
    assert (first["label"], first["disputed"], second["disputed"]) == (mistaken, True, False)
    assert decide(api, campaign, {disputed["id"]: "fish"}).status_code == 422
    decide(api, campaign, {disputed["id"]: right, second["query"]: second["label"]})
    bob.tell(disputed, wrong(mistaken))

    page = reviewed(api, campaign)
    assert (page["total"], page["reviewed"]) == (8, 2)
    told = [TRUTH[query["row"]] for query in queries]
    assert ann.campaign()["class_counts"] == {name: 1 + told.count(name) for name in CLASSES}
    team = {one["name"]: one for one in api.fetch(f"/campaigns/{campaign}/team")["annotators"]}
    figures = ("answered", "skipped", "overruled")
    assert [team["ann"][key] for key in (*figures, "seconds_per_answer")] == [10, 0, 0, 3]
    assert [team["cat"][key] for key in figures] == [10, 1, 1]
    # Ann shares ten rows with Bob and nine with Cat, and differs from each on one.
    assert (team["ann"]["agreement"]["rows"], team["ann"]["agreement"]["mean"]) == (19, 17 / 19)
    assert team["boss"]["agreement"] is None

    Annotator(api, campaign, "boss").post("undo", query=disputed["id"])
    assert reviewed(api, campaign)["items"][0]["query"] == disputed["id"]


def test_the_model_never_questions_an_audit_row(api):
    """Correcting only those that the model gets wrong would flatter its accuracy."""
    campaign = started(api, audit=10)
    annotator = Annotator(api, campaign)
    queries = annotator.ask(30)
    audited = {query["row"]: wrong(TRUTH[query["row"]]) for query in queries if query["audit"]}
    annotator.tell_all(queries, dict(enumerate(TRUTH)) | audited)
    listed = {item["row"] for item in reviewed(api, campaign)["items"]}
    assert len(audited) == 6 and listed == {query["row"] for query in queries} - audited.keys()
