"""Generated data sets, the data cache and temporary files."""

import os
import signal
import sys
import tracemalloc
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import update

from askwell.core.component import ByName
from askwell.core.source import DataSource
from askwell.datasets.sources.separable import Sphere
from askwell.execution.worker import Worker
from askwell.store.tables import dataset_files, datasets, utc_now
from askwell.temporary import remove_abandoned, temporary_folder
from askwell.trials.pairings import Draft, pairings
from askwell.usecases import generated
from askwell.validation import parse
from tests.support.processes import Process, wait_until
from tests.support.services import work_until_idle

SPEC = {"strategies": ["random"], "learner": "parzen", "repeats": 1, "budget": 5}
LARGE = {"name": "sphere", "rows": 2000, "dimensions": 60}


@pytest.fixture
def generated_rows(monkeypatch):
    """The size of each sphere that is generated."""
    sizes, load = [], Sphere.load
    monkeypatch.setattr(Sphere, "load", lambda self: sizes.append(self.rows) or load(self))
    return sizes


def test_requests_about_twenty_huge_data_sets_generate_only_samples(api, generated_rows):
    huge = [{"name": "sphere", "rows": 5_000_000 - seed, "seed": seed} for seed in range(20)]
    spec = SPEC | {"datasets": huge}
    estimate = api.estimate(**spec)
    assert estimate["memory_bytes"] > 8 * 50_000_000
    tracemalloc.start()
    try:
        experiment_id = api.submit(**spec)
        assert tracemalloc.get_traced_memory()[1] < 200e6  # One of them holds 400 MB.
    finally:
        tracemalloc.stop()
    api.fetch(f"/experiments/{experiment_id}/dashboard")
    api.fetch(f"/trials/{api.summaries(experiment_id)[0]['id']}")
    assert max(generated_rows) <= 50_000


@pytest.mark.parametrize("name", ["sphere", "threshold", "two_moons", "topics"])
def test_a_placeholder_is_judged_like_its_data(name):
    source = ByName(DataSource).parse(name)
    draft = parse(Draft, {"datasets": [name], "preprocess": "none"})
    assert pairings(draft, [source.placeholder()]) == pairings(draft, [source.load()])


def test_a_worker_generates_a_large_data_set_with_the_same_results(
    any_api, make_api, generated_rows, monkeypatch
):
    experiment_id = any_api.submit(**SPEC, datasets=[LARGE])
    (used,) = any_api.experiment(experiment_id)["provenance"]["datasets"]
    assert (used["hash"], generated_rows) == (None, [])
    assert any_api.fetch(f"/datasets/{used['id']}")["status"] == "processing"
    provenance = any_api.wait(experiment_id)["provenance"]
    assert any_api.fetch(f"/datasets/{used['id']}")["status"] == "ready"

    monkeypatch.setattr(generated, "SMALL_VALUES", 10**6)
    at_once = make_api()
    other_id = at_once.finish(**SPEC, datasets=[LARGE])
    assert at_once.experiment(other_id)["provenance"] == provenance
    assert at_once.results(other_id) == any_api.results(experiment_id)


def test_only_old_generated_data_that_nothing_uses_is_removed(any_api):
    def submit(seed):
        experiment_id = any_api.submit(**SPEC, datasets=[{"name": "sphere", "seed": seed}])
        return experiment_id, any_api.experiment(experiment_id)["provenance"]["datasets"][0]["id"]

    (_, used), (first, unused), (second, default) = submit(1), submit(2), submit(0)
    with any_api.service.database.write() as connection:
        connection.execute(update(datasets).values(created_at=utc_now() - timedelta(days=1)))
    third, recent = submit(3)
    for experiment_id in (first, second, third):
        any_api.delete(f"/experiments/{experiment_id}")
    any_api.work()
    listed = {one["id"] for one in any_api.fetch("/datasets")["items"]}
    assert listed & {used, unused, default, recent} == {used, default, recent}


def overwrite_the_end(path):
    with path.open("r+b") as file:
        file.seek(-4000, os.SEEK_END)
        file.write(bytes(4000))


@pytest.mark.parametrize(
    "damage", [overwrite_the_end, os.unlink, lambda path: os.truncate(path, 9)]
)
def test_a_damaged_copy_is_fetched_again(api, damage):
    spec = SPEC | {"datasets": ["wine"]}
    first = api.finish(**spec)
    expected, path = api.results(first), api.service.cache.folder("wine") / "block0.npy"
    content = path.read_bytes()
    damage(path)
    assert api.results(api.finish(**spec)) == api.results(first) == expected
    assert path.read_bytes() == content


def test_a_worker_forgets_what_it_kept_from_a_damaged_copy(api):
    spec = SPEC | {"datasets": ["wine"]}
    expected = api.results(api.finish(**spec | {"repeats": 2}))
    with closing(Worker(api.service)) as worker:
        experiment_id = api.submit(**spec)
        work_until_idle(worker)
        overwrite_the_end(api.service.cache.folder("wine") / "block0.npy")
        api.post(f"/experiments/{experiment_id}/extend", json={"repeats": 2})
        work_until_idle(worker)
    assert api.results(experiment_id) == expected


def test_a_generated_data_set_with_one_label_fails_with_that_cause(make_api):
    api = make_api(lease_seconds=1)
    experiment_id = api.submit(**SPEC, datasets=[LARGE | {"offset": 0.99}])
    assert api.wait(experiment_id)["status"] == "failed"
    assert "have the same label" in api.summaries(experiment_id)[0]["error"]


def test_a_campaign_starts_on_a_placeholder(api, generated_rows):
    reply = api.post("/campaigns", json={"dataset": LARGE, "learner": "parzen"})
    assert (reply.status_code, generated_rows) == (201, [])
    api.work()
    asked = api.post(f"/campaigns/{reply.json()['id']}/ask", json={"annotator": "a"})
    assert (asked.status_code, generated_rows) == (200, [2000])


def test_damage_in_the_database_is_named(api):
    api.fetch("/datasets/iris")
    with api.service.database.write() as connection:
        connection.execute(update(dataset_files).filter_by(name="target0.npy").values(content=b"0"))
    reply = api.post("/estimates", json=SPEC | {"datasets": ["iris"]})
    assert "copy of the data set 'iris' is damaged" in reply.json()["detail"]


def test_the_least_recently_used_copies_make_room(make_api):
    api = make_api(max_cache_bytes=70_000)
    folders = {}
    for used_at, name in enumerate(["wine", "iris", "diabetes", "threshold"]):  # 20, 6, 39, 16 kB
        api.fetch(f"/datasets/{name}")
        folders[name] = api.service.cache.folder(name)
        os.utime(folders[name], (used_at, used_at))
    assert [name for name, folder in folders.items() if not folder.exists()] == ["wine"]
    assert api.service.cache.dataset("wine").rows == 178


def test_a_killed_process_s_temporary_files_are_removed_but_not_a_live_one_s(tmp_path):
    program = (
        "import time; from askwell.temporary import temporary_folder\n"
        "with temporary_folder() as folder: (folder / 'upload').touch(); time.sleep(200)"
    )
    process = Process([sys.executable, "-c", program], {"TMPDIR": str(tmp_path)})
    try:
        (upload,) = wait_until(lambda: list(tmp_path.glob("*/files/upload")))
        os.utime(upload.parents[1], (0, 0))
        remove_abandoned(tmp_path)
        assert upload.exists()
    finally:
        process.signal_group(signal.SIGKILL)
        process.popen.wait()
    with temporary_folder(tmp_path):
        pass
    assert list(tmp_path.iterdir()) == []
