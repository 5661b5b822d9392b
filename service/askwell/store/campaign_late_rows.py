"""Rows that joined a search's pool late: appended, released from a batch, or to be asked again."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from askwell.store.campaign_tables import campaign_late_rows, campaigns
from askwell.store.database import upsert


def add(
    connection: Connection, campaign_id: str, rows: Iterable[int], is_append: bool = False
) -> None:
    """Note that rows of a locked campaign join its pool now. Without `find` that does nothing.

    Of appended rows, give only the first.
    """
    facts = select(campaigns.c.spec["find"].as_string(), campaigns.c.rounds)
    find, rounds = connection.execute(facts.where(campaigns.c.id == campaign_id)).one()
    if find is None or not (lines := [{"row": row} for row in rows]):
        return
    statement = upsert(connection, campaign_late_rows).values(
        campaign_id=campaign_id, is_append=is_append, round=rounds
    )
    key = campaign_late_rows.primary_key
    connection.execute(
        statement.on_conflict_do_update(index_elements=key, set_={"round": rounds}), lines
    )


def of(connection: Connection, campaign_id: str) -> list[tuple[int, bool, int]]:
    """Each one's row, whether it is the first of an append, and the last round before it joined."""
    columns = select(*campaign_late_rows.c["row", "is_append", "round"])
    stored = connection.execute(columns.filter_by(campaign_id=campaign_id))
    return [(one.row, one.is_append, one.round) for one in stored]
