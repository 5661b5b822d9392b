"""The schema of live labelling."""

from enum import IntEnum

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    Table,
    Text,
)

from askwell.store.tables import Moment, metadata, owner, required


class Shelf(IntEnum):
    """Where a query waits. Lower shelves are handed out first."""

    RETURNED = -1
    """Skipped once, and to be asked again."""
    FRESH = 0
    """The strategy's choice for the next round."""
    RESERVE = 1
    """Its further choices, for when the fresh ones are taken or still being prepared."""
    LEFTOVER = 2
    """Handed out once and no longer among its choices, or stand-ins for a slow strategy's."""
    AUDIT = 3


campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Text, primary_key=True),
    required("name", Text),
    Column("dataset_id", Text, ForeignKey("datasets.id"), nullable=False, index=True),
    required("spec", JSON),
    required("classes", JSON),
    required("from_file", JSON),  # counts of the labels that the file brought
    required("repeats", Integer),
    required("expire_seconds", Double),
    required("is_quick", Boolean),
    required("rounds", Integer, "0"),
    required("epoch", Integer, "0"),  # grows when a past round changes
    required("revision", Integer, "1"),  # grows when there is something new to prepare
    required("prepared_revision", Integer, "0"),
    required("round_size", Integer, "1"),  # the answers that complete the next round
    required("reserve_wanted", Integer),
    required("is_drained", Boolean),  # the strategy has nothing more to offer just now
    required("handed", Integer, "0"),
    required("audits_handed", Integer, "0"),
    required("report", JSON, "{}"),
    Column("error", Text),
    required("created_at", Moment),
    Column("tally", JSON(none_as_null=True)),  # see campaign_tally.py; null until it is counted
    Column("idempotency_key", Text),
    Column("request_hash", Text),
    Index(None, "idempotency_key", unique=True),
)

campaign_queries = Table(
    "campaign_queries",
    metadata,
    owner("campaign_id", "campaigns.id"),
    Column("id", Text, primary_key=True),
    required("kind", Text),
    required("record", JSON),
    required("shelf", Integer),
    required("rank", Integer),
    required("votes", Integer, "0"),
    Column("label", Text),  # the majority's, as JSON; null if all skipped
    Column("round", Integer),
    Column("reviewer", Text),  # the annotator whose answer overrules the others
    Index(None, "campaign_id", "votes"),
    Index(None, "campaign_id", "round"),
)

campaign_answers = Table(
    "campaign_answers",
    metadata,
    Column("campaign_id", Text, primary_key=True),
    Column("query_id", Text, primary_key=True),
    Column("annotator", Text, primary_key=True),
    required("held_until", Double),
    required("sequence", Integer),  # the order of handing out
    Column("label", Text),  # as JSON; null if skipped
    Column("answered_at", Moment),  # null while it is only held
    Column("holder", Text),  # the batch or the browser tab that it went to, if any
    ForeignKeyConstraint(
        ["campaign_id", "query_id"],
        ["campaign_queries.campaign_id", "campaign_queries.id"],
        ondelete="CASCADE",
    ),
    Index(None, "campaign_id", "annotator", "answered_at"),
    Index(None, "campaign_id", "holder", "answered_at"),
)

campaign_batches = Table(
    "campaign_batches",
    metadata,
    owner("campaign_id", "campaigns.id"),
    Column("id", Text, primary_key=True),
    required("annotator", Text),
    required("wanted", Integer),
    required("with_audit", Boolean),
    Column("query_ids", JSON(none_as_null=True)),  # null until a worker has chosen them
    required("created_at", Moment),
)

campaign_late_rows = Table(
    "campaign_late_rows",
    metadata,
    owner("campaign_id", "campaigns.id"),
    Column("row", Integer, primary_key=True),
    Column("is_append", Boolean, primary_key=True),  # then it stands for every later row too
    required("round", Integer),  # the last one before it joined the pool
)
