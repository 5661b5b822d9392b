"""Access tokens, of which only hashes are kept."""

from typing import Any

from sqlalchemy import Connection, Row, exists, insert, select, update

from askwell.store.tables import tokens, utc_now

_IN_FORCE = select(tokens).filter_by(revoked_at=None)


def add(connection: Connection, name: str, secret_hash: str, read_only: bool) -> None:
    values = {"name": name, "secret_hash": secret_hash, "read_only": read_only}
    connection.execute(insert(tokens).values(created_at=utc_now(), **values))


def in_force(connection: Connection, **matching: str) -> list[Row[Any]]:
    """The tokens that are not revoked, filtered by any columns in `matching`."""
    return list(connection.execute(_IN_FORCE.filter_by(**matching).order_by(tokens.c.name)))


def revoke(connection: Connection, name: str) -> bool:
    """The row stays, so that revoking the last token does not open the service."""
    named = update(tokens).filter_by(name=name, revoked_at=None)
    return connection.execute(named.values(revoked_at=utc_now())).rowcount > 0


def ever_created(connection: Connection) -> bool:
    """Whether there is any token, revoked or not."""
    return bool(connection.scalar(select(exists(tokens.select()))))
