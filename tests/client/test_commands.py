import io
import json
import signal
import sys
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

import pandas as pd
import psutil
import pytest

from askwell import logs
from askwell.ingest.hints import Hints
from askwell_cli import standalone
from askwell_cli.main import main
from tests.support import made_up
from tests.support.processes import free_port

SPEC = "datasets: [iris]\nstrategies: [random, margin]\nbudget: 4\nrepeats: 3\n"
TABLE = "u;v;kind\n" + "".join(f"{at % 2},{at};{at % 7};{'ab'[at % 2]}\n" for at in range(40))


@pytest.fixture
def askwell(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`. Gives what it printed or, if it `fails`, its message."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logs, "configure", lambda level: None)
    Path("spec.yaml").write_text(SPEC)

    def command(*arguments, fails=False):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["askwell", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        assert bool(ended.value.code) == fails, ended.value.code
        return ended.value.code if fails else capsys.readouterr().out

    return command


@pytest.fixture
def served(askwell, service, monkeypatch):
    monkeypatch.setenv("ASKWELL_URL", service.api.url)
    return askwell


def test_from_a_file_to_an_export(served, monkeypatch):
    Path("t.csv").write_text(TABLE)
    shown = served("upload", "t.csv", "--name", "mine", "--category", "v", "--header")
    assert "classes: a (20), b (20)" in shown
    assert ["v", "category", "0"] in [line.split()[:3] for line in shown.splitlines()]
    Path("spec.yaml").write_text(SPEC.replace("iris", "mine") + "name: first\n")
    assert served("estimate", "spec.yaml").startswith("6 trials")
    assert "baseline" in served("submit", "spec.yaml", "--wait")

    (experiment,) = json.loads(served("list", "--dataset", "mine", "--json"))["items"]
    own = experiment["id"]
    assert "succeeded: 6/6" in served("status", own)
    extended = json.loads(served("extend", own, "--repeats", "4", "--wait", "--json"))
    assert extended["progress"]["done"] == 8
    assert "log loss (lower is better)" in served("results", own, "--metric", "log_loss")
    assert json.loads(served("results", own, "--json"))["repeats"] == 4
    assert len(pd.read_csv(io.StringIO(served("export", own, "--table", "queries")))) == 32
    assert served("export", own, "--format", "latex").startswith(r"\begin{table}")
    served("export", own, "-o", "out.parquet")
    assert len(pd.read_parquet("out.parquet")) == 40
    assert "Labels to 0.5" in served("results", own, "--target", "50%")
    assert "random against" in served("results", own, "--kind", "versus", "--method", "random")
    assert "by data set" in served("export", own, "--format", "markdown", "--kind", "datasets")
    assert "other arms" in served("export", own, "--format", "svg", "--highlight", "random")
    assert "does not apply" in served("export", own, "-o", "a.svg", "--table", "trials", fails=True)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SPEC.encode())))
    assert json.loads(served("submit", "-", "--json"))["progress"]["total"] == 6


def test_run_answers_a_target_and_keeps_its_results_despite_a_bad_one(askwell):
    assert "For 0.5 accuracy" in askwell("run", "spec.yaml", "--workers", "1", "--target", "0.5")
    assert "baseline" in askwell("run", "spec.yaml", "--workers", "1", "--target", "50")


def test_errors_are_readable(served):
    Path("bad.json").write_text('{"datasets": ["iris"], "strategies": ["margn"], "budget": -1}')
    message = served("submit", "bad.json", fails=True)
    assert message.startswith("askwell: 2 problems:\n  strategies.0: ")
    Path("bad.yaml").write_text("datasets: [iris")
    assert "bad.yaml is not valid" in served("submit", "bad.yaml", fails=True)
    assert "No such file" in served("upload", "absent.csv", fails=True)
    assert "no experiment has the id" in served("results", "nothing", fails=True)
    assert "askwell serve" in served("list", "--url", f"http://127.0.0.1:{free_port()}", fails=True)
    assert "must look like" in served("list", "--url", "127.0.0.1:8000", fails=True)


def test_failure_is_an_exit_status_and_users_text_stays_text(askwell, api, client_of, monkeypatch):
    client, label = client_of(api), "[bold]:smile:[/x]\x9b2J"
    monkeypatch.setattr("askwell.client.remote.Client", lambda url: client)
    spec = {"datasets": ["iris"], "strategies": [{"name": "random", "label": label}], "budget": 1}
    own = api.submit(**spec, repeats=2)
    made_up.finish(api.service, own, {0: "\x1b[2JBoom", 1: {"accuracy": [0.5, 0.6]}}, 1)
    for shown in (askwell("results", own), askwell("list")):
        assert r"[bold]:smile:[/x]\x9b2J" in shown
    assert askwell("status", own, "--wait", fails=True).endswith(r"\x1b[2JBoom")
    assert "queued" in askwell("retry", own)
    assert "cancelled" in askwell("cancel", own)


TOSS_UP = "size,label,target\n" + "".join(
    f"{n % 7}.5,{'ab'[n % 2]},{'xyy'[n % 3]}\n" for n in range(60)
)


def test_upload_lists_the_possible_labels_and_reread_chooses_one(served):
    Path("either.csv").write_text(TOSS_UP)
    shown = " ".join(served("upload", "either.csv").split())
    assert "could be any of 'target', 'label'; 'target' was taken" in shown
    shown = served("reread", shown.split()[0], "--label", "label")
    assert "either.csv (reading 2)" in shown
    assert "a (30), b (30)" in shown
    assert "could be any" not in shown


def test_run_lists_the_possible_labels(askwell):
    Path("either.csv").write_text(TOSS_UP)
    Path("spec.yaml").write_text(SPEC.replace("iris", "either.csv"))
    with redirect_stderr(io.StringIO()) as errors:
        askwell("run", "spec.yaml")
    assert "could be any of 'target', 'label'" in errors.getvalue()


def test_run_reads_files_beside_the_specification(askwell):
    Path("study").mkdir()
    Path("study/t.csv").write_text(TABLE)
    datasets = "t.csv, {file: t.csv, name: narrow, ignore: [v]}"
    Path("study/spec.yml").write_text(SPEC.replace("iris", datasets))
    reply = json.loads(askwell("run", "study/spec.yml", "--json", "-o", "out"))
    assert [one["name"] for one in reply["datasets"]] == ["t.csv", "narrow"]
    assert len(pd.read_csv("out/summary.csv")) == 4
    assert Path("out/curves.png").exists()


def test_the_example_specification_is_accepted(served):
    example = Path(__file__).parents[2] / "examples" / "digits.yaml"
    assert served("estimate", str(example)).startswith("30 trials")


def test_the_demo_keeps_to_itself(askwell, tmp_path, monkeypatch):
    monkeypatch.setattr(standalone, "DEMO", standalone.DEMO | {"budget": 2, "repeats": 2})
    monkeypatch.setattr("askwell_cli.server.usable_cores", lambda: 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("ASKWELL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ASKWELL_DATABASE_URL", f"sqlite:///{tmp_path}/mine.db")
    monkeypatch.setenv("ASKWELL_TOKEN", "for another service")
    before = set(psutil.Process().children())
    assert "exact EER" in askwell("demo")
    assert {path.name for path in tmp_path.iterdir()} == {"spec.yaml", "askwell-demo.png"}
    left = set(psutil.Process().children()) - before
    assert all("resource_tracker" in " ".join(child.cmdline()) for child in left)


def test_upload_offers_every_hint(askwell):
    shown = askwell("upload", "--help")
    assert all(f"--{hint.replace('_', '-')}" in shown for hint in Hints.model_fields)
