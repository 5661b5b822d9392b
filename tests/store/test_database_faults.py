"""Each fault of the database is named, and none makes a request hang."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import psycopg
import pytest

from askwell.errors import AskwellError, Unavailable
from askwell.settings import Settings
from askwell.store.database import Database
from askwell.usecases.service import Service
from tests.support.processes import Postgres, free_port, started_or_skipped
from tests.support.services import InProcessApi

SPEC = {"datasets": ["iris"], "strategies": ["random"], "learner": "parzen", "repeats": 1}


def readiness(database_url):
    settings = Settings(database_url=database_url)
    api = InProcessApi(Service(settings, Database(settings)))
    reply = api.get(f"{api.url}/readyz")
    assert reply.status_code == 503
    assert "127.0.0.1" not in reply.text  # Anyone may ask.
    return reply.json()["detail"]


def alter(url, setting):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET {setting}")


def test_a_failure_to_connect_names_its_cause(postgres):
    url = postgres.url("postgres")
    assert "no database of that name" in readiness(postgres.url("misspelt"))
    assert "TLS" in readiness(f"{url}?sslmode=require")
    assert "user or password" in readiness(url.replace("askwell@", "stranger@"))
    assert "cannot be reached" in readiness(url.replace(str(postgres.port), str(free_port())))


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes.db").write_text("not a database " * 100)
    assert "not an SQLite file" in readiness(f"sqlite:///{tmp_path}/notes.db")
    assert "cannot be opened" in readiness(f"sqlite:///{tmp_path}/absent/askwell.db")


def test_an_old_sqlite_is_refused_at_the_start(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(AskwellError, match=r"needs 3\.35"):
        Database(Settings())


def test_a_read_only_database_is_not_ready(postgres, make_api):
    url = postgres.new_database()
    make_api(database_url=url)
    alter(url, "default_transaction_read_only = on")
    assert "read-only" in readiness(url)


@pytest.mark.parametrize("server", ["postgres", "pgbouncer"])
def test_the_server_s_date_style_does_not_matter(request, server, postgres, make_api):
    url = request.getfixturevalue(server).new_database()
    alter(postgres.url(url.rpartition("/")[2]), "DateStyle = 'SQL, DMY'")
    api = make_api(database_url=url)
    assert api.experiment(api.submit(**SPEC))["created_at"].endswith("Z")


def test_requests_share_the_sessions_of_a_pooler_and_leave_nothing_in_them(pgbouncer, make_api):
    url = pgbouncer.new_database()
    api = make_api(database_url=url)
    path = f"/experiments/{api.finish(**SPEC)}"
    with ThreadPoolExecutor(6) as threads:
        statuses = threads.map(lambda _: api.get(path).status_code, range(120))
    assert set(statuses) == {200}
    left = (
        "SELECT count(*), current_setting('idle_in_transaction_session_timeout') "
        "FROM pg_prepared_statements"
    )
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
        assert {other.execute(left).fetchone() for _ in range(8)} == {(0, "0")}


@contextmanager
def frozen(postgres):
    parent = psutil.Process(postgres.pid)
    processes = [parent, *parent.children()]
    try:
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


def test_a_frozen_postgres_gives_503_and_service_resumes_when_it_wakes(make_api):
    with started_or_skipped(Postgres) as postgres:
        api = make_api(database_url=postgres.new_database(), database_timeout_seconds=6)
        with (
            pytest.raises(Unavailable, match="did not answer in time"),
            api.service.database.write() as connection,
        ):
            api.fetch("/experiments")  # This leaves a second connection idle in the pool.
            with frozen(postgres):
                reply = api.get("/experiments")
                connection.exec_driver_sql("SELECT 1")
        assert reply.status_code == 503
        assert "did not answer in time" in reply.json()["detail"]
        assert api.get("/experiments").status_code == 200
