import json
import os
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from askwell.execution import warm_up
from askwell.numerics.compiled import compiled
from askwell.settings import Settings
from tests.support.processes import wait_until
from tests.support.services import Deployment


def events(process, name):
    lines = (json.loads(line) for line in process.output.splitlines() if line.startswith("{"))
    return [line for line in lines if line["event"] == name]


def test_idle_workers_compile_once_all_that_a_default_experiment_needs(tmp_path):
    machine_code = tmp_path / "numba"
    with closing(Deployment(home=tmp_path, warm_up="true", default_learner="auto")) as deployment:
        # At the lowest priority it would starve beside the other tests.
        (tmp_path / "sitecustomize.py").write_text("import os\ndel os.setpriority")
        paths = os.pathsep.join([str(tmp_path), *sys.path])
        deployment.environment |= {"NUMBA_CACHE_DIR": str(machine_code), "PYTHONPATH": paths}
        server = deployment.serve("--workers", 2)
        # The rehearsal of tables has ended once the next one is being compiled.
        wait_until(lambda: len(events(server, "compiling")) > 1, 180)
        first, second = (one["rehearsal"] for one in events(server, "compiling")[:2])
        assert first == "tables" != second
        assert not events(server, "warming up failed")
        server.terminate()

    before = set(machine_code.rglob("*.nbc"))
    spec = {"datasets": ["breast_cancer", "iris"], "repeats": 2, "budget": 20}
    (tmp_path / "spec.json").write_text(json.dumps(spec | {"strategies": ["recommended"]}))
    deployment.run("run", tmp_path / "spec.json", "--workers", 1)
    assert set(machine_code.rglob("*.nbc")) == before


@pytest.mark.parametrize("name", warm_up.REHEARSALS)
def test_each_rehearsal_runs_to_its_end(name):
    assert len(list(warm_up.REHEARSALS[name]())) > 1


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a warm-up of one generator."""
    closed = threading.Event()

    def started(steps, is_busy=lambda: False):
        monkeypatch.setitem(warm_up.REHEARSALS, "own", steps)
        settings = Settings(home=tmp_path, warm_up=True)
        warm_up.WarmUp(["own"], settings, closed, is_busy, freeze=lambda: None)

    yield started
    closed.set()


def test_a_rehearsal_stands_still_during_a_task(start):
    done, looks, has_task = [], [], threading.Event()

    def steps():
        has_task.set()
        yield
        done.append(has_task.is_set())

    def is_busy():
        looks.extend([1] * has_task.is_set())
        if len(looks) > 10:
            has_task.clear()
        return has_task.is_set()

    start(steps, is_busy)
    assert wait_until(lambda: done) == [False]


def test_the_worker_itself_never_compiles(start, monkeypatch):
    fresh, handed_over = os.getpid() + 0.5, []
    function = compiled(lambda: fresh)
    monkeypatch.setattr(warm_up.WarmUp, "_compile", lambda _, name: handed_over.append(name))
    start(lambda: (function() for _ in range(1)))
    assert wait_until(lambda: handed_over) == ["own"]
    assert not function.signatures


def test_the_compiling_process_ends_with_its_worker(tmp_path):
    command = [sys.executable, "-m", warm_up.__name__, "logistic"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=True)
    assert not list(tmp_path.rglob("*minimise*.nbc"))
