"""What is particular to Postgres: connecting, with or without a pooler, and naming its faults."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zlib import crc32

import psycopg
from psycopg.abc import RV, PQGen
from sqlalchemy import Connection, Engine, event
from sqlalchemy.engine import ExceptionContext

from askwell.errors import AskwellError, Unavailable

_PING_SECONDS = 5.0
_DEFAULTS = {"connect_timeout": 2, "tcp_user_timeout": 10_000, "keepalives_idle": 10}
_IDLED_TOO_LONG, _READ_ONLY = "25P03", "25006"
_NO_ANSWER = "no answer in time"

_CAUSE_BY_SQLSTATE = {
    "42P01": "the database has no schema; run `askwell migrate`",
    "42703": "the database's schema is not this version's; run `askwell migrate`",
    "42501": "the database user lacks a privilege; make it the owner of askwell's tables",
    "53100": "the database's disk is full; enlarge it, or delete experiments or data sets",
    "53200": "the database server is out of memory",
    "57014": "the database cancelled a statement; check its statement_timeout",
    "55P03": "the database gave up waiting for a lock; check its lock_timeout",
    "40P01": "the database undid this change to break a deadlock; try again",
    _READ_ONLY: "the database is read-only; point ASKWELL_DATABASE_URL at the primary",
}
# libpq gives no SQLSTATE for a failure to connect.
_CAUSE_BY_MESSAGE = {
    r'database ".*" does not exist|no such database': (
        "the server has no database of that name; create it, or correct ASKWELL_DATABASE_URL"
    ),
    r'authentication failed|no password supplied|role ".*" does not exist|no such user': (
        "the database refused the user or password in ASKWELL_DATABASE_URL"
    ),
    r"does not support SSL|SSL error|certificate|SSL required": (
        "TLS with the database failed; check `sslmode` and `sslrootcert` in ASKWELL_DATABASE_URL"
    ),
    r"pg_hba\.conf": "the database's pg_hba.conf refuses this host, user or `sslmode` (TLS)",
    r"permission denied for database": "the database user lacks the CONNECT privilege",
    r"too many c|connection slots|no more connections": (
        "the database has no free connection; raise max_connections, or use PgBouncer"
    ),
    r"No space left on device": _CAUSE_BY_SQLSTATE["53100"],
    rf"{_NO_ANSWER}|timeout expired": (
        "the database did not answer in time; it is frozen or cut off, or a statement needs "
        "longer than ASKWELL_DATABASE_TIMEOUT_SECONDS"
    ),
}


class TimedConnection(psycopg.Connection[Any]):
    """Gives up on a silent server. A frozen one would not apply its own statement_timeout."""

    timeout: float | None = _PING_SECONDS

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        try:
            return super().wait(gen, interval, self.timeout if timeout is None else timeout)
        except psycopg.errors._WaitTimeout:
            if timeout is not None:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(_NO_ANSWER) from None


class Postgres:
    """The Postgres backend of `Database`."""

    def __init__(self, engine: Engine, lease_seconds: float, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        # A frozen process must lose its row locks along with its lease.
        self._idle_milliseconds = int(1000 * max(lease_seconds, 5))
        event.listen(engine, "do_connect", _connect)
        event.listen(engine, "checkin", _expect_ping)
        event.listen(engine, "handle_error", _discard_if_useless)

    def prepare(self, connection: Connection) -> None:
        _driver(connection).timeout = self._timeout_seconds

    def begin(self, connection: Connection) -> None:
        """The settings last for the transaction, after which a pooler may lend the session out."""
        connection.exec_driver_sql(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; "
            f"SET LOCAL idle_in_transaction_session_timeout = {self._idle_milliseconds}"
        )

    @contextmanager
    def migrating(self, connection: Connection) -> Iterator[None]:
        """Wait for any other migration, with no time limit."""
        _driver(connection).timeout = None
        self.begin(connection)
        connection.exec_driver_sql(
            "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0"
        )
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding != "UTF8":
            raise AskwellError(
                f"the database's encoding is {encoding}, which cannot hold all text; use one made "
                "by `CREATE DATABASE askwell ENCODING 'UTF8' TEMPLATE template0`"
            )
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({crc32(b'askwell')})")
        yield
        connection.commit()

    def check_can_create_tables(self, connection: Connection) -> None:
        may_create = "SELECT has_schema_privilege(current_schema(), 'CREATE'), current_user"
        is_allowed, user = connection.exec_driver_sql(may_create).one()
        if not is_allowed:
            raise AskwellError(
                f'the database user "{user}" may not create tables; make it the database\'s owner, '
                f'or run `GRANT USAGE, CREATE ON SCHEMA public TO "{user}"`'
            )

    def check_writable(self, connection: Connection) -> None:
        """Fails on a standby and on a full disk, yet changes no table."""
        if connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on":
            connection.invalidate()
            raise Unavailable(_CAUSE_BY_SQLSTATE[_READ_ONLY])
        # With so little memory, the series spills into a temporary file.
        connection.exec_driver_sql(
            "BEGIN; SET LOCAL work_mem = '64kB'; "
            "SELECT count(*) FROM generate_series(1, 10000); COMMIT"
        )

    @contextmanager
    def freeing_space(self, connection: Connection) -> Iterator[None]:
        """Postgres sets aside the space for its log by itself."""
        yield

    def cause_of(self, error: BaseException) -> str | None:
        """Why the database cannot be used, naming no host or user. None if it is not known."""
        if cause := _CAUSE_BY_SQLSTATE.get(getattr(error, "sqlstate", None) or ""):
            return cause
        if not isinstance(error, psycopg.OperationalError):
            return None
        causes = _CAUSE_BY_MESSAGE.items()
        return next((cause for words, cause in causes if re.search(words, str(error))), None)


def _driver(connection: Connection) -> TimedConnection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, TimedConnection)
    return driver


def _connect(_dialect: Any, _record: Any, arguments: Any, options: Any) -> TimedConnection:
    ours = {"autocommit": True, "prepare_threshold": None, "client_encoding": "utf8"}
    connection = TimedConnection.connect(*arguments, **(_DEFAULTS | options | ours))
    # psycopg reads times in no other style. Poolers restore this setting for each client.
    connection.execute("SET DateStyle = ISO")
    # A pooler makes up the process id. Without one, the session is this connection's alone.
    if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
        connection.execute("SET jit = off")
        connection.prepare_threshold = 5
    return connection


def _expect_ping(connection: TimedConnection | None, _record: Any) -> None:
    """The pool pings a connection before lending it, which finds a frozen server quickly."""
    if connection is not None:
        connection.timeout = _PING_SECONDS


def _discard_if_useless(context: ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlstate", None) in (_IDLED_TOO_LONG, _READ_ONLY):
        context.is_disconnect = True
