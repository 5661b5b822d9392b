"""Asking workers for a campaign's model, and waiting for it. No request fits anything."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Literal, TypeVar

from sqlalchemy import Connection, Row

from askwell.errors import Conflict, Unavailable
from askwell.store import campaign_models
from askwell.store.tasks import Job, JobKind
from askwell.usecases import monitoring
from askwell.usecases.campaigns.assessments import Audited
from askwell.usecases.campaigns.lifecycle import brief_row, locked
from askwell.usecases.replies import Reply, found
from askwell.usecases.service import Service
from askwell.validation import Strict

T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 570.0
"""Just short of the client's own limit."""
_BRIEF_WAIT_SECONDS = 5.0
"""For a request that finds no place in the waiting room."""
_WORKER_START_SECONDS = 30.0


class WhichModel(Strict):
    """Chooses between the measured model and the final fit."""

    include_audit: bool = False
    """The final fit, which learns from the audit rows too. Its accuracy cannot be measured."""


class ModelQuery(WhichModel):
    """Which model to use, and whether it must be up to date."""

    refit: bool = True
    """If false, the last fitted model will do, although answers have come since."""


class ExportQuery(ModelQuery):
    """Which table to export, in which format."""

    table: Literal["labels", "predictions", "found", "unread"] = "labels"
    """With `find`, there are the rows `found`, and those `unread`, the likeliest first."""
    format: Literal["csv", "xlsx", "parquet", "json", "ris"] = "csv"
    """`ris` is for `found` and `unread`, where the records came as RIS."""


class ModelStatus(Reply):
    """The state of a campaign's exported model."""

    status: Literal["unfitted", "fitting", "ready", "outdated", "failed"]
    """`outdated` once answers have come since the fit."""
    include_audit: bool
    error: str | None = None
    """Why the fit failed, or gave no model."""
    stalled: str | None = None
    learner: str | None = None
    labels: int | None = None
    """How many it learned from."""
    columns: Sequence[str] = ()
    """Those that rows must have; the first 200."""
    bytes: int | None = None
    """The size of its file."""
    accuracy: Audited | None = None
    rmse: Audited | None = None
    half_width: float | None = None
    """A real target's 95% interval reaches this far to each side."""


def status(service: Service, campaign_id: str, which: WhichModel) -> ModelStatus:
    """Describe the last fit, without starting one."""
    with service.database.read() as connection:
        model, is_current = _latest(connection, campaign_id, which)
        if model is None:
            return ModelStatus(status="unfitted", include_audit=which.include_audit)
        reply = ModelStatus(
            status="ready", include_audit=which.include_audit, **model.summary or {}
        )
        if model.requested > model.served:
            reply.status, reply.stalled, reply.error = (
                "fitting",
                monitoring.stalled(connection),
                None,
            )
        elif model.error or (is_current and reply.error):
            reply.status, reply.error = "failed", model.error or reply.error
        elif not is_current:
            reply.status, reply.error = "outdated", None
        return reply


def start_fit(service: Service, campaign_id: str, which: WhichModel) -> ModelStatus:
    """Have a worker fit the model, unless it is up to date."""
    with service.database.read() as connection:
        _, is_current = _latest(connection, campaign_id, which)
    if not is_current:
        _request(service, campaign_id, which)
    return status(service, campaign_id, which)


def fitted(service: Service, campaign_id: str, query: ModelQuery) -> Row[Any]:
    """The row of a fit that has every answer given before now. Waits for a worker if need be."""
    with service.database.read() as connection:
        model, is_current = _latest(connection, campaign_id, query)
    has_file = model and model.digest and not model.summary.get("error")
    if model and (is_current or (has_file and not query.refit)):
        return model
    number = _request(service, campaign_id, query)

    def once_served(connection: Connection) -> Row[Any] | None:
        latest = campaign_models.get(connection, campaign_id, query.include_audit)
        return latest if found(latest, "campaign", campaign_id).served >= number else None

    model = await_worker(service, once_served, "the model is still being fitted")
    if model.error:
        raise Conflict(f"the model could not be fitted: {model.error}")
    return model


def download(service: Service, campaign_id: str, query: ModelQuery) -> bytes:
    """The model file, once a worker has fitted it."""
    return file_of(service, fitted(service, campaign_id, query))


def file_of(service: Service, model: Row[Any]) -> bytes:
    """The stored model file of a fit's row. Raises `Conflict` if there is none."""
    with service.database.read() as connection:
        content = campaign_models.file(connection, model.campaign_id, file_name(model, "model"))
    if content is None:
        raise Conflict(model.summary.get("error") or "the model has just changed; try again")
    return content


def file_name(model: Row[Any], kind: Literal["model", "predictions"]) -> str:
    """The name under which one of a fit's files is stored."""
    return f"{kind} with audit" if model.include_audit else kind


def await_worker(service: Service, read: Callable[[Connection], T | None], meanwhile: str) -> T:
    """Poll until `read` gives something. Raises `Unavailable` if that takes too long."""
    started, has_place = time.monotonic(), False
    with ExitStack() as cleanup:
        while True:
            waited = time.monotonic() - started
            with service.database.read() as connection:
                if (result := read(connection)) is not None:
                    return result
                if waited > _WORKER_START_SECONDS and (cause := monitoring.stalled(connection)):
                    raise Unavailable(cause)
            has_place = has_place or cleanup.enter_context(service.waiting_room.place())
            if waited > (_LONGEST_WAIT_SECONDS if has_place else _BRIEF_WAIT_SECONDS):
                raise Unavailable(f"{meanwhile}; try again shortly")
            service.waiting_room.pause(0.003 + min(waited / 20, 0.25))


def _latest(
    connection: Connection, campaign_id: str, which: WhichModel
) -> tuple[Row[Any] | None, bool]:
    """The last fit, and whether it succeeded and no answer has changed since."""
    campaign = brief_row(connection, campaign_id)
    model = campaign_models.get(connection, campaign_id, which.include_audit)
    if model is None or model.error:
        return model, False
    return model, model.stamp == campaign_models.stamp(connection, campaign)


def is_fitted(connection: Connection, campaign_id: str) -> bool:
    """Whether the model has been fitted to the answers as they now stand."""
    return _latest(connection, campaign_id, WhichModel())[1]


def _request(service: Service, campaign_id: str, which: WhichModel) -> int:
    with service.database.write() as connection:
        locked(connection, campaign_id)
        number = campaign_models.request(connection, campaign_id, which.include_audit)
    service.enqueue(Job(JobKind.FIT_MODEL, campaign_id))
    return number
