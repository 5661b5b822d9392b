from alembic import command
from sqlalchemy import MetaData, select

from askwell.settings import Settings
from askwell.store import tables
from askwell.store.database import Database
from askwell.store.schema import alembic_config, migrate
from askwell.usecases import dashboard
from askwell.usecases.service import Service

RESULT_TABLES = ("datasets", "experiments", "experiment_datasets", "arms", "trials", "curves")


def test_results_in_the_first_schema_still_show(api, stage, tmp_path, database_url):
    experiment = stage({"random": [0.6, 0.7, 0.8], "margin": [0.69, 0.8, 0.91]})
    settings = Settings(home=tmp_path / "old", database_url=database_url)
    old, released = Database(settings), MetaData()
    with api.service.database.read() as source, old.write() as connection:
        command.upgrade(alembic_config(connection), "0003")
        released.reflect(connection, only=RESULT_TABLES)
        for name in RESULT_TABLES:
            then, now = released.tables[name], tables.metadata.tables[name]
            for row in source.execute(select(now)).mappings():
                # Columns that have since been dropped held only counters.
                connection.execute(
                    then.insert(), {one.name: row.get(one.name, 0) for one in then.c}
                )
    migrate(old)
    board = dashboard.get(Service(settings, old), experiment, dashboard.DashboardQuery())
    old.engine.dispose()
    assert "margin leads, beating random by 10.0 points" in board.headline
    assert board.datasets[0].constant_score is None
