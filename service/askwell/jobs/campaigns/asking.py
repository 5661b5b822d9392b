"""Handing out queries that workers have prepared."""

import threading
import time
from typing import Any

from pydantic import Field, StrictInt
from sqlalchemy import Connection, Row

from askwell.core.log import Kind
from askwell.jobs import rows
from askwell.jobs.campaigns.lifecycle import RESERVE_SIZE, locked, wake
from askwell.jobs.replies import Reply, found
from askwell.jobs.service import Service
from askwell.store import campaign_answers, campaign_queries, campaigns
from askwell.store.campaign_tables import Shelf
from askwell.validation import Name, Strict

AUDIT_EVERY = 5
_DEFAULT_WAIT_SECONDS = 2.0
_POLL_SECONDS = 0.002
_LONGEST_CELL = 100_000
_waiting_room = threading.BoundedSemaphore(5)
"""Leaves a server threads for the answers that those who wait depend on."""


class Ask(Strict):
    annotator: Name
    count: StrictInt = Field(1, ge=1, le=1000)
    fresh: bool = False
    """Only the strategy's own next batch, chosen with all answers so far, as in a trial."""
    wait: float | None = Field(None, ge=0, le=30)
    """The most seconds to wait for a worker. By default 2 if the strategy is quick or `fresh` is
    set; otherwise queries prepared earlier are handed out at once."""


class CampaignQuery(Reply):
    id: str
    kind: Kind
    row: int | None
    score: float | None
    words: tuple[str, ...] = ()
    """The word of a `feature` query, or those of a `synthesized` one."""
    content: dict[str, str | None]
    """The row's cells in the file."""
    audit: bool
    cold_start: bool = False
    stand_in: bool = False
    """Chosen by margin or chance, because a slow strategy's own choices had run out."""


class Queries(Reply):
    queries: list[CampaignQuery]
    """The annotator's unanswered queries come first, so asking again is harmless."""
    preparing: bool
    """Whether more are on their way. If not, a short list is all that there is for now."""


def ask(service: Service, campaign_id: str, request: Ask) -> Queries:
    with service.database.read() as connection:
        campaign = found(campaigns.peek(connection, campaign_id), "campaign", campaign_id)
    usual_wait = _DEFAULT_WAIT_SECONDS if campaign.is_quick or request.fresh else 0
    deadline = time.monotonic() + (usual_wait if request.wait is None else request.wait)
    while True:
        was_prepared = _wait_for_worker(service, campaign, deadline)
        with service.database.write() as connection:
            handed = _hand_out(connection, locked(connection, campaign_id), request)
            campaign = locked(connection, campaign_id)
        is_preparing = campaign.prepared_revision < campaign.revision
        if is_preparing and not campaign.lease:
            wake(service, campaign_id)
        has_enough = len(handed) >= (1 if request.fresh else request.count)
        if has_enough or not is_preparing or not was_prepared:
            return Queries(queries=_described(service, campaign, handed), preparing=is_preparing)


def _wait_for_worker(service: Service, campaign: Row[Any], deadline: float) -> bool:
    """Whether all that the campaign had then is now prepared."""
    if campaign.prepared_revision >= campaign.revision:
        return True
    if not _waiting_room.acquire(blocking=False):
        return False
    try:
        started = time.monotonic()
        while (now := time.monotonic()) < deadline:
            time.sleep(_POLL_SECONDS + min((now - started) / 20, 0.05))
            with service.database.read() as connection:
                latest = campaigns.peek(connection, campaign.id)
            if latest is None or latest.prepared_revision >= campaign.revision:
                return True
        return False
    finally:
        _waiting_room.release()


def _hand_out(connection: Connection, campaign: Row[Any], request: Ask) -> list[Row[Any]]:
    annotator = request.annotator
    held = campaign_answers.held(connection, campaign, annotator, request.count)
    room, is_current = request.count - len(held), campaign.prepared_revision >= campaign.revision
    if not room or (request.fresh and not is_current):
        return held

    def available(limit: int, *shelves: Shelf) -> list[Row[Any]]:
        return campaign_queries.available(connection, campaign, annotator, shelves, limit)

    audits_due = min((campaign.handed + room) // AUDIT_EVERY - campaign.audits_handed, room)
    # The rest of the audit is handed out once the strategy has nothing left to ask.
    audits_due = room if campaign.round_size == 0 else audits_due
    audits = available(audits_due, Shelf.AUDIT) if audits_due > 0 else []
    shelves = (Shelf.FRESH,) if request.fresh else (Shelf.FRESH, Shelf.RESERVE, Shelf.LEFTOVER)
    chosen = available(room - len(audits), *shelves) + audits
    campaign_answers.hold(connection, campaign, annotator, [query.id for query in chosen])

    changes = {
        "handed": campaign.handed + len(chosen),
        "audits_handed": campaign.audits_handed + len(audits),
    }
    is_short = len(chosen) < room and not (request.fresh or campaign.is_drained or campaign.error)
    if is_short or any(query.shelf in (Shelf.RESERVE, Shelf.LEFTOVER) for query in chosen):
        changes["reserve_wanted"] = max(campaign.reserve_wanted, RESERVE_SIZE, request.count)
    if is_short and is_current:
        changes["revision"] = campaign.revision + 1
    campaigns.change(connection, campaign.id, **changes)
    return held + chosen


def _described(service: Service, campaign: Row[Any], handed: list[Row[Any]]) -> list[CampaignQuery]:
    asked = [query.record["row"] for query in handed if query.kind == Kind.ROW]
    contents = {}
    if asked:
        table = rows.contents(service, campaign.dataset_id, asked, _LONGEST_CELL)
        contents = {
            row: dict(zip(table.columns, cells, strict=True))
            for row, cells in zip(asked, table.cells, strict=False)
        }
    return [
        CampaignQuery(
            **query.record,
            id=query.id,
            audit=query.shelf == Shelf.AUDIT,
            content=contents.get(query.record["row"], {}),
        )
        for query in handed
    ]
