"""Which rows a campaign audits, and in what order."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, select

from askwell.core.queries import Kind
from askwell.store import campaign_queries
from askwell.store.campaign_queries import WAS_HANDED
from askwell.store.campaign_tables import Shelf
from askwell.store.campaign_tables import campaign_queries as queries


def _own(campaign_id: str) -> Any:
    own = select(*queries.c["id", "record"], WAS_HANDED.label("was_handed"))
    return own.filter_by(campaign_id=campaign_id, shelf=Shelf.AUDIT).order_by(queries.c.rank)


def rows(connection: Connection, campaign_id: str) -> list[int]:
    return [query.record["row"] for query in connection.execute(_own(campaign_id))]


def reorder(connection: Connection, campaign_id: str, order: Sequence[int]) -> None:
    """Make `order` the audit. Rows that leave it become ordinary ones, and keep their answers."""
    earlier = {query.record["row"]: query for query in connection.execute(_own(campaign_id))}
    new = [{"kind": Kind.ROW, "row": row, "score": None} for row in order if row not in earlier]
    campaign_queries.shelve(connection, campaign_id, Shelf.AUDIT, new)
    ranks = {f"row-{row}": {"rank": rank} for rank, row in enumerate(order)}
    campaign_queries.change(connection, campaign_id, ranks)

    handed = [query for query in earlier.values() if query.was_handed]
    marked = {query.id: {"record": query.record | {"before_append": True}} for query in handed}
    campaign_queries.change(connection, campaign_id, marked)
    dropped = {
        query.id: {"shelf": Shelf.LEFTOVER} for query in earlier.values() if query.id not in ranks
    }
    campaign_queries.change(connection, campaign_id, dropped)
    for part in campaign_queries.in_parts(dropped):
        unasked = delete(queries).filter_by(campaign_id=campaign_id).where(~WAS_HANDED)
        connection.execute(unasked.where(queries.c.id.in_(part)))
