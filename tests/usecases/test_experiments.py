"""An experiment's life, through the API."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from sqlalchemy import event

from askwell.strategies.uncertainty.sampling import Entropy
from askwell.usecases.waiting import WaitingRoom

SMALL = {
    "datasets": ["iris"],
    "strategies": ["random", "margin"],
    "learner": "parzen",
    "repeats": 2,
    "budget": 5,
}


def test_a_reply_can_wait_for_the_end(api):
    path, is_waiting = f"/experiments/{api.submit(**SMALL)}", Event()
    assert api.fetch(path, wait=30)["status"] == "queued"  # This server has no thread to spare.
    assert api.get(path, params={"wait": 31}).status_code == 422
    assert api.get("/experiments/none", params={"wait": 30}).status_code == 404

    api.service.waiting_room = WaitingRoom(100, lambda count: is_waiting.set())
    assert api.fetch(path, wait=0.01)["status"] == "queued"
    is_waiting.clear()
    with ThreadPoolExecutor(1) as other_thread:
        reply = other_thread.submit(api.fetch, path, wait=30)
        assert is_waiting.wait(30)
        api.work()
        assert reply.result()["status"] == "succeeded"


def test_an_experiment_runs_to_its_results(any_api):
    reply = any_api.post("/experiments", json=SMALL)
    submitted = reply.json()
    assert reply.status_code == 202
    assert reply.headers["Location"] == f"/api/v1/experiments/{submitted['id']}"
    assert submitted["status"] == "queued"
    assert submitted["progress"] == {"done": 0, "failed": 0, "total": 4}

    ended = any_api.wait(submitted["id"])
    assert (ended["status"], ended["progress"]["done"]) == ("succeeded", 4)
    assert ended["finished_at"] > ended["created_at"]
    trials = any_api.trials(submitted["id"])
    assert [(one["repeat"], one["strategy"]) for one in trials] == [
        (0, "random"), (0, "margin"), (1, "random"), (1, "margin"),
    ]  # fmt: skip
    for trial in trials:
        assert (trial["attempts"], trial["stop_reason"]) == (1, "budget_exhausted")
        assert trial["curve"]["labels"] == trial["curve"]["cost"] == list(range(10, 16))
        assert [query["round"] for query in trial["queries"]] == [1, 2, 3, 4, 5]
        for query in trial["queries"]:  # Iris is in order of class, 50 rows each.
            assert query["answer"] == ["setosa", "versicolor", "virginica"][query["row"] // 50]
            assert query["row"] not in trial["test_rows"] + trial["initial_rows"]
    assert trials[0]["test_rows"] == trials[1]["test_rows"] != trials[2]["test_rows"]
    assert trials[0]["curve"]["accuracy"][0] == trials[1]["curve"]["accuracy"][0]


def test_the_stored_specification_has_every_default_and_can_be_sent_again(api):
    spec = api.experiment(api.submit(datasets=["digits"], strategies=["eer"]))["spec"]
    assert spec["learner"] == {"name": "logistic", "C": 1.0}
    assert (spec["repeats"], spec["budget"], spec["metric"]) == (20, 100, "accuracy")
    assert spec["split"] == {"test": 0.3, "initial": 10}
    assert spec["strategies"][0].items() >= {"loss": "log", "candidates": 256}.items()
    assert api.experiment(api.submit(**spec))["spec"] == spec


def test_a_trial_depends_on_neither_other_arms_nor_the_number_of_repeats(api):
    alone = api.results(api.finish(**SMALL | {"strategies": ["margin"], "repeats": 1}))
    assert api.results(api.finish(**SMALL))[1] == alone[0]


def test_a_failing_trial_harms_no_other_and_can_be_retried(any_api, monkeypatch):
    spec = SMALL | {"strategies": ["entropy", "margin"]}
    expected = any_api.results(any_api.finish(**spec))
    sound_score = Entropy.score

    def fail_in_round_three(self, state, candidates):
        if state.round == 3:
            raise ArithmeticError("no luck")
        return sound_score(self, state, candidates)

    with monkeypatch.context() as patch:
        patch.setattr(Entropy, "score", fail_in_round_three)
        ended = any_api.wait(any_api.submit(**spec))
    assert (ended["status"], ended["progress"]) == ("failed", {"done": 2, "failed": 2, "total": 4})
    broken, sound = any_api.trials(ended["id"])[:2]
    assert (broken["error"], len(broken["queries"])) == ("ArithmeticError: no luck", 2)
    assert sound["curve"] == expected[1]["curve"]

    assert any_api.post(f"/experiments/{ended['id']}/retry").json()["status"] == "queued"
    assert any_api.wait(ended["id"])["progress"] == {"done": 4, "failed": 0, "total": 4}
    assert any_api.results(ended["id"]) == expected


def test_cancel_retry_and_extend(any_api):
    experiment_id = any_api.submit(**SMALL)
    path = f"/experiments/{experiment_id}"
    assert any_api.post(f"{path}/cancel").json()["status"] == "cancelled"
    any_api.work()
    assert {trial["status"] for trial in any_api.summaries(experiment_id)} == {"cancelled"}

    any_api.post(f"{path}/retry")
    assert any_api.wait(experiment_id)["status"] == "succeeded"
    assert any_api.post(f"{path}/cancel").json()["status"] == "succeeded"
    before = any_api.summaries(experiment_id)

    assert any_api.post(f"{path}/extend", json={"repeats": 1}).status_code == 422
    extended = any_api.post(f"{path}/extend", json={"repeats": 3}).json()
    assert extended["progress"] == {"done": 4, "failed": 0, "total": 6}
    assert (extended["spec"]["repeats"], extended["finished_at"]) == (3, None)
    any_api.wait(experiment_id)
    assert any_api.summaries(experiment_id)[:4] == before
    at_once = any_api.finish(**SMALL | {"repeats": 3})
    assert any_api.results(experiment_id) == any_api.results(at_once)


def test_delete_takes_the_trials_with_it(any_api):
    experiment_id = any_api.finish(**SMALL)
    trial_id = any_api.summaries(experiment_id)[0]["id"]
    path = f"/experiments/{experiment_id}"
    assert any_api.delete(path).status_code == 204
    for gone in (path, f"{path}/trials", f"/trials/{trial_id}"):
        assert any_api.get(gone).status_code == 404


def test_an_idempotency_key_returns_the_first_experiment(any_api):
    def send(spec):
        return any_api.post("/experiments", json=spec, headers={"Idempotency-Key": "k"})

    assert send(SMALL).json()["id"] == send(SMALL).json()["id"]
    assert send(SMALL | {"seed": 1}).status_code == 409
    assert len(any_api.fetch("/experiments")["items"]) == 1


def test_an_estimate_runs_nothing(api):
    def estimate(**changes):
        return api.post("/estimates", json=SMALL | changes).json()

    assert estimate()["trials"] == 4
    assert estimate(budget=0)["status"] == 422
    assert api.fetch("/experiments")["items"] == []


def test_cursors_visit_every_item_once(any_api):
    ids = [any_api.submit(**SMALL) for _ in range(3)]

    def walk(path):
        page = any_api.fetch(path, limit=2)
        items = page["items"]
        while page["next"]:
            page = any_api.fetch(path, limit=2, cursor=page["next"])
            items += page["items"]
        return [item["id"] for item in items]

    assert walk("/experiments") == ids[::-1]
    assert walk(f"/experiments/{ids[0]}/trials") == [at["id"] for at in any_api.summaries(ids[0])]
    assert walk("/datasets") == [one["id"] for one in any_api.fetch("/datasets")["items"]]


def test_lists_cost_the_same_statements_at_any_size_and_read_no_curves(api):
    def statements(repeats):
        experiment_id = api.submit(**SMALL | {"repeats": repeats})
        seen = []
        event.listen(api.service.database.engine, "before_execute", lambda *at: seen.append(at[1]))
        api.summaries(experiment_id)
        api.fetch("/experiments")
        return [str(statement) for statement in seen]

    few, many = statements(5), statements(500)
    assert len(few) == len(many)
    assert not any("curves" in statement for statement in many)


def test_an_unchanged_reply_is_not_sent_again(api):
    path = f"/experiments/{api.finish(**SMALL)}"
    assert (
        api.get(path, headers={"If-None-Match": api.get(path).headers["ETag"]}).status_code == 304
    )


def test_an_estimate_stores_no_generated_data(api):
    spec = {"datasets": [{"name": "two_moons", "rows": 77}], "strategies": ["margin"]}
    for path in ("/estimates", "/pairings"):
        assert api.post(path, json=spec).status_code == 200
    assert not [one for one in api.fetch("/datasets")["items"] if one["rows"] == 77]
    api.submit(**spec)
    assert [one for one in api.fetch("/datasets")["items"] if one["rows"] == 77]
