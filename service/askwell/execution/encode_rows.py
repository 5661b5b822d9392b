"""The task that fetches the models of an experiment or campaign, and encodes its rows.

The first task pins each model's revision and cuts the rows into chunks. Then every worker of the
queue claims chunks. Whoever stores the last one starts the jobs that were waiting for it.
"""

import hashlib
import json
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import structlog
from sqlalchemy import Connection, Row

from askwell.core.dataset import Dataset, Modality
from askwell.encoders import models
from askwell.encoders.inputs import chunk_cuts
from askwell.encoders.models import ModelUnavailable, PinnedModel
from askwell.encoders.names import NONE, is_folder, refusal
from askwell.execution.task import Task
from askwell.store import campaigns, encodings, experiments
from askwell.store.encoding_tables import RequestStatus
from askwell.store.tasks import Job, JobKind
from askwell.usecases import encodings as use_cases
from askwell.usecases.experiments import send_tasks
from askwell.usecases.service import Service
from askwell.versions import engine_version

log = structlog.get_logger()

_WITHOUT_MODEL = {Modality.TEXT: "words", Modality.IMAGE: "thumbnails of 8 by 8 pixels"}


def encode_rows(task: Task) -> None:
    """Work on the encoding requests of `task.subject` until none can advance."""
    has_worked = True
    while has_worked:
        with task.service.database.read() as connection:
            requests = encodings.requests_of(connection, task.subject)
        has_worked = any(_advance(task, request) for request in requests)


def give_up_encoding(connection: Connection, job_id: str, error: str) -> None:
    """Settle the job's unfinished requests, as encoding keeps crashing its workers."""
    for request in encodings.requests_of(connection, job_id):
        if _is_unfinished(request):
            _do_without(connection, request, error, "the plain features")


def _is_unfinished(request: Row[Any]) -> bool:
    if request.status == RequestStatus.ATTACHED:
        return bool(request.encoded_rows < request.rows)
    return bool(request.status == RequestStatus.PENDING)


def _advance(task: Task, request: Row[Any]) -> bool:
    """Do what there is to do for one request. False if there was nothing."""
    if not _is_unfinished(request):
        return False
    dataset = task.service.cache.dataset(request.dataset_id)
    assert dataset.modality is not None
    try:
        if message := refusal(request.model, task.service.settings.encoders):
            raise ModelUnavailable(message)
        if request.status == RequestStatus.ATTACHED:
            return _encode_chunks(task, request, dataset, dataset.modality)
        _attach(task, request, dataset, dataset.modality)
    except ModelUnavailable as error:
        log.warning("encoder unavailable", model=request.model, cause=str(error))
        with task.write() as connection:
            _do_without(connection, request, str(error), _WITHOUT_MODEL[dataset.modality])
    use_cases.send_tasks(task.service, request.job_id)
    _start(task.service, request)
    return True


def _attach(task: Task, request: Row[Any], dataset: Dataset, modality: Modality) -> None:
    """Find or add the request's encoding, and encode any phrases that it lacks."""
    database = task.service.database
    with database.read() as connection:
        if request.encoding_id:
            encoding = encodings.get(connection, request.encoding_id)
        elif is_folder(request.model):  # Its files may have changed since.
            encoding = None
        else:
            encoding = encodings.latest_complete(connection, request.dataset_id, request.model)
    if encoding is None:
        encoding = _add_encoding(task, request, dataset, models.pin(request.model, modality))

    with database.read() as connection:
        known = encodings.phrase_vectors(connection, encoding.id, request.phrases)
    vectors = {}
    if new := [phrase for phrase in request.phrases if phrase not in known]:
        means = models.load(PinnedModel(**encoding.pinned), modality).encode(new)["mean"]
        vectors = {one: mean.astype("<f2").tobytes() for one, mean in zip(new, means, strict=True)}
    with task.write() as connection:
        if _lock_unchanged(connection, request):
            encodings.add_phrases(connection, encoding.id, vectors)
            attached = {"status": RequestStatus.ATTACHED, "encoding_id": encoding.id}
            encodings.change_request(connection, request, **attached)
            _record_provenance(connection, request)


def _add_encoding(task: Task, request: Row[Any], dataset: Dataset, pinned: PinnedModel) -> Row[Any]:
    identity = json.dumps([request.dataset_id, request.model, *pinned])
    encoding_id = hashlib.sha256(identity.encode()).hexdigest()[:32]
    cuts = chunk_cuts(dataset, _inputs(task.service, request, dataset))
    with task.write() as connection:
        own = {"dataset_id": request.dataset_id, "model": request.model}
        encodings.add(connection, cuts, id=encoding_id, pinned=pinned._asdict(), **own)
        return encodings.get(connection, encoding_id)


def _encode_chunks(task: Task, request: Row[Any], dataset: Dataset, modality: Modality) -> bool:
    """Encode until no chunk is free. False if none was."""
    service, encoding_id, has_worked = task.service, request.encoding_id, False
    inputs: Any = _inputs(service, request, dataset)
    from joblib import Memory

    memory = Memory(service.settings.encoding_cache, verbose=0)
    encode = memory.cache(_packed_views)
    while True:
        with task.write() as connection:
            rows = encodings.claim_chunk(connection, encoding_id, task.id)
        if rows is None:
            return has_worked
        some = [inputs[row] for row in rows]
        packed = encode(PinnedModel(**request.pinned), modality, some, engine_version())
        with task.write() as connection:
            is_complete = encodings.save_chunk(connection, encoding_id, rows, packed)
        if is_complete:
            log.info("rows encoded", dataset=request.dataset_id, model=request.model)
            with service.database.read() as connection:
                users = encodings.users_of(connection, encoding_id)
            for user in users:
                _start(service, user)
            memory.reduce_size(service.settings.max_cache_bytes)
        has_worked = True
        task.yield_if_due()


def _packed_views(model: PinnedModel, modality: Modality, inputs: Any, version: str) -> bytes:
    """An .npz file. `version` keeps a cache from serving what another askwell encoded."""
    views: dict[str, Any] = models.load(model, modality).encode(inputs)
    if not all(np.isfinite(view).all() for view in views.values()):
        raise ModelUnavailable("its output is not finite")
    np.savez(packed := BytesIO(), **views)
    return packed.getvalue()


def _inputs(
    service: Service, request: Row[Any], dataset: Dataset
) -> Sequence[str] | Sequence[bytes]:
    return dataset.images or use_cases.texts_of(service, request.dataset_id)


def _start(service: Service, request: Row[Any]) -> None:
    """Send the tasks of the request's job, unless it waits for another encoding."""
    with service.database.read() as connection:
        if encodings.job_is_waiting(connection, request.job_id):
            return
    if request.experiment_id:
        send_tasks(service, request.job_id)
    else:
        service.enqueue(Job(JobKind.PREPARE_QUERIES, request.job_id))


def _do_without(connection: Connection, request: Row[Any], cause: str, instead: str) -> None:
    """Fall back if the model was only the default, or else fail whatever needs it."""
    if not _lock_unchanged(connection, request):
        return
    note = f"The encoder {request.model} could not be used: {cause}."
    if request.encoding_id and request.encoded_rows == request.rows:
        # Only the names of a campaign's new classes are missing, and it can go on without them.
        encodings.change_request(connection, request, status=RequestStatus.ATTACHED)
    elif request.may_fall_back:
        fallen = {"status": RequestStatus.FELL_BACK, "encoding_id": None}
        note += f" This ran on {instead} alone, which usually takes more labels."
        # On every data set, since the specification can say only one thing.
        for other in encodings.requests_of(connection, request.job_id):
            if other.model == request.model:
                encodings.change_request(connection, other, note=note, **fallen)
        _rewrite_spec(connection, request)
    else:
        failed = {"status": RequestStatus.FAILED, "encoding_id": None}
        encodings.change_request(connection, request, note=note, **failed)
    _record_provenance(connection, request)


def _lock_unchanged(connection: Connection, request: Row[Any]) -> bool:
    """Lock the request's job. False if the request has changed since it was read."""
    (experiments if request.experiment_id else campaigns).lock(connection, request.job_id)
    key = ("dataset_id", "model", "status", "phrases")
    return any(
        all(getattr(now, name) == getattr(request, name) for name in key)
        for now in encodings.requests_of(connection, request.job_id)
    )


def _rewrite_spec(connection: Connection, request: Row[Any]) -> None:
    def without(keys: dict[str, Any]) -> dict[str, Any]:
        return keys | {"encoder": NONE} if keys.get("encoder") == request.model else keys

    store = experiments if request.experiment_id else campaigns
    spec = without(store.get(connection, request.job_id).spec)
    if request.experiment_id:
        spec = spec | {"strategies": list(map(without, spec["strategies"]))}
    store.change(connection, request.job_id, spec=spec)


def _record_provenance(connection: Connection, request: Row[Any]) -> None:
    if not (experiment := experiments.get(connection, request.job_id)):
        return
    used = [
        {"dataset": one.dataset_id, "model": one.model, "note": one.note, **(one.pinned or {})}
        for one in encodings.requests_of(connection, request.job_id)
    ]
    provenance = experiment.provenance | {"encoders": used}
    experiments.change(connection, request.job_id, provenance=provenance)
