from io import BytesIO

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import MultinomialNB

from askwell.core.growth import Growth
from askwell.learners.bayes.naive_bayes import NaiveBayes
from tests.support import made_up

WINE = {"datasets": ["wine"], "learner": "naive_bayes", "preprocess": "none", "budget": 2}


def dashboard(api, experiment):
    return api.fetch(f"/experiments/{experiment}/dashboard")


def feed(api, experiment, leads, positions):
    """The second arm is ahead of the first by `leads[repeat]`."""
    found = {at: {"accuracy": [0.5 + at % 2 * leads[at // 2]] * 3} for at in positions}
    made_up.finish(api.service, experiment, found, 2)
    return api.experiment(experiment)


def test_repeats_are_added_until_the_leader_is_settled(any_api):
    api, leads = any_api, [0.18, -0.02] * 20
    experiment = api.submit(**WINE, strategies=["random", "margin"], repeats="auto")
    # After 10 repeats p is 0.04, which one test would accept and one of six may not.
    assert feed(api, experiment, leads, range(19))["progress"]["total"] == 20
    state = feed(api, experiment, leads, [19])
    assert (state["progress"]["total"], state["finished_at"]) == (40, None)
    (pair,) = dashboard(api, experiment)["datasets"][0]["comparisons"]
    assert (pair["verdict"], pair["p_holm"]) == ("undecided", pytest.approx(6 * 0.0399, abs=1e-3))
    assert pair["low"] < 0 < pair["high"]
    assert feed(api, experiment, leads, range(20, 40))["status"] == "succeeded"
    reply = dashboard(api, experiment)
    assert (reply["repeats"], reply["looks"], reply["datasets"][0]["settled"]) == (20, 6, True)
    api.post(f"/experiments/{experiment}/extend", json={"repeats": 21}).raise_for_status()
    assert dashboard(api, experiment)["looks"] == 7


def test_workers_run_automatic_repeats_up_to_the_cap(api):
    twins = [{"name": "random", "label": label} for label in "ab"]
    experiment = api.finish(**WINE, strategies=twins, repeats="auto", max_repeats=25)
    assert api.experiment(experiment)["progress"] == {"done": 50, "failed": 0, "total": 50}


def test_a_failure_holds_automatic_repeats_until_it_is_retried(api):
    experiment = api.submit(**WINE, strategies=["random", "margin"], repeats="auto")
    made_up.finish(api.service, experiment, {0: "Boom"}, 2)
    leads = [0.1, -0.1] * 5
    assert feed(api, experiment, leads, range(1, 20))["status"] == "failed"
    api.post(f"/experiments/{experiment}/retry").raise_for_status()
    assert feed(api, experiment, leads, [0])["progress"]["total"] == 40


def test_the_reference_is_a_plain_fit_on_the_whole_pool(api):
    strategies = ["random", "margin", {"name": "entropy", "learner": "parzen"}]
    experiment = api.finish(**WINE, strategies=strategies, repeats=6)
    features, labels = load_wine(return_X_y=True)
    scores = []
    for trial in api.trials(experiment)[:15:3]:
        test = np.isin(np.arange(len(labels)), trial["test_rows"])
        prior = np.bincount(labels[~test]) + 1.0
        model = MultinomialNB(class_prior=prior / prior.sum()).fit(features[~test], labels[~test])
        scores.append(model.score(features[test], labels[test]))
    own, other = dashboard(api, experiment)["datasets"][0]["references"]
    assert (own["arms"], own["repeats"], other["learner"]) == (["random", "margin"], 5, "parzen")
    assert own["mean"] == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("method", ["fit", "memory_bytes"])
def test_a_reference_that_fails_or_costs_too_much_is_left_out(api, monkeypatch, method):
    plain = getattr(NaiveBayes, method)

    def troubled(self, given, *more):
        if (len(given) if method == "fit" else given.labelled) < 100:
            return plain(self, given, *more)
        return 1 / 0 if method == "fit" else 1e12

    monkeypatch.setattr(NaiveBayes, method, troubled)
    experiment = api.finish(**WINE, strategies=["random"], repeats=2)
    assert dashboard(api, experiment)["datasets"][0]["references"] == []


def test_a_kernel_learner_has_a_reference_however_many_classes_there_are(api):
    vectors = np.random.default_rng(0).normal(size=(3000, 384)).astype(np.float16)
    np.savez(file := BytesIO(), X=vectors, y=np.arange(3000) % 77)
    api.upload("many.npz", file.getvalue(), task="classification").raise_for_status()
    api.work()
    spec = {"datasets": ["many.npz"], "learner": "parzen", "strategies": ["random"], "budget": 2}
    (reference,) = dashboard(api, api.finish(**spec, repeats=1))["datasets"][0]["references"]
    assert reference["mean"] < 0.05


def test_a_reference_whose_fit_grows_too_steeply_is_left_out(api, monkeypatch):
    monkeypatch.setattr(NaiveBayes, "growth", Growth(fit=20))
    experiment = api.finish(**WINE | {"datasets": ["digits"]}, strategies=["random"], repeats=2)
    assert dashboard(api, experiment)["datasets"][0]["references"] == []
