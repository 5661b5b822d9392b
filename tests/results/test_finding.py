import numpy as np
import pytest

from tests.results.test_dashboard import board
from tests.support.reviews import as_csv


@pytest.fixture
def spec(auto_by_default, api):
    dataset = api.upload("review.csv", as_csv(), text="title,abstract").json()["id"]
    arms = {"strategies": ["random", "recommended"], "encoder": "none"}
    return {"datasets": [dataset], "find": "yes", "repeats": 3, **arms}


def test_a_searchs_verdict_is_in_rows_read_and_gives_each_stops_recall(spec, api):
    assert api.estimate(**spec)["cpu_seconds"] > 0
    experiment = api.finish(**spec, watch=[{"name": "recall_target", "confidence": 0.5}])
    stored = api.experiment(experiment)["spec"]
    assert (stored["learner"]["name"], stored["budget"]) == ("screening", None)
    trials = [one for one in api.trials(experiment) if one["strategy"] == "recommended"]
    assert all(one["test_rows"] == [] and len(one["initial_rows"]) == 2 for one in trials)
    curves = [one["curve"] for one in trials]
    read = np.mean([one["labels"][np.searchsorted(one["recall"], 0.95)] for one in curves])

    reply = board(api, experiment)
    (result,) = reply["datasets"]
    search = result["arms"][1]["search"]
    assert search["read_to_95"]["mean"] == pytest.approx(read)
    assert search["wss_95"]["mean"] == pytest.approx(1 - read / 200 - 0.05)
    assert reply["headline"].startswith(
        f"Finding 'yes' in 'included': recommended reaches 95% recall after reading {read:.0f} of"
    )
    stops = [one["curve"]["recall"][one["stops"]["recall_target"]["round"]] for one in trials]
    stop = result["arms"][1]["stopping"][0]
    assert stop["score"]["mean"] == pytest.approx(np.mean(stops))
    assert stop["missed_target"] == sum(recall < 0.95 for recall in stops)
    assert "WSS@95" in api.get(f"/experiments/{experiment}/table?format=latex").text
    for metric in reply["metrics"]:
        assert board(api, experiment, metric=metric["name"])["datasets"][0]["leader"]
    assert api.get(f"/experiments/{experiment}/dashboard?metric=accuracy").status_code == 422


def test_the_form_is_told_what_suits_a_search(spec, api):
    reply = api.post("/pairings", json=spec).raise_for_status().json()
    assert [name for name, why in reply["scenarios"].items() if not why] == ["pool"]
    usable = {name for name, why in reply["metrics"].items() if not why}
    assert usable == {"recall", "recall_loss", "wss_95", "average_precision"}
    assert reply["strategies"]["relevance"] is None


def test_a_budget_that_ends_short_of_95_percent_gives_no_work_saved(spec, api):
    reply = board(api, api.finish(**spec, budget=5))
    assert "recall, short of 95%" in reply["headline"]
    assert reply["datasets"][0]["arms"][1]["search"]["wss_95"]["mean"] is None
    assert "not reached" in str(reply["datasets"][0]["ranking"])
