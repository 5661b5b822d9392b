"""What is particular to SQLite: its pragmas, its faults, and deleting on a full disk."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, event

from askwell.errors import AskwellError, Unavailable
from askwell.temporary import is_temporary

RESERVE_BYTES = 16 * 1024**2
"""The size of a file that is given up when a deletion needs room for its log."""

_FULL_BELOW_BYTES = 1024**2
_DISK_FULL = "the database's disk is full; free some space, or delete experiments or data sets"
_CAUSES = {
    sqlite3.SQLITE_FULL: _DISK_FULL,
    sqlite3.SQLITE_BUSY: (
        "another process held the database's lock for longer than ASKWELL_DATABASE_TIMEOUT_SECONDS"
    ),
    sqlite3.SQLITE_CANTOPEN: "the database file cannot be opened; check its folder and permissions",
    sqlite3.SQLITE_READONLY: "the database file is read-only; check its permissions",
    sqlite3.SQLITE_IOERR: "the database file cannot be read or written; check its disk and quota",
    sqlite3.SQLITE_PROTOCOL: "the database file cannot be locked; keep it on a local disk",
    sqlite3.SQLITE_CORRUPT: "the database file is damaged; restore it from a backup",
    sqlite3.SQLITE_NOTADB: "the database file is damaged, or is not an SQLite file",
}


class Sqlite:
    """The SQLite backend of `Database`."""

    def __init__(self, engine: Engine, timeout_seconds: float) -> None:
        if sqlite3.sqlite_version_info < (3, 35):  # The first with RETURNING.
            raise AskwellError(
                f"this Python has SQLite {sqlite3.sqlite_version} and askwell needs 3.35 or later; "
                "use a newer Python build, or Postgres (ASKWELL_DATABASE_URL)"
            )
        self._reserve = Path(f"{engine.url.database}-reserve")
        # A run's temporary database need not survive a power cut, so it waits for no disk.
        self._synchronous = "OFF" if is_temporary(self._reserve.parent.parent) else "FULL"
        self._options = {"timeout": timeout_seconds, "isolation_level": None}
        event.listen(engine, "do_connect", self._connect)

    def _connect(self, _dialect: Any, _record: Any, arguments: Any, options: Any) -> Any:
        connection = sqlite3.connect(*arguments, **(options | self._options))
        # Switching a new file to WAL ignores the busy timeout, so processes take turns by hand.
        for attempts_left in reversed(range(200)):
            try:
                if connection.execute("PRAGMA page_count").fetchone() == (0,):
                    connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if self.cause_of(error) == _DISK_FULL and self._reserve.exists():
                    self._reserve.unlink(missing_ok=True)  # Even opening takes a little space.
                elif error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                    raise
                time.sleep(0.05)
        connection.execute(f"PRAGMA synchronous = {self._synchronous}")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA journal_size_limit = {64 * 1024**2}")
        return connection

    def prepare(self, connection: Connection) -> None:
        """Nothing changes from one use of a connection to the next."""

    def begin(self, connection: Connection) -> None:
        # A deferred write would fail at once, whatever the busy timeout.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        # Alembic alters a table by copying and dropping it, and the drop would cascade.
        with _pragma(connection, "foreign_keys", "OFF"):
            self.begin(connection)
            yield
            connection.commit()

    def check_can_create_tables(self, connection: Connection) -> None:
        """Whoever can write the file can."""

    def check_writable(self, connection: Connection) -> None:
        if self._free_bytes() + _reusable_bytes(connection) < _FULL_BELOW_BYTES:
            raise Unavailable(_DISK_FULL)
        if not os.access(connection.engine.url.database or "", os.W_OK):
            raise Unavailable(_CAUSES[sqlite3.SQLITE_READONLY])

    def keep_reserve(self) -> None:
        """Set space aside for `freeing_space`, if there is room."""
        with suppress(OSError):
            has_room = self._free_bytes() > RESERVE_BYTES + _FULL_BELOW_BYTES
            if has_room and not self._reserve.exists():
                self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros may be compressed.

    @contextmanager
    def freeing_space(self, connection: Connection) -> Iterator[None]:
        """On a nearly full disk, give up the reserve for a deletion, and then shrink the file."""
        file_bytes = _number(connection, "page_count") * _number(connection, "page_size")
        if self._free_bytes() > file_bytes + RESERVE_BYTES:
            yield
            return
        self._reserve.unlink(missing_ok=True)
        try:
            # Overwriting what is deleted would need as much log as the data itself.
            with _pragma(connection, "secure_delete", "FAST"):
                yield
            driver: Any = connection.connection.driver_connection
            with suppress(sqlite3.OperationalError):  # The deletion stands in any case.
                for _ in range(_number(connection, "freelist_count") // 1000 + 1):
                    driver.executescript("PRAGMA incremental_vacuum(1000); PRAGMA wal_checkpoint")
                driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        finally:
            self.keep_reserve()

    def cause_of(self, error: BaseException) -> str | None:
        """Why the database cannot be used, naming no path. None if it is not known."""
        if str(error).startswith("no such table"):
            return "the database has no schema; run `askwell migrate`"
        if "no such column" in str(error) or "has no column named" in str(error):
            return "the database's schema is not this version's; run `askwell migrate`"
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits add detail.
        if code == sqlite3.SQLITE_IOERR and self._free_bytes() < _FULL_BELOW_BYTES:
            return _DISK_FULL
        return _CAUSES.get(code)

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._reserve.parent).free


def _number(connection: Connection, pragma: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())


def _reusable_bytes(connection: Connection) -> int:
    return _number(connection, "freelist_count") * _number(connection, "page_size")


@contextmanager
def _pragma(connection: Connection, name: str, value: str) -> Iterator[None]:
    """Change a setting around a transaction; inside one, the change would be ignored."""
    before = _number(connection, name)
    connection.exec_driver_sql(f"PRAGMA {name} = {value}").close()
    try:
        yield
    finally:
        connection.rollback()
        connection.exec_driver_sql(f"PRAGMA {name} = {before}").close()
