"""Invitations to label in one campaign. Only the hashes of their secrets are kept."""

from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from askwell.store.tables import utc_now
from askwell.store.team_tables import invitations


def add(connection: Connection, campaign_id: str, name: str, secret_hash: str) -> None:
    values = {"campaign_id": campaign_id, "name": name, "secret_hash": secret_hash}
    connection.execute(insert(invitations).values(created_at=utc_now(), **values))


def by_hash(connection: Connection, secret_hash: str) -> Row[Any] | None:
    """The invitation with this secret, even if it was revoked."""
    return connection.execute(select(invitations).filter_by(secret_hash=secret_hash)).first()


def in_force(connection: Connection, **matching: str) -> list[Row[Any]]:
    statement = select(invitations).filter_by(revoked_at=None, **matching)
    return list(connection.execute(statement.order_by(*invitations.c["campaign_id", "name"])))


def revoke(connection: Connection, campaign_id: str, name: str) -> bool:
    """The row stays, so that even an open service can refuse the secret."""
    named = update(invitations).filter_by(campaign_id=campaign_id, name=name, revoked_at=None)
    return connection.execute(named.values(revoked_at=utc_now())).rowcount > 0
