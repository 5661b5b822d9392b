"""Handing out queries that workers have prepared."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from pydantic import Field, StrictInt
from sqlalchemy import Connection, Row

from askwell.core.dataset import Dataset
from askwell.core.queries import Kind
from askwell.datasets.description import ColumnType
from askwell.numerics.arrays import dense, is_sparse
from askwell.store import campaign_answers, campaign_queries, campaigns
from askwell.store.campaign_answers import Holder
from askwell.store.campaign_tables import Shelf
from askwell.usecases import rows
from askwell.usecases.campaigns.lifecycle import (
    RESERVE_SIZE,
    brief_row,
    locked,
    retry_encoding,
    wake,
)
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service
from askwell.validation import Name, Strict

AUDIT_EVERY = 5
_DEFAULT_WAIT_SECONDS = 20.0
"""Enough for a worker that has only just started, and must compile its kernels."""
_SHARED_WAIT_SECONDS = 0.5
_POLL_SECONDS = 0.002
_LONGEST_CELL = 100_000


class AtDesk(Strict):
    """Who is labelling."""

    annotator: Name
    session: Name | None = None
    """A random id for one browser tab. It holds its own queries, for as long as it goes on asking,
    and cannot overwrite what the same annotator answered elsewhere."""

    @property
    def holder(self) -> Holder:
        """Who holds the queries that are handed out: the annotator, or one tab of theirs."""
        return Holder(self.annotator, self.session and f"session:{self.session}")


class Ask(AtDesk):
    """An annotator's request for queries."""

    count: StrictInt = Field(1, ge=1, le=1000)
    fresh: bool = False
    """Only the strategy's own next batch, chosen with all answers so far, as in a trial."""
    wait: float | None = Field(None, ge=0, le=30)
    """The most seconds to wait for a worker, before handing out queries prepared earlier. By
    default 20, but less with a slow strategy or several annotators, while there are such."""


class CampaignQuery(Reply):
    """One question for an annotator."""

    id: str
    kind: Kind
    row: int | None
    score: float | None
    words: tuple[str, ...] = ()
    """The word of a `feature` query, or those of a `synthesized` one."""
    content: dict[str, str | None]
    """The row's cells in the file, or its features if it came with no table."""
    audit: bool
    cold_start: bool = False
    stand_in: bool = False
    """Chosen by margin or chance, because the strategy's own choices were not ready."""


class Queries(Reply):
    """The queries handed to an annotator."""

    queries: list[CampaignQuery]
    """The annotator's unanswered queries come first, so asking again is harmless."""
    preparing: bool
    """Whether more are on their way. If not, a short list is all that there is for now."""


def ask(service: Service, campaign_id: str, request: Ask) -> Queries:
    """Hand queries to an annotator, waiting briefly for a worker to prepare newer ones."""
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        is_shared = campaign_answers.has_others(connection, campaign_id, request.annotator)
    if campaign.error:
        campaign = retry_encoding(service, campaign_id)
    started = time.monotonic()
    longest = _DEFAULT_WAIT_SECONDS if request.wait is None else request.wait
    is_patient = request.wait is not None or request.fresh or request.count > RESERVE_SIZE
    patience = longest if is_patient else _default_wait(campaign, is_shared)
    while True:
        gave_up = not wait_for_worker(service, campaign, started + patience)
        with service.database.write() as connection:
            handed = _hand_out(connection, locked(connection, campaign_id), request, gave_up)
            campaign = locked(connection, campaign_id)
        is_preparing = campaign.prepared_revision < campaign.revision
        if is_preparing:
            wake(service, campaign_id)
        has_enough = len(handed) >= (1 if request.fresh else request.count)
        if has_enough or not is_preparing or (gave_up and (handed or patience == longest)):
            return Queries(queries=described(service, campaign, handed), preparing=is_preparing)
        patience = longest if gave_up else patience


def _default_wait(campaign: Row[Any], is_shared: bool) -> float:
    """Seconds to wait for new queries while there are older ones."""
    if not campaign.is_quick and campaign.prepared_revision:
        return 0
    # Only a lone annotator can follow a trial, so a crowd need not wait out a lost worker.
    return _SHARED_WAIT_SECONDS if is_shared else _DEFAULT_WAIT_SECONDS


def wait_for_worker(service: Service, campaign: Row[Any], deadline: float) -> bool:
    """Wait until a worker has prepared this revision of the campaign. False if it has not."""
    if campaign.prepared_revision >= campaign.revision:
        return True
    started = time.monotonic()
    with service.waiting_room.place() as has_place:
        while has_place and (now := time.monotonic()) < deadline:
            service.waiting_room.pause(_POLL_SECONDS + min((now - started) / 20, 0.05))
            with service.database.read() as connection:
                latest = campaigns.peek(connection, campaign.id)
            if latest is None or latest.prepared_revision >= campaign.revision:
                return True
    return False


def _hand_out(
    connection: Connection, campaign: Row[Any], request: Ask, gave_up: bool
) -> list[Row[Any]]:
    """Hold queries for an annotator. Stand-ins go out only once we `gave_up` waiting."""
    annotator = request.annotator
    if request.session:
        campaign_answers.renew(connection, campaign, request.holder)
    held = campaign_answers.held(connection, campaign, request.holder, request.count)
    room, is_current = request.count - len(held), campaign.prepared_revision >= campaign.revision
    if not room or (request.fresh and not is_current):
        return held

    def available(limit: int, *shelves: Shelf) -> list[Row[Any]]:
        return campaign_queries.available(connection, campaign, annotator, shelves, limit)

    audits_due = min((campaign.handed + room) // AUDIT_EVERY - campaign.audits_handed, room)
    # The rest of the audit is handed out once the strategy has nothing left to ask.
    audits_due = room if campaign.round_size == 0 else audits_due
    audits = available(audits_due, Shelf.AUDIT) if audits_due > 0 else []
    spares = [Shelf.RESERVE, Shelf.LEFTOVER] if gave_up else [Shelf.RESERVE]
    shelves = [Shelf.FRESH] if request.fresh else [Shelf.RETURNED, Shelf.FRESH, *spares]
    chosen = available(room - len(audits), *shelves) + audits
    campaign_answers.hold(connection, campaign, request.holder, [query.id for query in chosen])

    changes = {
        "handed": campaign.handed + len(chosen),
        "audits_handed": campaign.audits_handed + len(audits),
    }
    is_short = len(chosen) < room and not (request.fresh or campaign.is_drained or campaign.error)
    if is_short or any(query.shelf in spares for query in chosen):
        changes["reserve_wanted"] = max(campaign.reserve_wanted, RESERVE_SIZE, request.count)
    if is_short and is_current:
        changes["revision"] = campaign.revision + 1
    campaigns.change(connection, campaign.id, **changes)
    return held + chosen


def described(service: Service, campaign: Row[Any], handed: list[Row[Any]]) -> list[CampaignQuery]:
    """Stored queries as replies, with their rows' cells."""
    contents = contents_of(service, campaign.dataset_id, (one.record["row"] for one in handed))
    return [
        CampaignQuery(
            **query.record,
            id=query.id,
            audit=query.shelf == Shelf.AUDIT,
            content=contents.get(query.record["row"], {}),
        )
        for query in handed
    ]


def contents_of(
    service: Service, dataset_id: str, numbers: Iterable[int | None]
) -> dict[int, dict[str, Any]]:
    """The cells of rows, by their numbers. None, which a word's query has, is passed over."""
    if not (asked := [row for row in numbers if row is not None]):
        return {}
    table = rows.contents(service, dataset_id, asked, _LONGEST_CELL)
    if not table.columns:
        dataset = service.cache.dataset(dataset_id)
        return {row: dict(islice(_features(dataset, row), rows.MOST_COLUMNS)) for row in asked}
    hidden = hidden_columns(service, dataset_id)
    named = (zip(table.columns, line, strict=True) for line in table.cells)
    cells = ({name: cell for name, cell in line if name not in hidden} for line in named)
    return dict(zip(asked, cells, strict=True))


def hidden_columns(service: Service, dataset_id: str) -> set[str]:
    """Suggestions, as an annotator who saw them would copy their errors, into the audit too."""
    schema = service.cache.dataset(dataset_id).schema
    columns = schema.columns if schema else ()
    return {column.name for column in columns if column.type == ColumnType.SUGGESTION}


def _features(dataset: Dataset, row: int) -> Iterator[tuple[str, str]]:
    """For data that came with no table. A sparse row's zeros are left out."""
    for block in dataset.blocks:
        (values,) = dense(block.matrix[[row]])
        shown = np.flatnonzero(values) if is_sparse(block.matrix) else np.arange(len(values))
        for at in shown.tolist():
            yield str(block.names[at] if len(block.names) else at), f"{values[at]:.6g}"
