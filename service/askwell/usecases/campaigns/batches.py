"""Batches: rows that are taken away together, for a vendor, a lab or another tool."""

import time
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, StrictInt
from sqlalchemy import Connection, Row

from askwell.core.queries import Kind
from askwell.errors import Conflict
from askwell.store import (
    campaign_answers,
    campaign_batches,
    campaign_late_rows,
    campaign_queries,
    campaigns,
)
from askwell.store.campaign_tables import Shelf
from askwell.store.database import new_id
from askwell.trials.records import Record
from askwell.usecases.campaigns import asking
from askwell.usecases.campaigns.lifecycle import (
    RESERVE_SIZE,
    brief_row,
    locked,
    retry_encoding,
    spec_of,
    wake,
    whole_row,
)
from askwell.usecases.replies import Page, PageQuery, Reply, found, page_fields
from askwell.usecases.service import Service
from askwell.validation import Name, Strict

_MOST_ROWS = 10_000
_HOLD_SECONDS = 100 * 365 * 86400.0


class NewBatch(Strict):
    """A request for a batch of rows."""

    annotator: Name
    count: StrictInt = Field(ge=1, le=_MOST_ROWS)
    audit: bool = False
    """Make every fifth row one of the audit's, so that batches alone can measure the model."""
    wait: float = Field(30, ge=0, le=30)
    """The most seconds to wait for a worker to choose the rows."""


class BatchQuery(Strict):
    format: Literal["csv", "xlsx", "label_studio"] = "csv"


class BatchSummary(Reply):
    """A batch, and how much of it is answered."""

    id: str
    annotator: str
    preparing: bool
    """Whether a worker has yet to choose its rows."""
    rows: int
    """Fewer than were asked for only if no more are left."""
    unanswered: int
    created_at: datetime


class Batch(BatchSummary):
    """A batch with its queries."""

    queries: list[asking.CampaignQuery]


class BatchPage(Page[BatchSummary]):
    """A page of batches, newest first."""


def create(service: Service, campaign_id: str, request: NewBatch) -> Batch:
    """Have the strategy choose rows together, from all answers so far, and hold them."""
    batch_id = new_id()
    retry_encoding(service, campaign_id)
    with service.database.write() as connection:
        campaign = locked(connection, campaign_id)
        stored = whole_row(connection, campaign_id)
        if Kind.ROW not in spec_of(stored).strategy.kinds:
            raise Conflict("a batch holds rows, and this campaign's strategy asks about words only")
        campaign_batches.add(
            connection,
            campaign_id=campaign_id,
            id=batch_id,
            annotator=request.annotator,
            wanted=request.count,
            with_audit=request.audit,
        )
        closes = campaign_queries.close_round(connection, campaign_id, campaign.rounds + 1, 1)
        campaigns.change(
            connection, campaign_id, "revision", *["rounds"] * closes, reserve_wanted=RESERVE_SIZE
        )
    wake(service, campaign_id)
    deadline = time.monotonic() + request.wait
    while True:
        campaign, batch = stored_batch(service, campaign_id, batch_id)
        if batch.query_ids is not None:
            break
        if campaign.error and campaign.prepared_revision >= campaign.revision:
            release(service, campaign_id, batch_id)
            raise Conflict(f"the batch's rows could not be chosen: {campaign.error}")
        if time.monotonic() >= deadline or not asking.wait_for_worker(service, campaign, deadline):
            break
    return get(service, campaign_id, batch_id)


def get(service: Service, campaign_id: str, batch_id: str) -> Batch:
    campaign, batch = stored_batch(service, campaign_id, batch_id)
    with service.database.read() as connection:
        summary = _summary(batch, campaign_batches.count_unanswered(connection, campaign))
        queries = queries_of(connection, batch)
    return Batch(**dict(summary), queries=asking.described(service, campaign, queries))


def page(service: Service, campaign_id: str, query: PageQuery) -> BatchPage:
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        unanswered = campaign_batches.count_unanswered(connection, campaign)
        rows = campaign_batches.page(connection, campaign_id, query.limit + 1, query.cursor)
    return BatchPage(**page_fields(rows, query, lambda row: _summary(row, unanswered)))


def release(service: Service, campaign_id: str, batch_id: str) -> None:
    """Give up a batch. Its answers stay, and its file can still be imported."""
    with service.database.write() as connection:
        locked(connection, campaign_id)
        batch = found(campaign_batches.get(connection, campaign_id, batch_id), "batch", batch_id)
        unread = (one.record["row"] for one in queries_of(connection, batch) if not one.votes)
        campaign_late_rows.add(connection, campaign_id, unread)
        campaign_batches.remove(connection, batch)
        campaigns.change(connection, campaign_id, "revision", reserve_wanted=RESERVE_SIZE)
    wake(service, campaign_id)


def fill(connection: Connection, campaign: Row[Any], batch_id: str, records: list[Record]) -> None:
    """Hold a worker's choices for a batch, after any rows that wait for another's answer.

    If some went to a desk while they were being chosen, the batch waits for the next revision.
    """
    if (batch := campaign_batches.get(connection, campaign.id, batch_id)) is None:
        return
    holder = campaign_batches.holder_of(batch)
    campaign_queries.add(connection, campaign.id, records)
    rank = {campaign_queries.id_of(record): at for at, record in enumerate(records)}
    free = campaign_queries.available(connection, campaign, batch.annotator, list(Shelf), None)
    audits = [one.id for one in free if one.shelf == Shelf.AUDIT]
    rows = [one for one in free if one.shelf != Shelf.AUDIT and one.kind == Kind.ROW]
    own = sorted(
        (one.id for one in rows if one.votes or one.id in rank), key=lambda one: rank.get(one, -1)
    )

    held = [one.id for one in campaign_answers.held(connection, campaign, holder, batch.wanted)]
    room, is_last = batch.wanted - len(held), len(records) < batch.wanted
    due = room // asking.AUDIT_EVERY * batch.with_audit
    if is_last and (batch.with_audit or not own):
        due = max(due, room - len(own))
    chosen = own[: room - len(audits[:due])]
    for at, one in enumerate(audits[:due], 1):
        chosen.insert(at * asking.AUDIT_EVERY - 1, one)
    campaign_answers.hold(connection, campaign, holder, chosen, _HOLD_SECONDS)
    if is_last or len(chosen) == room:
        campaign_batches.complete(connection, batch, held + chosen)
    else:
        campaigns.change(connection, campaign.id, "revision")


def stored_batch(service: Service, campaign_id: str, batch_id: str) -> tuple[Row[Any], Row[Any]]:
    """The rows of a campaign and of its batch."""
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        batch = found(campaign_batches.get(connection, campaign_id, batch_id), "batch", batch_id)
    return campaign, batch


def queries_of(connection: Connection, batch: Row[Any]) -> list[Row[Any]]:
    """A batch's stored queries, in its order."""
    queries = campaign_queries.by_id(connection, batch.campaign_id, batch.query_ids or ())
    return [queries[one] for one in batch.query_ids or ()]


def _summary(batch: Row[Any], unanswered: dict[str, int]) -> BatchSummary:
    return BatchSummary(
        id=batch.id,
        annotator=batch.annotator,
        preparing=batch.query_ids is None,
        rows=len(batch.query_ids or ()),
        unanswered=unanswered.get(batch.id, 0),
        created_at=batch.created_at,
    )
