import os
import pickle
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest
import structlog
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import askwell
from askwell.client import in_process, remote
from askwell.client.scratch import Snapshot
from askwell.errors import AskwellError, InvalidInput, NotFound, Unavailable
from askwell.execution.local_pool import LocalPool
from askwell.store.tables import trials
from askwell.usecases import access, uploads

SPEC = {"strategies": ["random", "margin"], "budget": 4, "repeats": 3}
IRIS = SPEC | {"datasets": ["iris"]}
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_service_and_a_run_in_this_process_give_the_same_result(client):
    data = load_iris(return_X_y=True)
    served, local = client.run(SPEC, data), askwell.run(SPEC, data)
    assert served.headline == local.headline
    for table in ("curves", "queries", "comparisons"):
        ours, theirs = (getattr(one, table).drop(columns="dataset") for one in (served, local))
        pd.testing.assert_frame_equal(ours, theirs)
    assert len(local.curves) == 2 * 3 * 5
    restored = pickle.loads(pickle.dumps(local)).view(metric="log_loss")
    assert set(restored.summary["metric"]) == {"log_loss"}
    assert restored.plot().axes[0].get_ylabel() == "Log loss (lower is better)"
    assert served.id in set(client.results(limit=4)["experiment"])


def test_a_run_leaves_nothing_behind_and_says_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("ASKWELL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ASKWELL_DATABASE_URL", f"sqlite:///{tmp_path}/mine.db")
    monkeypatch.setattr(uploads, "READ_AT_ONCE_BYTES", 0)
    before = set(threading.enumerate()), psutil.Process().children(), structlog.get_config()
    frame = load_iris(as_frame=True).frame
    spec = SPEC | {"datasets": ["mine", "wine"], "budget": np.int64(3)}
    result = askwell.run(spec, {"mine": frame}, label="target", workers=1, progress=False)
    assert list(result.summary["dataset_name"].unique()) == ["mine", "wine"]
    assert list(tmp_path.iterdir()) == []
    assert before == (
        set(threading.enumerate()),
        psutil.Process().children(),
        structlog.get_config(),
    )
    assert capfd.readouterr() == ("", "")


def test_estimators_are_learners_and_failures_are_told():
    class Fussy(GaussianNB):
        def fit(self, X, y):
            raise ValueError("not today")

    arms = [{"name": "margin", "learner": one} for one in (GaussianNB(), Fussy())]
    with pytest.warns(UserWarning, match="3 of 6 trials failed.*not today"):
        result = askwell.run(IRIS | {"strategies": arms}, progress=False)
    assert list(result.summary["trials"]) == [3, 0]
    assert result.summary["final"][0] > 0.8
    with pytest.raises(AskwellError, match="not today"):
        askwell.run(IRIS | {"learner": Fussy()}, progress=False)


def test_a_long_run_gets_more_processes(monkeypatch):
    """The run's own thread stands still, so every trial must have been done by the other."""
    names, plain = set(), Snapshot.of

    def noting_workers(service):
        with service.database.read() as connection:
            names.update(row.workers[0] for row in connection.execute(trials.select()))
        return plain(service)

    def only_processes(pool, executor, *rest, add=LocalPool._add):
        if not isinstance(executor, ThreadPoolExecutor):
            add(pool, executor, *rest)

    monkeypatch.setattr(Snapshot, "of", noting_workers)
    monkeypatch.setattr(in_process, "_WORTH_A_PROCESS_SECONDS", 0)
    monkeypatch.setattr(LocalPool, "_add", only_processes)
    result = askwell.run(IRIS | {"learner": GaussianNB()}, workers=2, progress=False)
    assert result.status == "succeeded"
    assert len(names) == 1 and f":{os.getpid()}:" not in (name := names.pop())
    assert not psutil.pid_exists(int(name.split(":")[1]))


@pytest.mark.parametrize(
    ("spec", "more", "message"),
    [
        (IRIS | {"strategies": ["margn"]}, {}, "did you mean 'margin'"),
        (IRIS, {"budget": 3}, "settings go in the spec"),
        (SPEC, {"data": "absent.csv"}, "absent.csv: No such file"),
        (SPEC, {"data": pd.DataFrame({"a": [1, 2]}), "lable": "a"}, "did you mean 'label'"),
        ("absent.yaml", {}, "absent.yaml: No such file"),
    ],
)
def test_bad_input_gets_the_same_readable_error_either_way(client, spec, more, message):
    for run in (askwell.run, client.run):
        with pytest.raises(AskwellError, match=message):
            run(spec, **more)


def test_refusals_and_limits_of_the_client(api, client_of, tmp_path):
    client = client_of(api)
    with pytest.raises(InvalidInput, match=r"only `askwell\.run` takes estimators"):
        client.submit(IRIS | {"learner": GaussianNB()})
    with pytest.raises(NotFound):
        client.result("a b?c")
    experiment = client.submit(IRIS)
    with pytest.raises(TimeoutError, match="0 of 6 trials"):
        client.wait(experiment, timeout=0)
    client.cancel(experiment)
    with pytest.raises(AskwellError, match="cancelled"):
        client.wait(experiment)

    result, kept = client.result(experiment), tmp_path / "kept.csv"
    kept.write_text("older")
    client.delete(experiment)
    with pytest.raises(NotFound):
        result.save(kept)
    assert (kept.read_text(), list(tmp_path.glob(".*"))) == ("older", [])

    token = access.create(api.service.database, "mine", False)
    with pytest.raises(AskwellError, match=r"set ASKWELL_TOKEN.* makes one$"):
        client.experiments()
    assert client_of(api, token=token).experiments() == []


def test_waiting_outlasts_an_outage_and_a_stranger_is_named(monkeypatch):
    running = {"id": "1", "status": "running"}
    replies = iter([(200, running), (503, {}), (200, running | {"status": "succeeded"}), (502, {})])

    def answer(request):
        status, body = next(replies)
        return httpx.Response(status, json=body)

    monkeypatch.setattr(remote.time, "sleep", lambda seconds: None)
    client = askwell.Client("http://me:secret@127.0.0.1:1", transport=httpx.MockTransport(answer))
    assert client.follow("1")["status"] == "succeeded"
    with pytest.raises(Unavailable, match=r"^http://127.0.0.1:1 answered 502"):
        client.experiment("1")


def test_the_client_and_the_commands_import_no_engine():
    heavy = "{'numba', 'numpy', 'sqlalchemy', 'flask', 'pandas'}"
    script = (
        "import sys, askwell_cli.main; assert not {'pydantic', 'httpx'} & set(sys.modules);"
        f"from askwell import Client; Client(); assert not {heavy} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "saved"), [("own_estimator.py", "curves.svg"), ("with_a_service.py", "table.tex")]
)
def test_the_examples_run(service, tmp_path, name, saved):
    environment = os.environ | {"ASKWELL_URL": service.api.url}
    command = [sys.executable, EXAMPLES / name]
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert "margin" in ended.stdout.splitlines()[0]
    assert [path.name for path in tmp_path.iterdir()] == [saved]


def test_a_program_labels_a_campaign(client):
    iris = load_iris(as_frame=True)
    dataset = client.upload(iris.data, label="none", name="unlabelled iris")
    campaign = client.start_campaign(
        dataset["id"], classes=[0, 1], annotator="a script", strategy="core_set"
    )
    campaign.add_classes("2")
    status = campaign.label(lambda query: iris.target[query["row"]], count=30)
    assert (status["answered"], status["audited"]) == (30, 6)
    assert client.campaign(campaign.id, "a script").undo()["answered"] == 29
    labels, predictions = campaign.labels(), campaign.predictions()
    assert labels.label.tolist() == iris.target[labels.row].astype(str).tolist()
    assert predictions[iris.feature_names].equals(iris.data)
    assert (predictions.prediction == iris.target.astype(str)).mean() > 0.85
