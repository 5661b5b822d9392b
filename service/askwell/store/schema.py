"""Bringing a database to the current schema."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

from askwell.errors import AskwellError, Unavailable
from askwell.store.database import Database
from askwell.store.tables import metadata

VERSION_TABLE = "askwell_version"
"""Not Alembic's default, which another application in the same database may be using."""

_DEFAULT_VERSION_TABLE = "alembic_version"
_MIGRATIONS = Path(__file__).with_name("migrations")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """Safe to run from several processes at once: they take turns."""
    with database.read() as connection, database.backend.migrating(connection):
        revision = _revision(connection)
        if revision not in (None, *_known_revisions()):
            raise AskwellError("the database was written by a newer askwell; upgrade this one")
        if revision != _known_revisions()[0]:
            database.backend.check_can_create_tables(connection)
            if revision is None:
                _adopt_tables(connection)
            command.upgrade(alembic_config(connection), "head")


def require_current(database: Database) -> None:
    """Raise `Unavailable` if the database needs migrating."""
    with database.read() as connection:
        if _revision(connection) in (None, *_known_revisions()[1:]):
            raise Unavailable("the database's schema is out of date; run `askwell migrate`")


def _adopt_tables(connection: Connection) -> None:
    """Move the revision that 0.1.0 kept in Alembic's default table. Refuse others' tables."""
    tables = set(inspect(connection).get_table_names())
    if {"trial_logs", "block_scores"} <= tables:
        revision = _revision(connection, _DEFAULT_VERSION_TABLE)
        if revision in ("0001", "0002", "0003"):
            command.stamp(alembic_config(connection), revision)
            connection.exec_driver_sql(f"DROP TABLE {_DEFAULT_VERSION_TABLE}")
            return
    if taken := sorted(tables & metadata.tables.keys()):
        raise AskwellError(
            f"the database already has tables that askwell did not make ({', '.join(taken)}); "
            "give askwell a database of its own"
        )


def _revision(connection: Connection, table: str = VERSION_TABLE) -> str | None:
    context = MigrationContext.configure(connection, opts={"version_table": table})
    return context.get_current_revision()


@cache
def _known_revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(_MIGRATIONS).walk_revisions()]
