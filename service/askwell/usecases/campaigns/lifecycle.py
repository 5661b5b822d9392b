"""Starting, showing, widening and deleting campaigns."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Connection, Row
from sqlalchemy.exc import IntegrityError

from askwell.campaigns.labelling import Labelling
from askwell.campaigns.labels import LabelUse, relabelled, spelled_as
from askwell.campaigns.setup import accept
from askwell.campaigns.spec import MOST_CLASSES, CampaignSpec
from askwell.core.dataset import Dataset
from askwell.core.queries import Kind
from askwell.errors import Conflict, InvalidInput
from askwell.numerics.arrays import Indices
from askwell.spec import ClassName
from askwell.store import campaign_queries, campaigns
from askwell.store.campaign_tables import Shelf
from askwell.store.database import new_id
from askwell.store.tasks import INTERACTIVE_QUEUE, Job, JobKind
from askwell.trials.encoder_choice import named_models
from askwell.usecases import datasets, encodings, monitoring
from askwell.usecases.replies import Page, PageQuery, Reply, found, page_fields
from askwell.usecases.service import Service
from askwell.validation import Strict, parse

RESERVE_SIZE = 32


class Audited(Reply):
    """The current model's score on the answered audit rows, with a 95% interval."""

    rows: int
    mean: float
    low: float
    high: float


class Campaign(Reply):
    id: str
    name: str
    dataset: str
    status: Literal["active", "finished", "failed"]
    """`finished` when the strategy has nothing more to ask."""
    error: str | None
    spec: dict[str, Any]
    """With every default filled in."""
    classes: list[str]
    answered: int
    """Answers told so far, skips included."""
    skipped: int
    """Queries that every annotator skipped."""
    labelled: int
    """Rows that the model learns from, the file's included."""
    unlabelled: int
    """Rows that have not been answered, audit rows included."""
    words: int
    """Answered queries about words."""
    audited: int
    class_counts: dict[str, int]
    """Of the `labelled` rows."""
    accuracy: Audited | None
    rmse: Audited | None
    """In place of `accuracy`, where the answers are numbers."""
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
    pass


class NewClasses(Strict):
    classes: tuple[ClassName, ...] = Field(min_length=1, max_length=MOST_CLASSES)


class ExportQuery(Strict):
    table: Literal["labels", "predictions"] = "labels"
    format: Literal["csv", "xlsx", "parquet", "json"] = "csv"


def create(service: Service, spec: CampaignSpec) -> Campaign:
    dataset = datasets.resolve(service, spec.dataset, "dataset")
    named = named_models(spec.as_experiment())
    data = service.cache.dataset_or_placeholder(dataset.id)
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
        Shelf.AUDIT: _about(accepted.audit_rows),
        Shelf.LEFTOVER: _about(accepted.stand_in_rows, stand_in=True),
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
            )
            for shelf, records in shelves.items():
                campaign_queries.shelve(connection, campaign_id, shelf, records)
            owner: encodings.Owner = {"campaign_id": campaign_id}
            experiment = spec.as_experiment()
            encodings.request(service, connection, owner, experiment, [(dataset.id, data)], named)
    except IntegrityError:
        raise Conflict("the data set was deleted while the campaign was being started") from None
    return announced(service, campaign_id)


def _about(rows: Indices, **marks: bool) -> list[dict[str, Any]]:
    return [{"kind": Kind.ROW, "row": row, "score": None, **marks} for row in rows.tolist()]


def get(service: Service, campaign_id: str) -> Campaign:
    with service.database.read() as connection:
        row = found(campaigns.get(connection, campaign_id), "campaign", campaign_id)
        encoding = encodings.progress(connection, [row.id])[row.id]
        reply = _reply(row, campaign_queries.tally(connection, [campaign_id]), encoding)
        queue = next((one.queue for one in encoding if one.is_awaited), INTERACTIVE_QUEUE)
        reply.stalled = monitoring.stalled(connection, queue) if reply.preparing else None
        return reply


def page(service: Service, query: PageQuery) -> CampaignPage:
    with service.database.read() as connection:
        rows = campaigns.page(connection, query.limit + 1, query.cursor)
        tally = campaign_queries.tally(connection, [row.id for row in rows])
        encoding = encodings.progress(connection, [row.id for row in rows])
    return CampaignPage(
        **page_fields(rows, query, lambda row: _reply(row, tally, encoding[row.id]))
    )


def add_classes(service: Service, campaign_id: str, new: NewClasses) -> Campaign:
    """A class that is there already is left as it is."""
    with service.database.write() as connection:
        known = locked(connection, campaign_id).classes
        classes = list(dict.fromkeys([*known, *(spelled_as(one, known) for one in new.classes)]))
        if not known:
            raise InvalidInput.at("classes", "this campaign's answers are numbers")
        if len(classes) > MOST_CLASSES:
            raise InvalidInput.at("classes", f"a campaign has at most {MOST_CLASSES}")
        if classes != known:
            # What the stopping rules said is void, as the model has yet to meet the new classes.
            changes = {"classes": classes, "report": {}}
            campaigns.change(connection, campaign_id, "epoch", "revision", **changes)
            encodings.request_classes(connection, campaign_id, classes[len(known) :])
    return announced(service, campaign_id)


def delete(service: Service, campaign_id: str) -> None:
    with service.database.deleting() as connection:
        locked(connection, campaign_id)
        campaigns.remove(connection, campaign_id)


def locked(connection: Connection, campaign_id: str) -> Row[Any]:
    return found(campaigns.lock(connection, campaign_id), "campaign", campaign_id)


def spec_of(row: Row[Any]) -> CampaignSpec:
    # The classes were checked when they were given, or came from a file that may spell them anyhow.
    return parse(CampaignSpec, row.spec).model_copy(update={"classes": tuple(row.classes)})


def data_of(service: Service, row: Row[Any]) -> Dataset:
    dataset = service.cache.dataset(row.dataset_id)
    return relabelled(dataset, row.classes, LabelUse(row.from_file["use"]))


def labelling_of(service: Service, row: Row[Any], spec: CampaignSpec) -> Labelling:
    """The campaign's run, before any answer. Raises `Conflict` until its rows are encoded."""
    experiment, dataset = spec.as_experiment(), data_of(service, row)
    (arm,) = experiment.strategies
    return Labelling(
        spec, encodings.encoded(service, row.id, experiment, arm, row.dataset_id, dataset)
    )


def announced(service: Service, campaign_id: str) -> Campaign:
    """Enqueue what there is to prepare, and describe the campaign."""
    encodings.send_tasks(service, campaign_id)
    wake(service, campaign_id)
    return get(service, campaign_id)


def wake(service: Service, campaign_id: str) -> None:
    with service.database.read() as connection:
        is_waiting = campaign_id in campaigns.waiting(connection)
    if is_waiting:
        service.enqueue(Job(JobKind.PREPARE_QUERIES, campaign_id))


def _reply(
    row: Row[Any], tally: Sequence[Row[Any]], encoding: list[encodings.EncoderProgress]
) -> Campaign:
    own = [group for group in tally if group.campaign_id == row.id]
    rows = [group for group in own if group.kind == Kind.ROW]
    learned = [group for group in rows if group.label and not group.is_audit]
    balance = Counter(row.from_file["classes"])
    for group in learned:
        balance[from_json(group.label)] += group.queries
    is_preparing = row.prepared_revision < row.revision
    is_finished = row.round_size == 0 and not is_preparing
    return Campaign(
        id=row.id,
        name=row.name,
        dataset=row.dataset_id,
        status="failed" if row.error else "finished" if is_finished else "active",
        error=row.error,
        spec=row.spec | {"classes": row.classes},
        classes=row.classes,
        answered=sum(group.votes for group in own),
        skipped=sum(group.queries for group in own if not group.label),
        labelled=row.from_file["labelled"] + sum(group.queries for group in learned),
        unlabelled=row.from_file["unlabelled"] - sum(group.queries for group in rows),
        words=sum(group.queries for group in own if group.label and group.kind != Kind.ROW),
        audited=sum(group.queries for group in rows if group.label and group.is_audit),
        class_counts={name: balance[name] for name in row.classes},
        accuracy=row.report.get("accuracy"),
        rmse=row.report.get("rmse"),
        would_stop=row.report.get("would_stop", {}),
        relied_on=row.report.get("relied_on"),
        preparing=is_preparing,
        encoding=encoding,
        created_at=row.created_at,
    )
