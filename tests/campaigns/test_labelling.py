import csv
from itertools import count
from types import SimpleNamespace

import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sqlalchemy import update

from askwell.campaigns import labelling
from askwell.core.strategy import vectorized
from askwell.stopping.confidence import OverallUncertainty
from askwell.store.campaign_tables import campaign_answers
from askwell.strategies.uncertainty.sampling import Entropy, Margin
from askwell.usecases.campaigns import asking
from tests.support.campaigns import Annotator, blobs, csv_of, start

POINTS, LABELS = blobs()
SEEDED = csv_of(POINTS, LABELS, known=range(6))
PLAIN = {"learner": "parzen", "strategy": "margin", "audit": 0}


def rows(queries):
    return [query["row"] for query in queries]


@pytest.mark.parametrize(
    ("learner", "strategy", "batch_size", "initial"),
    [
        ("logistic", "margin", 1, 6),
        ("logistic", "entropy", 4, 0),
        ("parzen", {"name": "eer", "candidates": 9, "targets": 20}, 1, 6),
        ("parzen", "hierarchical", 2, 6),
        ("svm", "random", 1, 6),
    ],
)
def test_a_campaign_asks_what_the_matching_trial_asks(api, learner, strategy, batch_size, initial):
    shared = {"learner": learner, "batch_size": batch_size, "seed": 7}
    api.upload("all.csv", csv_of(POINTS, LABELS, known=range(60)))
    spec = {"datasets": ["all.csv"], "strategies": [strategy], "repeats": 1, "budget": 12}
    (trial,) = api.trials(api.finish(**spec, **shared, split={"initial": initial}))

    campaign_id = start(
        api,
        csv_of(POINTS, LABELS, known=trial["initial_rows"]),
        classes=["cow", "ant", "bee"],
        strategy=strategy,
        exclude_rows=trial["test_rows"],
        audit=0,
        **shared,
    )
    assert rows(Annotator(api, campaign_id).label(LABELS, 12)) == rows(trial["queries"])


def test_progress_counts_the_file_s_labels_and_the_answers(any_api):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN))
    first, second = annotator.ask(2)
    assert first["content"]["u"] == f"{POINTS[first['row'], 0]:.6f}"
    annotator.tell(first, "ant")
    campaign = annotator.tell(second, None)
    assert campaign["class_counts"] == {"ant": 3, "bee": 2, "cow": 2}
    counts = [campaign[key] for key in ("answered", "skipped", "labelled", "unlabelled")]
    assert counts == [2, 1, 7, 52]
    assert any_api.delete(f"/datasets/{campaign['dataset']}").status_code == 409

    rest = annotator.label(LABELS, 52)
    assert sorted(rows([first, second, *rest])) == list(range(6, 60))
    assert annotator.ask() == []
    assert annotator.campaign()["status"] == "finished"
    assert any_api.delete(annotator.path).status_code == 204
    assert any_api.delete(f"/datasets/{campaign['dataset']}").status_code == 204


def test_annotators_get_different_queries_until_one_expires(any_api):
    campaign_id = start(any_api, SEEDED, **PLAIN)
    one, two, three = (Annotator(any_api, campaign_id, name) for name in ("one", "two", "three"))
    held = one.ask(3)
    assert one.ask(3) == held
    assert not set(rows(held)) & set(rows(two.ask(20)))

    with any_api.service.database.write() as connection:
        connection.execute(update(campaign_answers).filter_by(annotator="one").values(held_until=0))
    assert three.ask(3) == held
    assert one.tell(held[0], "ant")["answered"] == 1, "a late answer is not lost"


def test_with_repeats_the_majority_counts(any_api):
    campaign_id = start(any_api, SEEDED, **PLAIN, repeats=3)
    annotators = [Annotator(any_api, campaign_id, str(number)) for number in range(4)]
    (query,) = annotators[0].ask()
    for annotator, label in zip(annotators, ["cow", "bee", "cow"], strict=False):
        assert rows(annotator.ask()) == [query["row"]]
        campaign = annotator.tell(query, label)
    assert (campaign["answered"], campaign["labelled"]) == (3, 7)
    assert campaign["class_counts"] == {"ant": 2, "bee": 2, "cow": 3}
    assert rows(annotators[3].ask()) != [query["row"]]


def test_a_corrected_or_undone_answer_leaves_no_trace(any_api):
    careful, hasty = (Annotator(any_api, start(any_api, SEEDED, **PLAIN)) for _ in range(2))
    expected = careful.label(LABELS, 6)

    def wrong(query):
        return next(name for name in ("ant", "bee") if name != LABELS[query["row"]])

    first, second = hasty.label(LABELS, 2)
    hasty.tell(first, wrong(first))
    hasty.campaign()
    for _ in range(2):
        assert hasty.tell(first, LABELS[first["row"]])["answered"] == 2
    (third,) = hasty.ask()
    hasty.tell(third, wrong(third))
    hasty.campaign()
    assert hasty.post("undo").json()["answered"] == 2
    assert hasty.post("undo", query=third["id"]).json()["answered"] == 2
    asked = [first, second, *hasty.label(LABELS, 4)]
    assert rows(asked) == rows(expected)
    assert asked[-1]["score"] == pytest.approx(expected[-1]["score"])


def test_a_class_can_be_added_and_a_wrong_answer_stores_nothing(any_api):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN))
    first, second = annotator.ask(2)
    answers = [{"query": first["id"], "label": "ant"}, {"query": second["id"], "label": "asp"}]
    refusal = annotator.post("tell", answers=[*answers, {"query": "row-0", "label": "ant"}]).json()
    assert [error["field"] for error in refusal["errors"]] == ["answers.1.label", "answers.2.query"]
    assert annotator.campaign()["answered"] == 0

    any_api.post(f"{annotator.path}/classes", json={"classes": ["asp"]})
    annotator.post("tell", answers=answers).raise_for_status()
    annotator.label(LABELS, 1)
    assert annotator.campaign()["class_counts"]["asp"] == 1


def test_accuracy_comes_from_audit_rows_that_teach_nothing(api):
    spec = PLAIN | {"audit": 4}
    honest, contrary = (Annotator(api, start(api, SEEDED, **spec)) for _ in range(2))
    asked = honest.label(LABELS, 24)
    audited = [query["row"] for query in asked if query["audit"]]
    assert [query["audit"] for query in asked[:10]] == [False] * 4 + [True] + [False] * 4 + [True]

    api.post(f"{contrary.path}/classes", json={"classes": ["zebu"]})
    api.post(f"{honest.path}/classes", json={"classes": ["zebu"]})
    lies = ["zebu" if row in audited else label for row, label in enumerate(LABELS)]
    contrary.label(lies, 24)
    assert contrary.campaign()["accuracy"]["mean"] == 0
    assert contrary.campaign()["class_counts"]["zebu"] == 0

    accuracy = honest.campaign()["accuracy"]
    interval = binomtest(round(4 * accuracy["mean"]), 4).proportion_ci(method="wilson")
    assert (accuracy["rows"], accuracy["mean"] >= 0.5) == (4, True)
    assert (accuracy["low"], accuracy["high"]) == pytest.approx(interval)


def test_spare_queries_are_handed_out_while_a_worker_is_behind(api):
    annotator = Annotator(api, start(api, SEEDED, **PLAIN))
    annotator.label(LABELS, 1)
    assert annotator.post("ask", fresh=True, wait=0).json() == {"queries": [], "preparing": True}
    assert len(annotator.post("ask", wait=0).json()["queries"]) == 1


def test_a_failing_strategy_loses_no_answer(api, monkeypatch):
    annotator = Annotator(api, start(api, SEEDED, **PLAIN))
    annotator.label(LABELS, 1)
    with monkeypatch.context() as patch:
        patch.setattr(Margin, "score", lambda *_: 1 / 0)
        campaign = annotator.campaign()
    assert (campaign["status"], campaign["answered"]) == ("failed", 1)
    assert "ZeroDivisionError" in campaign["error"]
    annotator.label(LABELS, 1)
    assert annotator.campaign()["status"] == "active"


def test_a_real_valued_target_takes_numbers(api):
    targets = (POINTS @ [1.0, 2.0, 3.0]).tolist()
    content = csv_of(POINTS, [f"{value:.3f}" for value in targets], known=range(30))
    annotator = Annotator(api, start(api, content, strategy="upper_confidence", audit=0))
    (best,) = annotator.label(targets, 1)
    assert targets[best["row"]] > sorted(targets[30:])[-6]
    assert annotator.post("tell", answers=[{"query": best["id"], "label": "x"}]).status_code == 422


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"learner": "svm"}, "strategy"),
        (
            {"dataset": "diabetes", "learner": "ridge", "strategy": "discriminative_batch"},
            "strategy",
        ),
        ({"watch": ["min_expected_error", "min_expected_error"]}, "watch"),
        ({"audit": 54}, "audit"),
        ({"exclude_rows": [60]}, "exclude_rows"),
        ({"classes": ["a", "a"]}, "classes"),
        ({"exclude_rows": list(range(6, 60))}, "dataset"),
    ],
)
def test_a_bad_campaign_is_refused(api, changes, field):
    api.upload("animals.csv", SEEDED, label="kind")
    refusal = api.post("/campaigns", json={"dataset": "animals.csv", **PLAIN, **changes}).json()
    assert [error["field"] for error in refusal["errors"]] == [field]


def test_exports_join_labels_and_predictions_to_the_file(any_api):
    content = SEEDED.replace("u,v,w,kind", "=u,row,w,kind")
    campaign_id = start(any_api, content, **PLAIN | {"learner": "logistic"}, preprocess="none")
    annotator = Annotator(any_api, campaign_id, "=1+1")
    asked = rows(annotator.label(LABELS, 5))

    labels = any_api.fetch(f"{annotator.path}/export", table="labels", format="json")
    assert [(one["row"], one["label"]) for one in labels] == [
        (row, LABELS[row]) for row in [*range(6), *asked]
    ]
    assert [one["annotator"] for one in labels] == [None] * 6 + ["=1+1"] * 5
    assert labels[-1]["answered_at"] > labels[-2]["answered_at"]
    assert labels[-1]["original_row"] == f"{POINTS[asked[-1], 1]:.6f}"
    cells = list(csv.reader(any_api.get(f"{annotator.path}/export").text.splitlines()))
    assert not any(cell.startswith("=") for line in cells for cell in line)

    known = [*range(6), *asked]
    model = LogisticRegression(tol=1e-10).fit(POINTS[known], [LABELS[row] for row in known])
    predictions = any_api.fetch(f"{annotator.path}/export", table="predictions", format="json")
    assert [one["prediction"] for one in predictions] == model.predict(POINTS).tolist()
    confidence = model.predict_proba(POINTS).max(axis=1)
    assert [one["confidence"] for one in predictions] == pytest.approx(confidence, abs=1e-4)
    assert [one["row"] for one in predictions if one["label"]] == sorted(known)


def test_nobody_waits_for_a_slow_strategy_s_first_step(any_api, monkeypatch):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN | {"strategy": "entropy"}))
    meanwhile, sound_score = [], Entropy.score

    def score(self, state, candidates):
        if not meanwhile:
            meanwhile.extend(annotator.post("ask", count=40, wait=0).json()["queries"])
        return sound_score(self, state, candidates)

    monkeypatch.setattr(Entropy, "score", vectorized(score))
    any_api.work()
    assert len(set(rows(meanwhile))) == 40 and all(query["stand_in"] for query in meanwhile)
    for query in meanwhile:
        annotator.tell(query, LABELS[query["row"]])
    (later,) = annotator.ask()
    assert not later["stand_in"] and later["row"] not in rows(meanwhile)


def test_rules_look_at_few_rounds_of_a_replay_and_what_they_said_stands(api, monkeypatch):
    looks = []

    def fires(self, state):
        looks.append(len(state.log))
        return len(state.log) == 3

    monkeypatch.setattr(OverallUncertainty, "fires", fires)
    annotator = Annotator(api, start(api, SEEDED, **PLAIN, watch=["overall_uncertainty"]))
    annotator.label(LABELS, 8)
    assert annotator.campaign()["would_stop"] == {"overall_uncertainty": 3}
    annotator.post("undo")
    looks.clear()
    assert annotator.campaign()["would_stop"] == {"overall_uncertainty": 3}
    assert looks == [0, 7]
    api.post(f"{annotator.path}/classes", json={"classes": ["zebu"]})
    assert annotator.campaign()["would_stop"] == {"overall_uncertainty": None}


def test_spare_queries_do_not_grow_old(api):
    annotator = Annotator(api, start(api, csv_of(POINTS, LABELS, ()), classes=LABELS[:3], **PLAIN))
    annotator.label(LABELS, 11)
    assert not any(query["cold_start"] for query in annotator.ask(10))


def test_random_rows_stand_in_only_until_a_worker_comes(api):
    campaign_id = start(api, SEEDED, **PLAIN)
    early = Annotator(api, campaign_id, "early").post("ask", count=3, wait=0).json()["queries"]
    assert [query["stand_in"] for query in early] == [True] * 3
    later = Annotator(api, campaign_id, "later").ask(20)
    assert len(later) == 20 and not any(query["stand_in"] for query in later)


def test_a_plain_ask_waits_for_a_slow_strategy_only_if_it_must(api, monkeypatch):
    monkeypatch.setattr(labelling, "_TIMED_ROUNDS", 1)
    monkeypatch.setattr(labelling, "thread_time", count(step=60).__next__)
    api.service.waiting_room.pause = lambda _: api.work()
    annotator = Annotator(api, start(api, csv_of(POINTS, LABELS, range(57)), **PLAIN))
    for _ in range(3):
        (query,) = annotator.post("ask").json()["queries"]
        assert not query["stand_in"]
        is_behind = annotator.tell(query, "ant")["preparing"]
    assert is_behind
    assert annotator.post("ask").json() == {"queries": [], "preparing": False}


def test_a_crowd_does_not_wait_out_a_lost_worker(api, monkeypatch):
    campaign_id = start(api, SEEDED, **PLAIN)
    one, two = (Annotator(api, campaign_id, name) for name in ("one", "two"))
    one.label(LABELS, 1)
    slept = []
    monkeypatch.setattr(asking, "time", SimpleNamespace(monotonic=lambda: sum(slept)))
    api.service.waiting_room.pause = lambda _: slept.append(0.25)
    assert one.post("ask").json()["queries"] and sum(slept) == 20
    assert two.post("ask").json()["queries"] and sum(slept) == 20.5


def test_answers_told_together_are_undone_from_the_last(any_api):
    annotator = Annotator(any_api, start(any_api, SEEDED, **PLAIN))
    first, *others = annotator.ask(3)
    answers = [{"query": query["id"], "label": "ant"} for query in (*others, first)]
    assert annotator.post("tell", answers=answers).json()["answered"] == 3
    annotator.post("undo")
    assert rows(annotator.ask()) == rows([first])
