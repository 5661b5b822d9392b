"""Requesting the encodings that an experiment or campaign needs, and using them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from sqlalchemy import Connection, Row

from askwell.core.dataset import Dataset, Encoding, Modality, Texts
from askwell.datasets.description import ColumnType, Description
from askwell.encoders.inputs import TableTexts, chunk_cuts, texts_in
from askwell.encoders.phrases import class_phrases, in_words
from askwell.encoders.text import Views
from askwell.errors import AskwellError, Conflict
from askwell.numerics.arrays import Floats
from askwell.spec import Arm, ExperimentSpec
from askwell.store import datasets, encodings, tasks, workers
from askwell.store.database import new_id
from askwell.store.encoding_tables import RequestStatus
from askwell.store.tasks import Job, JobKind, Message, Priority
from askwell.trials.encoder_choice import fine_tuned_models, model_for, models_used, reads_texts
from askwell.usecases.datasets import resolve
from askwell.usecases.replies import Reply, found
from askwell.usecases.service import Service

Owner: TypeAlias = Mapping[Literal["experiment_id", "campaign_id"], str]

_KEPT_BYTES = 256 * 1024**2
_kept_views: dict[str, Views] = {}
"""By encoding, the least recently used first. An id is a hash, so none is ever out of date."""


class EncodingPending(Conflict):
    """An encoding is needed that is not ready yet."""


class EncoderProgress(Reply):
    """How far a model has got with one data set."""

    dataset: str
    model: str
    status: Literal["fetching", "encoding", "ready", "fell_back", "failed"]
    queue: str
    done: int
    """Rows encoded so far."""
    total: int
    """0 until the model has been fetched."""
    note: str | None
    """Why it fell back or failed."""

    @property
    def is_awaited(self) -> bool:
        return self.status in ("fetching", "encoding")


def request(
    service: Service,
    connection: Connection,
    owner: Owner,
    spec: ExperimentSpec,
    data: Iterable[tuple[str, Dataset]],
    named: Collection[str],
) -> None:
    """Record what a filled-in `spec` needs of each data set, by id. Call `send_tasks` afterwards.

    It may do without any model that the user has not `named`.
    """
    (job_id,) = owner.values()
    for dataset_id, dataset in data:
        phrases = _phrases(dataset, spec.descriptions)
        for model in sorted(models_used(spec, dataset)):
            encodings.add_request(
                connection,
                **{str(key): job_id for key in ("job_id", *owner)},
                dataset_id=dataset_id,
                model=model,
                phrases=sorted({one for of_target in phrases for one in of_target if one}),
                may_fall_back=model not in named,
                queue=service.settings.encoding_queue or spec.queue,
                priority=Priority[spec.priority.upper()],
            )


def request_classes(connection: Connection, campaign_id: str, classes: Collection[str]) -> None:
    """Have the names of a campaign's new classes encoded. Call `send_tasks` afterwards."""
    for one in encodings.requests_of(connection, campaign_id):
        if one.phrases and one.status != RequestStatus.FELL_BACK:
            phrases = sorted({*one.phrases, *map(in_words, classes)})
            renewed = {"phrases": phrases, "status": RequestStatus.PENDING, "note": None}
            encodings.change_request(connection, one, **renewed)


def estimate_notes(service: Service, spec: ExperimentSpec, loaded: Sequence[Dataset]) -> list[str]:
    """Say how many rows each model would have to encode first."""
    rows: Counter[str] = Counter()
    for reference, dataset in zip(spec.datasets, loaded, strict=True):
        for model in sorted(models_used(spec, dataset)):
            dataset_id = resolve(service, reference, "datasets").id
            with service.database.read() as connection:
                if not encodings.latest_complete(connection, dataset_id, model):
                    rows[model] += dataset.rows
    return [
        f"The CPU time leaves out encoding {count:,} rows with {model}, which is done once."
        for model, count in rows.items()
    ]


def cuts_of_new_rows(
    dataset: Dataset, description: Description, folder: Path, first: int
) -> list[int]:
    """Where to cut the rows from `first` on into chunks, for a data set saved in `folder`."""
    if dataset.modality is None:
        return []
    names = [column.name for column in description.columns if column.type is ColumnType.TEXT]
    cuts = chunk_cuts(dataset, dataset.images or TableTexts(folder, names))
    return [first, *(cut for cut in cuts if cut > first)]


def carry_over(connection: Connection, campaign_id: str, dataset_id: str, cuts: list[int]) -> None:
    """Move a campaign's requests to its grown data set, where only the new rows need encoding."""
    for one in encodings.requests_of(connection, campaign_id):
        encoding_id = one.encoding_id and new_id()
        if encoding_id:
            earlier = encodings.get(connection, one.encoding_id)
            encodings.extend(connection, earlier, cuts, id=encoding_id, dataset_id=dataset_id)
        encodings.change_request(connection, one, dataset_id=dataset_id, encoding_id=encoding_id)


def new_tasks(connection: Connection, job_id: str | None = None) -> list[Message]:
    """Top up the `encode_rows` tasks of one job or of all: one to fetch, then one a worker."""
    windows: dict[Job, int] = {}
    for due in encodings.requests_with_work(connection, job_id):
        job = Job(JobKind.ENCODE_ROWS, due.job_id, due.queue, Priority(due.priority))
        is_pending = due.status == RequestStatus.PENDING
        slots = 1 if is_pending else workers.capacity(connection, due.queue).slots
        windows[job] = max(windows.get(job, 1), slots)
    return [
        message
        for job, window in windows.items()
        for message in tasks.fill_window(connection, job, window, window)
    ]


def send_tasks(service: Service, job_id: str) -> None:
    """Send the tasks for any encoding that an experiment or campaign waits for."""
    with service.database.read() as connection:
        if not encodings.job_is_waiting(connection, job_id):
            return
    with service.database.write() as connection:
        messages = new_tasks(connection, job_id)
    service.broker.send(messages)


def progress(connection: Connection, job_ids: Sequence[str]) -> dict[str, list[EncoderProgress]]:
    """For each of some experiments or campaigns."""
    by_job: dict[str, list[EncoderProgress]] = {job_id: [] for job_id in job_ids}
    for one in encodings.requests_of(connection, *job_ids):
        status = "fetching" if one.status == RequestStatus.PENDING else one.status
        if status == RequestStatus.ATTACHED:
            status = "ready" if one.encoded_rows == one.rows else "encoding"
        counts = {"done": one.encoded_rows or 0, "total": one.rows or 0}
        own = {**one._mapping, **counts, "dataset": one.dataset_id, "status": status}
        by_job[one.job_id].append(EncoderProgress.model_validate(own))
    return by_job


def encoded(
    service: Service, job_id: str, spec: ExperimentSpec, arm: Arm, dataset_id: str, dataset: Dataset
) -> Dataset:
    """The data set as one arm sees it: with its encoding, and with texts if it reads them."""
    model, tuned = model_for(arm.encoder or spec.encoder, dataset), fine_tuned_models(spec, arm)
    if reads_texts(spec, arm) and not tuned and dataset.modality is Modality.TEXT:
        dataset = replace(dataset, texts=Texts(texts_of(service, dataset_id)))
    if not (model or tuned):
        return dataset
    with service.database.read() as connection:
        requests = encodings.requests_of(connection, job_id)
    own = {one.model: one for one in requests if one.dataset_id == dataset_id}
    if tuned:
        pinned = [_settled(own[name]).pinned for name in tuned]
        revisions = {one["source"]: one["revision"] for one in pinned}
        dataset = replace(dataset, texts=Texts(texts_of(service, dataset_id), revisions))
    if not model or _settled(own[model]).status == RequestStatus.FELL_BACK:
        return dataset
    with service.database.read() as connection:
        views = _views(connection, own[model].encoding_id, dataset.rows)
        stored = encodings.phrase_vectors(connection, own[model].encoding_id, own[model].phrases)

    def vector(phrase: str | None) -> Floats:
        if phrase not in stored:
            return np.zeros(views["mean"].shape[1])
        return np.frombuffer(stored[phrase], "<f2").astype(np.float64)

    phrases = _phrases(dataset, spec.descriptions)
    class_vectors = tuple(np.array(list(map(vector, of_target))) for of_target in phrases)
    return replace(dataset, encoding=Encoding(views, class_vectors))


def texts_of(service: Service, dataset_id: str) -> Sequence[str]:
    """Each row's raw text, from the data set's text columns."""
    with service.database.read() as connection:
        columns = found(datasets.get(connection, dataset_id), "data set", dataset_id).description
    names = tuple(one["name"] for one in columns["columns"] if one["type"] == ColumnType.TEXT)
    return texts_in(service.cache.folder(dataset_id), names)


def _phrases(dataset: Dataset, descriptions: Mapping[str, str]) -> list[list[str | None]]:
    has_phrases = dataset.modality is Modality.TEXT and not dataset.is_regression
    return class_phrases(dataset.targets, descriptions) if has_phrases else []


def _settled(request: Row[Any]) -> Row[Any]:
    if request.status == RequestStatus.FAILED:
        raise AskwellError(request.note)
    is_unfinished = request.status == RequestStatus.ATTACHED and request.encoded_rows < request.rows
    if request.status == RequestStatus.PENDING or is_unfinished:
        raise EncodingPending("its rows are still being encoded; try again when they are ready")
    return request


def _views(connection: Connection, encoding_id: str, rows: int) -> Views:
    if (views := _kept_views.pop(encoding_id, None)) is None:
        while (
            sum(view.nbytes for one in _kept_views.values() for view in one.values()) > _KEPT_BYTES
        ):
            del _kept_views[next(iter(_kept_views))]
        views = {}
        for chunk in encodings.chunks(connection, encoding_id):
            for name, part in np.load(BytesIO(chunk.views), allow_pickle=False).items():
                if name not in views:
                    views[name] = np.empty((rows, part.shape[1]), np.float16)
                views[name][chunk.first_row : chunk.end_row] = part
        for view in views.values():
            view.flags.writeable = False
    _kept_views[encoding_id] = views
    return views
