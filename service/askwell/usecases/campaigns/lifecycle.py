"""Starting, showing and deleting campaigns."""

from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row
from sqlalchemy.exc import IntegrityError

from askwell.campaigns.advice import NOT_ENCODED, REFITTING
from askwell.campaigns.labelling import Labelling
from askwell.campaigns.labels import LabelUse, relabelled
from askwell.campaigns.setup import accept
from askwell.campaigns.spec import CampaignSpec, seeks_high_target
from askwell.core.dataset import Dataset
from askwell.errors import Conflict
from askwell.numerics.arrays import Indices
from askwell.store import campaign_audit, campaign_queries, campaign_tally, campaigns
from askwell.store.campaign_tables import Shelf
from askwell.store.database import new_id
from askwell.store.encodings import retry_failed
from askwell.store.tasks import INTERACTIVE_QUEUE, Job, JobKind
from askwell.trials.encoder_choice import named_models
from askwell.trials.records import question_about
from askwell.usecases import datasets, encodings, monitoring
from askwell.usecases.campaigns.assessments import Assessed
from askwell.usecases.campaigns.duplicates import with_works
from askwell.usecases.idempotency import hash_of, made_before
from askwell.usecases.replies import Page, PageQuery, found, page_fields
from askwell.usecases.service import Service
from askwell.validation import parse

RESERVE_SIZE = 32


class Campaign(Assessed):
    """A labelling campaign and its progress."""

    id: str
    name: str
    dataset: str
    status: Literal["active", "finished", "failed"]
    """`finished` once every query, the audit's too, has all its answers."""
    error: str | None
    spec: dict[str, Any]
    """With every default filled in."""
    classes: list[str]
    seeks_high_target: bool
    """Whether its aim is the rows with the highest values, which `/best` lists."""
    answered: int
    """Answers told so far, skips included."""
    skipped: int
    """Queries that every annotator skipped."""
    labelled: int
    """Rows with a label outside the audit, the file's included."""
    unlabelled: int
    """Rows that have not been answered, audit rows included."""
    words: int
    """Answered queries about words."""
    audited: int
    class_counts: dict[str, int]
    """Of the `labelled` rows."""
    would_stop: dict[str, int | None]
    """For each watched rule, the answers after which it said to stop."""
    relied_on: str | None
    """What the model's predictions rest on, in words. Only `auto` says."""
    preparing: bool
    """Whether a worker has yet to take in the latest answers."""
    stalled: str | None = None
    """Why it stays `preparing`, while no live worker serves its queue."""
    encoding: list[encodings.EncoderProgress]
    """Until its rows are encoded, queries are drawn at random."""
    created_at: datetime


class CampaignPage(Page[Campaign]):
    """A page of campaigns, newest first."""


def create(service: Service, spec: CampaignSpec, idempotency_key: str | None = None) -> Campaign:
    """Start a campaign. The same key and specification again give the first one."""
    request_hash = hash_of(spec)
    if earlier := _started_before(service, idempotency_key, request_hash):
        return earlier
    dataset = datasets.resolve(service, spec.dataset, "dataset")
    named = named_models(spec.as_experiment())
    data = service.cache.dataset_or_placeholder(dataset.id)
    if spec.find is not None:
        data = with_works(service, dataset.id, data)
    accepted = accept(
        spec,
        data,
        service.settings,
        is_built_in=dataset.built_in,
        is_label_guessed=not (dataset.hints or {}).get("label"),
    )
    spec, campaign_id = accepted.spec, new_id()
    data = relabelled(data, spec.classes, accepted.from_file["use"])
    shelves = {
        Shelf.AUDIT: _questions_about(accepted.audit_rows),
        Shelf.LEFTOVER: _questions_about(accepted.stand_in_rows, stand_in=True),
    }
    try:
        with service.database.write() as connection:
            campaigns.add(
                connection,
                id=campaign_id,
                name=spec.name or dataset.name,
                dataset_id=dataset.id,
                spec=spec.model_dump(mode="json", exclude={"classes", "dataset"})
                | {"dataset": dataset.id},
                classes=spec.classes,
                from_file=accepted.from_file,
                repeats=spec.repeats,
                expire_seconds=spec.expire_seconds,
                is_quick=accepted.is_quick,
                reserve_wanted=RESERVE_SIZE,
                is_drained=False,
                tally={},
                idempotency_key=idempotency_key,
                request_hash=request_hash,
            )
            for shelf, records in shelves.items():
                campaign_queries.shelve(connection, campaign_id, shelf, records)
            owner: encodings.Owner = {"campaign_id": campaign_id}
            experiment = spec.as_experiment()
            encodings.request(service, connection, owner, experiment, [(dataset.id, data)], named)
    except IntegrityError:
        if earlier := _started_before(service, idempotency_key, request_hash):
            return earlier
        raise Conflict("the data set was deleted while the campaign was being started") from None
    return announced(service, campaign_id)


def _started_before(service: Service, key: str | None, request_hash: str) -> Campaign | None:
    earlier = made_before(service, campaigns.with_idempotency_key, key, request_hash)
    return get(service, earlier) if earlier else None


def _questions_about(rows: Indices, **marks: bool) -> list[dict[str, Any]]:
    return [question_about(row, **marks) for row in rows.tolist()]


def get(service: Service, campaign_id: str) -> Campaign:
    """A campaign and its progress. Raises `NotFound`."""
    with service.database.read() as connection:
        row = whole_row(connection, campaign_id)
        encoding = encodings.progress(connection, [row.id])[row.id]
        reply = _reply(connection, row, encoding)
        queue = next((one.queue for one in encoding if one.is_awaited), INTERACTIVE_QUEUE)
        reply.stalled = monitoring.stalled(connection, queue) if reply.preparing else None
        return reply


def page(service: Service, query: PageQuery) -> CampaignPage:
    with service.database.read() as connection:
        rows = campaigns.page(connection, query.limit + 1, query.cursor)
        encoding = encodings.progress(connection, [row.id for row in rows])
        fields = page_fields(rows, query, lambda row: _reply(connection, row, encoding[row.id]))
    return CampaignPage(**fields)


def delete(service: Service, campaign_id: str) -> None:
    """Delete a campaign and its answers. Its data set stays."""
    with service.database.deleting() as connection:
        locked(connection, campaign_id)
        campaigns.remove(connection, campaign_id)


def whole_row(connection: Connection, campaign_id: str) -> Row[Any]:
    """A campaign's row. Raises `NotFound`."""
    return found(campaigns.get(connection, campaign_id), "campaign", campaign_id)


def brief_row(connection: Connection, campaign_id: str) -> Row[Any]:
    """A campaign's row without its `spec`, which may be large. Raises `NotFound`."""
    return found(campaigns.peek(connection, campaign_id), "campaign", campaign_id)


def locked(connection: Connection, campaign_id: str) -> Row[Any]:
    """A campaign's row, locked until the transaction ends. Raises `NotFound`."""
    return found(campaigns.lock(connection, campaign_id), "campaign", campaign_id)


def voided_report(row: Row[Any]) -> dict[str, Any]:
    """The report once classes or rows change: no scores, but the count of target checks."""
    checks = {"count": row.report.get("checks", {}).get("count", 0)}
    return {"checks": checks, "advice": REFITTING.as_dict()}


def spec_of(row: Row[Any]) -> CampaignSpec:
    """The specification of a stored campaign, with its current classes."""
    # The classes were checked when they were given, or came from a file that may spell them anyhow.
    return parse(CampaignSpec, row.spec).model_copy(update={"classes": tuple(row.classes)})


def data_of(service: Service, row: Row[Any]) -> Dataset:
    """A stored campaign's data set, with its labels mapped to the campaign's classes."""
    dataset = grouped_as_audited(row, service.cache.dataset(row.dataset_id))
    if row.spec.get("find") is not None:
        dataset = with_works(service, row.dataset_id, dataset)
    return relabelled(
        dataset, row.classes, LabelUse(row.from_file["use"]), row.from_file.get("renamed")
    )


def grouped_as_audited(row: Row[Any], dataset: Dataset) -> Dataset:
    """An audit of 0.1.0 may touch every group, so holding those out would leave no labels."""
    return dataset if row.from_file.get("audits_groups") else replace(dataset, groups=None)


def labelling_of(
    service: Service, row: Row[Any], spec: CampaignSpec, holds_out_audit: bool = True
) -> Labelling:
    """The campaign's run, before any answer. Raises `Conflict` until its rows are encoded."""
    experiment, dataset = spec.as_experiment(), data_of(service, row)
    (arm,) = experiment.strategies
    with service.database.read() as connection:
        audit_rows = campaign_audit.rows(connection, row.id) if holds_out_audit else []
    return Labelling(
        spec,
        encodings.encoded(service, row.id, experiment, arm, row.dataset_id, dataset),
        audit_rows,
    )


def announced(service: Service, campaign_id: str) -> Campaign:
    """Send the tasks that a change has made necessary, and describe the campaign."""
    encodings.send_tasks(service, campaign_id)
    wake(service, campaign_id)
    return get(service, campaign_id)


def retry_encoding(service: Service, campaign_id: str) -> Row[Any]:
    """Try again for any encoder that could not be had. Returns the campaign's brief row."""
    with service.database.write() as connection:
        locked(connection, campaign_id)
        if retry_failed(connection, campaign_id):
            campaigns.change(connection, campaign_id, "revision", error=None)
        campaign = brief_row(connection, campaign_id)
    encodings.send_tasks(service, campaign_id)
    return campaign


def wake(service: Service, campaign_id: str) -> None:
    """Enqueue `prepare_queries` if the campaign's prepared queries are out of date."""
    with service.database.read() as connection:
        is_waiting = campaign_id in campaigns.waiting(connection)
    if is_waiting:
        service.enqueue(Job(JobKind.PREPARE_QUERIES, campaign_id))


def _reply(
    connection: Connection, row: Row[Any], encoding: list[encodings.EncoderProgress]
) -> Campaign:
    tally, in_file = campaign_tally.of(connection, row), row.from_file["classes"]
    is_preparing = row.prepared_revision < row.revision
    is_finished = not (
        row.round_size or is_preparing or campaign_queries.count_open(connection, row)
    )
    assessed = {key: row.report[key] for key in Assessed.model_fields if key in row.report}
    if any(one.is_awaited for one in encoding):
        assessed.setdefault("advice", NOT_ENCODED.as_dict())
    return Campaign(
        **assessed,
        id=row.id,
        name=row.name,
        dataset=row.dataset_id,
        status="failed" if row.error else "finished" if is_finished else "active",
        error=row.error,
        spec=row.spec | {"classes": row.classes},
        classes=row.classes,
        seeks_high_target=seeks_high_target(row.spec["strategy"]),
        answered=tally["answered"],
        skipped=tally["skipped"],
        labelled=row.from_file["labelled"] + tally["labelled"],
        unlabelled=row.from_file["unlabelled"] - tally["rows"],
        words=tally["words"],
        audited=tally["audited"],
        class_counts={
            name: in_file.get(name, 0) + tally[campaign_tally.class_key(name)]
            for name in row.classes
        },
        would_stop=row.report.get("would_stop", {}),
        relied_on=row.report.get("relied_on"),
        preparing=is_preparing,
        encoding=encoding,
        created_at=row.created_at,
    )
