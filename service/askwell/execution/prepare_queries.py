"""The task that learns from a campaign's answers and prepares its next queries."""

import time
from typing import Any

import structlog
from sqlalchemy import Row

from askwell.errors import Unavailable
from askwell.execution import assess_campaign
from askwell.execution.kept_campaigns import KeptCampaigns
from askwell.execution.resuming import make_room
from askwell.execution.task import Interrupted, Task, describe_failure
from askwell.store import campaign_batches, campaign_queries, campaigns
from askwell.store.campaign_tables import Shelf
from askwell.trials.records import Record
from askwell.usecases.campaigns import batches
from askwell.usecases.campaigns.lifecycle import RESERVE_SIZE, labelling_of, spec_of
from askwell.usecases.encodings import EncodingPending
from askwell.usecases.replies import found
from askwell.usecases.service import Service

log = structlog.get_logger()

LINGER_SECONDS = 2.0
"""How long to wait for the next answer, which saves a quick annotator waking a worker for each."""
_POLL_SECONDS = 0.002
_SLOW_SECONDS = 0.1
_STAND_INS = 1000
_RESERVE_ROUNDS = 10
"""Spare queries are chosen again this often, even if none was used."""


class Replica:
    """A campaign's run in this process, which catches up with the stored answers."""

    def __init__(self, service: Service, campaign_id: str) -> None:
        with service.database.read() as connection:
            row = found(campaigns.get(connection, campaign_id), "campaign", campaign_id)
        self.classes, self.dataset_id = row.classes, row.dataset_id
        self.labelling = labelling_of(service, row, spec_of(row))
        self.position = (row.epoch, 0)
        """The epoch and the rounds that it has been told."""
        self.fresh: list[Record] | None = None
        self.away: frozenset[int] = frozenset()
        """The rows that were out in batches when `fresh` was chosen."""


def prepare_queries(task: Task) -> None:
    """Bring the prepared queries of the campaign `task.subject` up to date with its answers."""
    last_needed = None
    while True:
        with task.service.database.read() as connection:
            campaign = campaigns.peek(connection, task.subject)
        if campaign and campaign.prepared_revision < campaign.revision:
            try:
                _prepare(task, campaign)
            except EncodingPending:
                return  # `encode_rows` enqueues this job again.
            last_needed = time.monotonic()
            task.yield_if_due()
        elif campaign is None or last_needed is None:
            return
        elif (waited := time.monotonic() - last_needed) < LINGER_SECONDS:
            time.sleep(_POLL_SECONDS + waited / 50)
            if task.others_are_waiting() or task.must_stop():
                return
        else:
            return


def _prepare(task: Task, campaign: Row[Any]) -> None:
    # Not the revision that is read next, which may be that of a batch too new to be `waiting`.
    changes: dict[str, Any] = {"prepared_revision": campaign.revision, "error": None}
    with task.service.database.read() as connection:
        # In this order, so that a batch is chosen with every answer that came before it.
        waiting = campaign_batches.waiting(connection, campaign.id)
        campaign = campaigns.peek(connection, campaign.id) or campaign
    shelves: dict[Shelf, list[Record]] = {}
    # It is out of the cache while it changes, so that a failure leaves no half-told run behind.
    kept = task.worker.cache(KeptCampaigns)
    replica: Replica | None = kept.take(campaign.id)
    try:
        if replica is None or (replica.classes, replica.dataset_id) != (
            campaign.classes,
            campaign.dataset_id,
        ):
            replica = Replica(task.service, campaign.id)
        if not _catch_up(task, replica, campaign):
            return
        _fill_batches(task, replica, campaign, waiting)
        is_slow = not replica.labelling.is_cold and replica.labelling.round_seconds > _SLOW_SECONDS
        if replica.fresh is None and is_slow:
            _publish(task, campaign, {Shelf.LEFTOVER: replica.labelling.stand_ins(_STAND_INS)}, {})
        changes |= _choose(task, replica, campaign, shelves)
    except (Unavailable, EncodingPending, Interrupted):
        raise
    except Exception as error:
        log.exception("preparing queries failed")
        changes["error"] = describe_failure(error)
    else:
        kept.keep(campaign.id, replica, replica.labelling.memory_bytes())
    _publish(task, campaign, shelves, changes)


def _catch_up(task: Task, replica: Replica, campaign: Row[Any]) -> bool:
    """False if the past changed while it was being read."""
    if replica.position[0] != campaign.epoch:
        replica.labelling.restart()
        replica.position, replica.fresh = (campaign.epoch, 0), None
    with task.service.database.read() as connection:
        new = campaign_queries.logged(connection, campaign.id, replica.position[1], campaign.rounds)
        latest = campaigns.peek(connection, campaign.id)
    if latest is None or latest.epoch != campaign.epoch:
        return False
    replica.labelling.check_memory(len(new), task.service.settings.max_trial_bytes)
    make_room(task, replica.labelling.memory_bytes(len(new)))
    replica.labelling.tell(new)
    replica.position = (campaign.epoch, campaign.rounds)
    replica.fresh = None if new else replica.fresh
    return True


def _fill_batches(
    task: Task, replica: Replica, campaign: Row[Any], waiting: list[Row[Any]]
) -> None:
    """Choose the rows of the `waiting` batches, and note all that are now away."""
    for batch in waiting:
        with task.service.database.read() as connection:
            taken = campaign_queries.taken(connection, campaign.id)
        records = replica.labelling.propose_rows(
            batch.wanted, {one["row"] for one in taken} - {None}
        )
        with task.write() as connection:
            if (latest := campaigns.lock(connection, campaign.id)) is None:
                raise Interrupted
            if latest.dataset_id == campaign.dataset_id:  # Appending may have excluded rows.
                batches.fill(connection, latest, batch.id, records)
    with task.service.database.read() as connection:
        away = campaign_batches.held_rows(connection, campaign)
    if away != replica.away:
        replica.away, replica.fresh = away, None


def _choose(
    task: Task, replica: Replica, campaign: Row[Any], shelves: dict[Shelf, list[Record]]
) -> dict[str, Any]:
    """Fill `shelves`, and return what changes in the campaign's row."""
    with task.service.database.read() as connection:
        taken = campaign_queries.taken(connection, campaign.id)
    labelling = replica.labelling
    if replica.fresh is None:
        replica.fresh = labelling.propose(away=replica.away)
    shelves[Shelf.FRESH] = replica.fresh
    is_drained = not replica.fresh
    if campaign.reserve_wanted or is_drained or campaign.rounds % _RESERVE_ROUNDS == 0:
        wanted = max(campaign.reserve_wanted, RESERVE_SIZE)
        wanted += sum(one["row"] not in replica.away for one in taken)
        shelves[Shelf.RESERVE] = [] if is_drained else labelling.propose(wanted, replica.away)
        is_drained = sum(one["row"] not in replica.away for one in shelves[Shelf.RESERVE]) < wanted
    return {
        "round_size": len(replica.fresh),
        "is_drained": is_drained,
        "is_quick": campaign.is_quick if labelling.is_quick is None else labelling.is_quick,
        "report": assess_campaign.report(task, labelling, campaign),
    }


def _publish(
    task: Task, before: Row[Any], shelves: dict[Shelf, list[Record]], changes: dict[str, Any]
) -> None:
    with task.write() as connection:
        campaign = campaigns.lock(connection, before.id)
        if campaign is None:
            raise Interrupted
        if campaign.dataset_id != before.dataset_id:
            return  # Appending may have excluded these rows. It has also asked for new queries.
        for shelf, records in shelves.items():
            campaign_queries.shelve(connection, campaign.id, shelf, records)
        if campaign.classes != before.classes:
            changes.pop("report", None)
        if Shelf.RESERVE in shelves and campaign.reserve_wanted <= before.reserve_wanted:
            changes["reserve_wanted"] = 0
        # A round that has become smaller may be complete already.
        size = changes.setdefault("round_size", campaign.round_size)
        closes = campaign_queries.close_round(connection, campaign.id, campaign.rounds + 1, size)
        campaigns.change(connection, campaign.id, *["rounds", "revision"] * closes, **changes)
