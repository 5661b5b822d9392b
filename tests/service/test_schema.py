from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from askwell.settings import Settings
from askwell.store.database import Database
from askwell.store.tables import metadata
from askwell.usecases.service import Service
from tests.support.services import Deployment, InProcessApi


def test_the_migrations_build_the_tables_that_the_code_uses(any_api):
    with any_api.service.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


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
