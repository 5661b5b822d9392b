"""Campaigns' fitted models and their files. Lock a campaign before its models."""

import hashlib
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from askwell.store import encodings
from askwell.store.campaign_tables import campaign_answers
from askwell.store.database import upsert
from askwell.store.model_tables import campaign_files, campaign_models

_MODEL = campaign_models.c
_IS_DUE = _MODEL.requested > _MODEL.served
_PART_BYTES = 8 * 1024**2


def stamp(connection: Connection, campaign: Row[Any]) -> str:
    """A short text that changes whenever an answer, a class or the rows do."""
    answered_at = campaign_answers.c.answered_at
    totals = select(func.count(answered_at), func.max(answered_at))
    answers = connection.execute(totals.where(campaign_answers.c.campaign_id == campaign.id)).one()
    state = *answers, campaign.epoch, campaign.dataset_id, campaign.classes
    return hashlib.sha256(repr(state).encode()).hexdigest()[:32]


def get(connection: Connection, campaign_id: str, include_audit: bool) -> Row[Any] | None:
    own = select(campaign_models).filter_by(campaign_id=campaign_id, include_audit=include_audit)
    return connection.execute(own).first()


def request(connection: Connection, campaign_id: str, include_audit: bool) -> int:
    """Ask for a fit. It is done once `served` reaches the number that this returns."""
    key = {"campaign_id": campaign_id, "include_audit": include_audit}
    statement = upsert(connection, campaign_models).values(requested=1, **key)
    again = {"requested": _MODEL.requested + 1}
    statement = statement.on_conflict_do_update(index_elements=list(key), set_=again)
    number: int = connection.execute(statement.returning(_MODEL.requested)).scalar_one()
    return number


def due(connection: Connection, campaign_id: str) -> list[Row[Any]]:
    own = select(campaign_models).filter_by(campaign_id=campaign_id)
    return list(connection.execute(own.where(_IS_DUE).order_by(_MODEL.include_audit)))


def waiting(connection: Connection) -> list[str]:
    is_ready = ~encodings.is_waiting(_MODEL.campaign_id)
    return list(connection.scalars(select(_MODEL.campaign_id).where(_IS_DUE, is_ready).distinct()))


def conclude(connection: Connection, model: Row[Any], **values: Any) -> None:
    """Record the end of the fit that began when `model` was read."""
    key = {"campaign_id": model.campaign_id, "include_audit": model.include_audit}
    own = update(campaign_models).filter_by(**key)
    connection.execute(own.values(served=model.requested, **values))


def give_up(connection: Connection, campaign_id: str, error: str) -> None:
    for model in due(connection, campaign_id):
        conclude(connection, model, error=error)


def put_file(connection: Connection, campaign_id: str, name: str, content: bytes | None) -> None:
    """Replace a file, or with None remove it."""
    connection.execute(delete(campaign_files).filter_by(campaign_id=campaign_id, name=name))
    for part, start in enumerate(range(0, len(content or b""), _PART_BYTES)):
        key = {"campaign_id": campaign_id, "name": name, "part": part}
        piece = (content or b"")[start : start + _PART_BYTES]
        connection.execute(insert(campaign_files), key | {"content": piece})


def file(connection: Connection, campaign_id: str, name: str) -> bytes | None:
    """In one statement, so that its parts are those of one version."""
    parts = select(campaign_files.c.content).filter_by(campaign_id=campaign_id, name=name)
    return b"".join(connection.scalars(parts.order_by(campaign_files.c.part))) or None
