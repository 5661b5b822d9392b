"""Trials are reused across experiments, but never across a change of data, code or seed."""

import os
import subprocess
import sys
from collections import Counter
from textwrap import dedent

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import askwell
from askwell import fingerprints
from askwell.client.scratch import scratch_settings
from askwell.client.trial_store import TrialStore
from askwell.errors import Conflict
from askwell.fingerprints import fingerprint
from askwell.trials.simulation import Simulation

pytestmark = pytest.mark.usefixtures("reusing")

SPEC = {"datasets": ["wine"], "strategies": ["random", "margin"], "repeats": 3, "budget": 4}
PLUGIN = """
from typing import Literal
import askwell

SIGN = {sign}

def confidence(model, candidates):
    return SIGN * model.predict_proba(candidates).max(axis=1)  # {comment}

class Mine(askwell.Strategy):
    name: Literal["mine"] = "mine"

    def score(self, state, candidates):
        return confidence(state.model, candidates)
"""


def define(sign, comment=""):
    namespace = {"__name__": "my_notebook"}
    exec(PLUGIN.format(sign=sign, comment=comment), namespace)
    return namespace


@pytest.fixture
def trials_run(monkeypatch):
    """How many trials of each strategy have been set up to run."""
    counts, start = Counter(), Simulation.__init__

    def counted(simulation, repeat, arm):
        counts[arm.strategy.name] += 1
        start(simulation, repeat, arm)

    monkeypatch.setattr(Simulation, "__init__", counted)
    return counts


def test_changing_one_arm_costs_one_arm_and_deleting_harms_no_other(any_api, trials_run):
    first = any_api.finish(**SPEC)
    trials_run.clear()
    changed = SPEC | {"strategies": ["entropy", {"name": "random", "label": "chance"}], "name": "b"}
    second = any_api.finish(**changed)
    assert trials_run == {"entropy": 3}
    assert any_api.experiment(second)["reused"] == 3
    assert any_api.summaries(second)[1]["reused_from"] == f"{first}-0"
    any_api.delete(f"/experiments/{first}").raise_for_status()

    trials_run.clear()
    afresh = any_api.finish(**changed, reuse=False)
    assert trials_run == {"entropy": 3, "random": 3}
    assert any_api.results(second) == any_api.results(afresh)
    boards = [any_api.fetch(f"/experiments/{one}/dashboard") for one in (second, afresh)]
    references = [board["datasets"][0]["references"] for board in boards]
    assert references[0] == references[1] != []


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"split": {"initial": 9}},
        {"split": {"test_rows": [0, 70, 150], "initial_rows": [1, 71, 151]}},
        {"learner": "parzen"},
        {"batch_size": 2},
        {"preprocess": "none"},
        {"oracle": "noisy"},
        {"watch": "stable_predictions"},
        {"datasets": ["iris"]},
    ],
)
def test_nothing_is_reused_across_a_change_of_settings(api, trials_run, change):
    spec = SPEC | {"strategies": ["random"], "repeats": 1}
    api.finish(**spec)
    (trial,) = api.summaries(api.finish(**spec | change))
    assert (trial["reused_from"], trial["kept_rounds"], trials_run["random"]) == (None, 0, 2)


def test_data_count_by_their_content_and_not_their_name(api):
    def reused(name, last):
        lines = ["x,label", *(f"{row / 7},{'ab'[row % 2]}" for row in range(40)), f"{last},a"]
        dataset = api.upload("one.csv", "\n".join(lines).encode(), name=name).json()["id"]
        return api.experiment(api.finish(**SPEC | {"datasets": [dataset]}))["reused"]

    assert [reused("a", 1.5), reused("a", 1.25), reused("b", 1.5)] == [0, 0, 6]


@pytest.mark.parametrize(("budget", "kept"), [(2, 2), (7, 4)])
def test_another_experiment_s_log_serves_another_budget(api, budget, kept):
    api.finish(**SPEC)
    second = api.finish(**SPEC | {"budget": budget})
    assert {one["kept_rounds"] for one in api.summaries(second)} == {kept}
    assert api.results(second) == api.results(api.finish(**SPEC | {"budget": budget}, reuse=False))


def test_edited_code_is_neither_reused_nor_mixed(any_api, own_registry, trials_run):
    spec = SPEC | {"strategies": ["random", "mine"]}
    define(-1)
    first = any_api.finish(**spec)
    before, old = any_api.results(first), any_api.experiment(first)["provenance"]["code"]
    define(-1, "only a comment")
    assert any_api.experiment(any_api.finish(**spec))["reused"] == 6

    define(+1)
    refusal = any_api.post(f"/experiments/{first}/extend", json={"repeats": 4})
    assert refusal.status_code == 409 and "code of mine" in refusal.json()["detail"]
    assert any_api.results(first) == before
    trials_run.clear()
    any_api.post(f"/experiments/{first}/extend", json={"repeats": 4, "rerun": True})
    ended = any_api.wait(first)
    assert trials_run == {"random": 1, "mine": 4}
    assert ended["progress"] == {"done": 8, "failed": 0, "total": 8}
    assert [a == b for a, b in zip(old, ended["provenance"]["code"], strict=True)] == [True, False]
    assert "code of mine had changed" in ended["notes"][-1]
    whole = any_api.finish(**spec | {"repeats": 4}, reuse=False)
    assert any_api.results(first) == any_api.results(whole)


def test_workers_with_edited_code_start_that_arm_again(any_api, own_registry, trials_run):
    spec = SPEC | {"strategies": ["random", "mine"]}
    define(-1)
    experiment_id = any_api.finish(**spec)
    any_api.post(f"/experiments/{experiment_id}/extend", json={"repeats": 4}).raise_for_status()
    define(+1)
    any_api.service.cache._stored_spec.cache_clear()  # As after a restart.
    trials_run.clear()
    assert any_api.wait(experiment_id)["status"] == "succeeded"
    assert trials_run == {"random": 1, "mine": 4}
    whole = any_api.finish(**spec | {"repeats": 4}, reuse=False)
    assert any_api.results(experiment_id) == any_api.results(whole)


def test_a_store_serves_later_runs(tmp_path, own_registry, trials_run):
    def run(**changes):
        trials_run.clear()
        spec = SPEC | {"strategies": ["random", "mine"]} | changes
        return askwell.run(spec, store=tmp_path / "store", workers=1, progress=False)

    notebook = define(-1)
    first = run()
    assert run().curves["accuracy"].equals(first.curves["accuracy"]) and not trials_run
    notebook["SIGN"] = 1
    assert not run().curves["accuracy"].equals(first.curves["accuracy"])
    assert trials_run == {"mine": 3}
    with (
        scratch_settings() as settings,
        TrialStore(tmp_path / "store").for_run(settings),
        pytest.raises(Conflict, match="another run"),
    ):
        run()


def test_an_estimator_counts_with_all_that_its_repr_leaves_out():
    def digest(power, weights):
        transformer = FunctionTransformer(lambda rows: rows**power, kw_args={"w": weights})
        return fingerprint(make_pipeline(transformer, LogisticRegression())).digest

    ones, nearly = np.ones(5000), np.ones(5000)
    nearly[2500] = 2
    assert digest(2, ones) == digest(2, ones.copy())
    assert len({digest(2, ones), digest(3, ones), digest(2, nearly)}) == 3


def test_a_library_without_a_version_attribute_counts_by_its_distribution(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    (about := site / "scoring_kit-0.dist-info").mkdir(parents=True)
    (site / "scoring_kit.py").write_text("def score(rows): return rows")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(fingerprints, "_distributions", lambda: {"scoring_kit": ["scoring_kit"]})
    notebook, digests = {"__name__": "my_notebook"}, set()
    exec("from scoring_kit import score\ndef mine(rows): return score(rows)", notebook)
    for release in ("1.0", "1.0", "1.1"):
        (about / "METADATA").write_text(f"Name: scoring_kit\nVersion: {release}\n")
        digests.add(fingerprint(notebook["mine"]).digest)
    assert len(digests) == 2


def test_fingerprints_agree_between_processes_and_follow_late_imports(tmp_path):
    late = "\n    def summary_of(self):\n        import helper\n        return {'a', 'b', helper}\n"
    (tmp_path / "mine.py").write_text(PLUGIN.format(sign=1, comment="") + late)
    script = dedent("""
        import pathlib, mine
        from askwell.fingerprints import fingerprint
        for number in (1, 2):
            pathlib.Path("helper.py").write_text(f"X = {number}")
            print(fingerprint(mine.Mine).digest)
    """)
    (tmp_path / "helper.py").touch()
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    ]
    assert outputs[0] == outputs[1] and outputs[0][0] != outputs[0][1]
