"""Slow scoring steps whose blocks are on offer to idle workers."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from askwell.numerics.arrays import Floats
from askwell.store.database import upsert
from askwell.store.tables import block_scores, scoring_steps, trials
from askwell.store.trials import pack, unpack


class StepKey(NamedTuple):
    """Identifies a scoring step: the `call`th of a trial's `round`."""

    trial_id: str
    round: int
    call: int


class BlockScores(NamedTuple):
    """One block's scores, and the worker that computed them."""

    worker: str
    scores: Floats


def offer(connection: Connection, key: StepKey, block_count: int, next_block: int) -> None:
    """Replace the trial's last offer. One that an earlier task made for this step stands."""
    if connection.scalar(select(scoring_steps.c.trial_id).filter_by(**key._asdict())):
        return
    _skip_flush(connection)
    withdraw(connection, key.trial_id, before_round=key.round)
    last = connection.scalar(select(func.max(block_scores.c.block)).filter_by(**key._asdict()))
    next_block = next_block if last is None else max(next_block, last + 1)
    values = {**key._asdict(), "block_count": block_count, "next_block": next_block}
    connection.execute(insert(scoring_steps), values)


def _skip_flush(connection: Connection) -> None:
    """Offers and scores lost in a crash are only made again, so they need not wait for the disk."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL synchronous_commit = off")


def withdraw(connection: Connection, trial_id: str, before_round: int = 2**31 - 1) -> None:
    """End a trial's offer of blocks, and delete its stored scores from before `before_round`."""
    connection.execute(delete(scoring_steps).filter_by(trial_id=trial_id))
    old = delete(block_scores).filter_by(trial_id=trial_id)
    connection.execute(old.where(block_scores.c.round < before_round))


def withdraw_all(connection: Connection, experiment_id: str) -> None:
    """Steps go first: a helper holds its step's lock while it stores scores."""
    own = select(trials.c.id).filter_by(experiment_id=experiment_id)
    for table in (scoring_steps, block_scores):
        connection.execute(delete(table).where(table.c.trial_id.in_(own)))


def trial_with_offer(connection: Connection, trial_id: str) -> Row[Any] | None:
    """A trial, with the `round` and `call` on offer, and whether that has `untaken_blocks`."""
    step = scoring_steps.c
    untaken = (step.next_block < step.block_count).label("untaken_blocks")
    joined = select(trials, step.round, step.call, untaken).outerjoin(scoring_steps)
    return connection.execute(joined.where(trials.c.id == trial_id)).first()


def exchange(
    connection: Connection, key: StepKey, worker: str, scored: Mapping[int, Floats], wanted: int
) -> range:
    """Store scored blocks and take the next ones. Nothing is stored once the offer has gone."""
    _skip_flush(connection)
    step = update(scoring_steps).filter_by(**key._asdict())
    step = step.values(next_block=scoring_steps.c.next_block + wanted)
    taken = connection.execute(
        step.returning(*scoring_steps.c["next_block", "block_count"])
    ).first()
    if taken is None:
        return range(0)
    if scored:
        connection.execute(
            upsert(connection, block_scores).on_conflict_do_nothing(),
            [
                {**key._asdict(), "block": block, "worker": worker, "scores": pack(scores)}
                for block, scores in scored.items()
            ],
        )
    return range(taken.next_block - wanted, min(taken.next_block, taken.block_count))


def stored(connection: Connection, key: StepKey, blocks: Collection[int]) -> dict[int, BlockScores]:
    """Those of `blocks` that have been scored."""
    in_range = block_scores.c.block.between(min(blocks), max(blocks))
    rows = connection.execute(select(block_scores).filter_by(**key._asdict()).where(in_range))
    return {row.block: BlockScores(row.worker, unpack(row.scores)) for row in rows}
