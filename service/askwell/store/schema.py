"""Bringing a database to the current schema."""

from functools import cache
from pathlib import Path
from zlib import crc32

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from askwell.errors import AskwellError, Unavailable
from askwell.store.database import Database

_MIGRATIONS = Path(__file__).with_name("migrations")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """Safe to run from several processes at once: they take turns."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(crc32(b"askwell"))))
        if _revision(connection) not in (None, *_known_revisions()):
            raise AskwellError("the database was written by a newer askwell; upgrade this one")
        command.upgrade(alembic_config(connection), "head")


def require_current(database: Database) -> None:
    with database.read() as connection:
        if _revision(connection) in (None, *_known_revisions()[1:]):
            raise Unavailable("the database's schema is out of date; run `askwell migrate`")


def _revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


@cache
def _known_revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(_MIGRATIONS).walk_revisions()]
