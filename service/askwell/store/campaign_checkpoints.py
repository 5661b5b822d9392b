"""The audit predictions of a campaign's earlier models."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, select

from askwell.store.database import upsert
from askwell.store.team_tables import campaign_checkpoints


def of(connection: Connection, campaign_id: str) -> list[Row[Any]]:
    return list(connection.execute(select(campaign_checkpoints).filter_by(campaign_id=campaign_id)))


def save(connection: Connection, campaign_id: str, rows: Sequence[dict[str, Any]]) -> None:
    if not rows:
        return
    statement = upsert(connection, campaign_checkpoints).values(campaign_id=campaign_id)
    changes = {name: statement.excluded[name] for name in ("fingerprint", "predictions")}
    keys = campaign_checkpoints.primary_key
    connection.execute(statement.on_conflict_do_update(index_elements=keys, set_=changes), rows)


def remove(connection: Connection, campaign_id: str, fingerprints: Collection[str]) -> None:
    if fingerprints:
        own = delete(campaign_checkpoints).filter_by(campaign_id=campaign_id)
        connection.execute(own.where(campaign_checkpoints.c.fingerprint.in_(fingerprints)))
