import psycopg
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect

from askwell.errors import AskwellError
from askwell.settings import Settings
from askwell.store import campaign_answers, campaign_tally, campaigns
from askwell.store.database import Database
from askwell.store.schema import VERSION_TABLE, alembic_config, migrate, require_current
from askwell.store.tables import metadata
from askwell.usecases.service import Service
from tests.support.services import Deployment, InProcessApi


def test_the_migrations_build_the_tables_that_the_code_uses(any_api):
    with any_api.service.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_three_processes_migrate_an_empty_database_at_once(tmp_path, database_url):
    settings = Settings(home=tmp_path, database_url=database_url)
    deployment = Deployment(home=tmp_path, database_url=database_url or "")
    for process in [deployment.start("migrate") for _ in range(3)]:
        assert process.popen.wait() == 0, process.output
    api = InProcessApi(Service(settings, Database(settings)))
    assert api.get(f"{api.url}/readyz").status_code == 200


def test_a_database_without_a_schema_says_what_to_do(tmp_path, database_url):
    settings = Settings(home=tmp_path, database_url=database_url)
    api = InProcessApi(Service(settings, Database(settings)))
    for reply in (api.get(f"{api.url}/readyz"), api.get("/experiments")):
        assert reply.status_code == 503
        assert "askwell migrate" in reply.json()["detail"]


@pytest.fixture
def database(tmp_path, database_url):
    empty = Database(Settings(home=tmp_path, database_url=database_url))
    yield empty
    empty.engine.dispose()


def execute(database, *statements):
    with database.write() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


ALEMBIC_DEFAULT = (
    "CREATE TABLE alembic_version (version_num varchar(32) PRIMARY KEY)",
    "INSERT INTO alembic_version VALUES ('0003')",
)


def test_the_first_release_s_version_table_is_replaced(database):
    with database.write() as connection:
        command.upgrade(alembic_config(connection), "0003")
    token = "INSERT INTO tokens VALUES ('hash', 'kept', false, '2026-01-01 00:00:00', NULL)"
    execute(database, f"DROP TABLE {VERSION_TABLE}", *ALEMBIC_DEFAULT, token)
    migrate(database)
    require_current(database)
    assert execute(database, "SELECT name FROM tokens") == [("kept",)]
    assert not inspect(database.engine).has_table("alembic_version")


def test_an_upload_of_the_first_release_counts_as_one(database):
    with database.write() as connection:
        command.upgrade(alembic_config(connection), "0003")
    values = "('1', 'old.csv', 'processing', false, '2026-01-01 00:00:00')"
    execute(
        database, f"INSERT INTO datasets (id, name, status, built_in, created_at) VALUES {values}"
    )
    migrate(database)
    assert execute(database, "SELECT name, upload_count FROM datasets") == [("old.csv", 1)]


def test_a_campaign_of_the_first_release_keeps_its_counts_and_holds(database):
    with database.write() as connection:
        command.upgrade(alembic_config(connection), "0003")
    execute(
        database,
        "INSERT INTO datasets (id, name, status, built_in, created_at) "
        "VALUES ('d', 'old.csv', 'ready', false, '2026-01-01 00:00:00')",
        "INSERT INTO campaigns (id, name, dataset_id, spec, classes, from_file, repeats, "
        "expire_seconds, is_quick, reserve_wanted, is_drained, created_at) "
        "VALUES ('c', 'old', 'd', '{}', '[]', '{}', 1, 600, true, 0, false, '2026-01-01 00:00:00')",
        """INSERT INTO campaign_queries VALUES ('c', 'row-1', 'row', '{}', 0, 0, 1, '"ant"', 1),
        ('c', 'row-2', 'row', '{}', 0, 0, 0, NULL, NULL)""",
        "INSERT INTO campaign_answers VALUES ('c', 'row-2', 'ada', 1e12, 0, NULL, NULL)",
    )
    migrate(database)
    with database.read() as connection:
        campaign = campaigns.get(connection, "c")
        tally = campaign_tally.of(connection, campaign)
        held = campaign_answers.held(connection, campaign, campaign_answers.Holder("ada"), 9)
    assert tally == {"answered": 1, "rows": 1, "labelled": 1, "class:ant": 1}
    assert [query.id for query in held] == ["row-2"]


def test_another_application_s_version_table_is_left_alone(database):
    execute(database, *ALEMBIC_DEFAULT)
    migrate(database)
    assert execute(database, "SELECT count(*) FROM trials") == [(0,)]
    assert execute(database, "SELECT * FROM alembic_version") == [("0003",)]


def test_another_application_s_table_of_the_same_name_is_named(database):
    execute(database, "CREATE TABLE experiments (id int)")
    with pytest.raises(AskwellError, match=r"did not make \(experiments\)"):
        migrate(database)


def test_migrate_refuses_another_encoding_and_too_few_rights(postgres):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
        connection.execute("CREATE ROLE guest LOGIN")
    with pytest.raises(AskwellError, match="encoding is LATIN1"):
        migrate(Database(Settings(database_url=postgres.url("latin"))))
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(AskwellError, match='"guest" may not create tables'):
        migrate(Database(Settings(database_url=url.replace("askwell@", "guest@"))))
