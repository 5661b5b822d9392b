"""Running counts of a campaign's answers, so that a reply need not read them all.

They are kept in `campaigns.tally`. Setting that to null has them counted afresh.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, Row, select

from askwell.core.queries import Kind
from askwell.store.campaign_tables import Shelf, campaign_queries


def of(connection: Connection, campaign: Row[Any]) -> Counter[str]:
    """The counts by name: see `counted`."""
    if campaign.tally is not None:
        return Counter(campaign.tally)
    columns = campaign_queries.c["kind", "shelf", "votes", "label"]
    own = select(*columns).filter_by(campaign_id=campaign.id).where(columns.votes > 0)
    return counted(row._asdict() for row in connection.execute(own))


def counted(queries: Iterable[Mapping[str, Any]]) -> Counter[str]:
    """What some queries add to the tally.

    `answered` counts votes, and `rows` the rows with any. Each such query is also one of `skipped`,
    `words`, `audited` and `labelled`, and a labelled row counts for its class, by `class_key`.
    """
    counts: Counter[str] = Counter()
    for query in queries:
        if not query["votes"]:
            continue
        counts["answered"] += query["votes"]
        counts["rows"] += query["kind"] == Kind.ROW
        if query["label"] is None:
            counts["skipped"] += 1
        elif query["kind"] != Kind.ROW:
            counts["words"] += 1
        elif query["shelf"] == Shelf.AUDIT:
            counts["audited"] += 1
        else:
            counts["labelled"] += 1
            if isinstance(label := from_json(query["label"]), str):
                counts[class_key(label)] += 1
    return counts


def class_key(name: str) -> str:
    return f"class:{name}"
