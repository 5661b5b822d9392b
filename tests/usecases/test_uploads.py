"""Storing, finding and deleting data sets."""

import gzip
import hashlib

import pytest
from sqlalchemy import delete, func, select, update

from askwell.store.tables import dataset_files, datasets
from askwell.usecases import uploads

CSV = "u,v,kind\n" + "".join(f"{n % 7}.5,{n % 5}.25,{'ab'[n % 7 > 3]}\n" for n in range(35))
QUICK = {"strategies": ["random"], "learner": "parzen", "repeats": 1, "budget": 2}


def stored_parts(api):
    with api.service.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(dataset_files))


@pytest.fixture
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(uploads, "READ_AT_ONCE_BYTES", 0)


def test_an_upload_is_stored_once_and_kept_while_in_use(any_api):
    first, second = any_api.upload("pets.csv", CSV), any_api.upload("pets.csv", CSV)
    dataset = first.json()
    assert (first.status_code, second.status_code) == (201, 200)
    assert second.json() == dataset == any_api.fetch(f"/datasets/{dataset['id']}")
    assert (dataset["name"], dataset["classes"]) == ("pets.csv", {"a": 20, "b": 15})

    experiment_id = any_api.finish(datasets=["pets.csv"], **QUICK)
    assert any_api.summaries(experiment_id)[0]["dataset"] == dataset["id"]
    assert any_api.delete(f"/datasets/{dataset['id']}").status_code == 409
    any_api.delete(f"/experiments/{experiment_id}")
    assert any_api.delete(f"/datasets/{dataset['id']}").status_code == 204
    assert stored_parts(any_api) == 0
    assert not list(any_api.service.settings.cache.rglob("*.npy"))


def test_an_ambiguous_name_lists_the_ids(api):
    ids = [api.upload("d.csv", content).json()["id"] for content in (CSV, CSV + "1.5,1.25,a\n")]
    refusal = api.post("/experiments", json={"datasets": ["d.csv"], **QUICK})
    assert refusal.status_code == 422
    assert all(dataset_id in refusal.json()["detail"] for dataset_id in ids)
    api.finish(datasets=ids, **QUICK)


def test_built_in_names_are_reserved(api):
    assert api.upload("d.csv", CSV, name="digits").status_code == 422
    assert api.fetch("/datasets/digits")["rows"] == 1797
    assert api.delete("/datasets/digits").status_code == 409


def test_generated_data_sets_differ_by_their_parameters(api):
    small = {"name": "two_moons", "rows": 40}
    trials = api.trials(api.finish(datasets=["two_moons", small], **QUICK))
    assert [len(trial["test_rows"]) for trial in trials] == [300, 12]


def test_one_byte_over_the_limit_leaves_nothing(make_api):
    api = make_api(max_upload_bytes=len(CSV))
    for excess in ("\n", "\n" * 2_000_000):
        refusal = api.upload("d.csv", CSV + excess)
        assert refusal.status_code == 413
        assert f"{len(CSV)} bytes" in refusal.json()["detail"]
    assert stored_parts(api) == 0
    assert api.upload("d.csv", CSV).status_code == 201


def test_a_large_file_is_read_by_a_worker(any_api, every_file_is_large):
    reply = any_api.upload("d.csv", CSV, label="kind")
    assert (reply.status_code, reply.json()["status"]) == (202, "processing")
    early = any_api.post("/experiments", json={"datasets": ["d.csv"], **QUICK})
    assert "still being read" in early.json()["detail"]
    any_api.work()
    assert any_api.fetch(f"/datasets/{reply.json()['id']}")["rows"] == 35
    any_api.finish(datasets=["d.csv"], **QUICK)


def test_a_large_file_that_cannot_be_read_keeps_only_the_cause(api, every_file_is_large):
    dataset_id = api.upload("d.csv", CSV, label="colour").json()["id"]
    api.work()
    dataset = api.fetch(f"/datasets/{dataset_id}")
    assert dataset["status"] == "failed"
    assert "colour" in dataset["error"]
    assert stored_parts(api) == 0
    assert api.upload("d.csv", CSV, label="colour").status_code == 202


@pytest.mark.parametrize("read_at_once_bytes", [0, 10_000], ids=["large", "small"])
def test_a_file_is_read_again_as_a_new_data_set(any_api, monkeypatch, read_at_once_bytes):
    monkeypatch.setattr(uploads, "READ_AT_ONCE_BYTES", read_at_once_bytes)

    def read(reply):
        any_api.work()
        return any_api.fetch(f"/datasets/{reply.json()['id']}")

    first = read(any_api.upload("d.csv", CSV, label="kind"))
    path = f"/datasets/{first['id']}"
    second = read(any_api.post(f"{path}/readings", json={"label": "u", "task": "classification"}))
    assert (second["name"], len(second["classes"])) == ("d.csv (reading 2)", 7)
    assert second["hints"] == {"label": ["u"], "task": "classification"}
    assert any_api.fetch(path) == first
    any_api.finish(datasets=["d.csv"], **QUICK)

    unchanged = any_api.post(f"{path}/readings", json={"label": "kind"})
    assert (unchanged.status_code, unchanged.json()) == (200, first)
    third = read(any_api.post(f"/datasets/{second['id']}/readings", json={"label": "none"}))
    assert (third["name"], third["labelled_rows"]) == ("d.csv (reading 3)", 0)


def test_only_a_kept_file_can_be_read_again(api):
    assert api.post("/datasets/iris/readings", json={}).status_code == 409
    path = f"/datasets/{api.upload('d.csv', CSV).json()['id']}/readings"
    with api.service.database.write() as connection:  # As version 0.1.0 stored it.
        connection.execute(delete(dataset_files).filter_by(name="upload"))
    assert "upload it again" in api.post(path, json={"label": "u"}).json()["detail"]


def test_a_file_that_an_earlier_release_read_is_read_anew_and_takes_over_the_name(any_api):
    old = any_api.upload("d.csv", CSV).json()
    with any_api.service.database.write() as connection:  # As version 0.1.0 stored it.
        identity = hashlib.sha256(CSV.encode()).hexdigest() + "{}"
        released_hash = hashlib.sha256(identity.encode()).hexdigest()
        connection.execute(update(datasets).values(upload_hash=released_hash))
    before = any_api.finish(datasets=["d.csv"], **QUICK)

    new = any_api.upload("d.csv", CSV)
    assert (new.status_code, any_api.upload("d.csv", CSV).status_code) == (201, 200)
    after = any_api.finish(datasets=["d.csv"], **QUICK)
    used = [any_api.summaries(one)[0]["dataset"] for one in (before, after)]
    assert used == [old["id"], new.json()["id"]]
    assert any_api.fetch(f"/datasets/{old['id']}") == old != new.json()
    any_api.finish(datasets=[old["id"]], **QUICK)


def test_an_upload_that_two_people_made_can_be_spared(any_api):
    own, shared, _ = (any_api.upload("d.csv", CSV, name=name).json()["id"] for name in "abb")
    assert any_api.delete(f"/datasets/{own}?unless_shared=true").status_code == 204
    assert any_api.delete(f"/datasets/{shared}?unless_shared=true").status_code == 409
    assert any_api.delete(f"/datasets/{shared}").status_code == 204


def test_a_small_file_that_unpacks_to_a_large_one_is_left_to_a_worker(api):
    packed = gzip.compress((CSV + "1.5,1.25,a\n" * 200_000).encode())
    assert api.upload("d.csv.gz", packed).status_code == 202


def test_a_file_without_labels_is_stored_but_no_experiment_runs_on_it(api):
    assert api.upload("d.csv", CSV, label="none").json()["labelled_rows"] == 0
    refusal = api.post("/experiments", json={"datasets": ["d.csv"], **QUICK})
    assert refusal.status_code == 422
    assert "no labels" in refusal.json()["detail"]
