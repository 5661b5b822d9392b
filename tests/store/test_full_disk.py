"""On a real, small file system. Mounting one takes root, so others skip these tests."""

import errno
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from askwell.settings import Settings
from askwell.store.database import Database
from askwell.store.schema import migrate
from askwell.usecases.service import Service
from askwell_cli.http_server import serving
from tests.support.services import Api, InProcessApi

SPEC = {"strategies": ["random"], "learner": "parzen", "repeats": 2, "budget": 5}


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("a small file system cannot be mounted")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as file, pytest.raises(OSError) as refusal:
        for _ in range(20_000):
            file.write(bytes(4096))
    assert refusal.value.errno == errno.ENOSPC


def refusal(reply):
    assert reply.status_code == 503
    return reply.json()["detail"]


@pytest.mark.parametrize("is_restarted", [False, True])
def test_sqlite_names_a_full_disk_and_deleting_frees_it(disk, tmp_path, is_restarted):
    settings = Settings(home=tmp_path, database_url=f"sqlite:///{disk}/askwell.db")
    database = Database(settings, connections=8)
    migrate(database)
    database.keep_reserve()
    api = InProcessApi(Service(settings, database))
    experiment_id = api.finish(**SPEC, datasets=["iris"])
    upload = api.upload("large.csv", os.urandom(10 * 2**20)).json()
    with database.read() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    if is_restarted:
        database.engine.dispose()
    fill(disk)
    if not is_restarted:
        assert "disk is full" in refusal(api.get(f"{api.url}/readyz"))
        assert "disk is full" in refusal(
            api.post("/experiments", json=SPEC | {"datasets": ["iris"]})
        )

    assert api.delete(f"/experiments/{experiment_id}").status_code == 204
    assert api.delete(f"/datasets/{upload['id']}").status_code == 204
    assert (disk / "askwell.db").stat().st_size < 2**20
    assert api.get(f"{api.url}/readyz").status_code == 200
    api.finish(**SPEC, datasets=["iris"])


def test_postgres_names_a_full_disk_and_can_still_delete(disk, postgres, make_api):
    (folder := disk / "tables").mkdir()
    os.chown(folder, Path(f"/proc/{postgres.pid}").stat().st_uid, -1)
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as server:
        server.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
        server.execute("CREATE DATABASE small TABLESPACE small")
        try:
            api = make_api(database_url=postgres.url("small"))
            experiment_id = api.finish(**SPEC, datasets=["iris"])
            assert api.get(f"{api.url}/readyz").status_code == 200
            fill(disk)
            assert "disk is full" in refusal(api.get(f"{api.url}/readyz"))
            assert "disk is full" in refusal(api.get("/datasets/digits"))
            assert api.delete(f"/experiments/{experiment_id}").status_code == 204
        finally:
            server.execute("DROP DATABASE small WITH (FORCE)")


@pytest.mark.parametrize("rows", [10, 140_000])
def test_an_upload_names_a_full_temporary_folder(disk, api, monkeypatch, rows):
    monkeypatch.setattr(tempfile, "tempdir", str(disk))
    fill(disk)
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with serving(api.app, listener, api.service.settings, 0), Api(url) as client:
        assert "disk is full" in refusal(client.upload("rows.csv", b"1,a\n" * rows))
