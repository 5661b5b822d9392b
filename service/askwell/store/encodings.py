"""Encodings, their chunks, and the requests for them.

Lock a request's experiment or campaign before the request.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from askwell.store.database import upsert
from askwell.store.encoding_tables import (
    RequestStatus,
    encoding_chunks,
    encoding_phrases,
    encoding_requests,
    encodings,
)
from askwell.store.tables import ACTIVE, experiments, tasks, utc_now

_REQUEST, _CHUNK = encoding_requests.c, encoding_chunks.c
_WITH_ENCODING = encoding_requests.outerjoin(encodings)
_IS_PENDING = _REQUEST.status == RequestStatus.PENDING
_IS_ENCODING = (_REQUEST.status == RequestStatus.ATTACHED) & (
    encodings.c.encoded_rows < encodings.c.rows
)
# A task's id changes whenever its lease ends, which frees its chunk.
_IS_CLAIMABLE = _CHUNK.views.is_(None) & ~exists().where(
    tasks.c.id == _CHUNK.lease, tasks.c.cancelled_at.is_(None)
).correlate_except(tasks)


def is_waiting(job_id: ColumnElement[str] | str) -> ColumnElement[bool]:
    """Whether an experiment or campaign must wait for an encoding."""
    unsettled = select(_REQUEST.job_id).select_from(_WITH_ENCODING)
    return unsettled.where(_REQUEST.job_id == job_id, _IS_PENDING | _IS_ENCODING).exists()


def job_is_waiting(connection: Connection, job_id: str) -> bool:
    return bool(connection.scalar(select(is_waiting(job_id))))


def add_request(connection: Connection, **values: Any) -> None:
    """A request that is there already stays as it is."""
    statement = upsert(connection, encoding_requests).values(status=RequestStatus.PENDING, **values)
    connection.execute(statement.on_conflict_do_nothing())


def requests_of(connection: Connection, *job_ids: str) -> list[Row[Any]]:
    """Each with its encoding's `pinned`, `rows` and `encoded_rows`, once it has one."""
    own = select(encoding_requests, *encodings.c["pinned", "rows", "encoded_rows"])
    own = own.select_from(_WITH_ENCODING).where(_REQUEST.job_id.in_(job_ids))
    return list(connection.execute(own.order_by(_REQUEST.dataset_id, _REQUEST.model)))


def change_request(connection: Connection, request: Row[Any], **values: Any) -> None:
    key = {name: getattr(request, name) for name in ("job_id", "dataset_id", "model")}
    connection.execute(update(encoding_requests).filter_by(**key).values(**values))


def retry_failed(connection: Connection, job_id: str) -> bool:
    """False if none of the job's requests had failed."""
    failed = update(encoding_requests).filter_by(job_id=job_id, status=RequestStatus.FAILED)
    return bool(connection.execute(failed.values(status=RequestStatus.PENDING, note=None)).rowcount)


def requests_with_work(connection: Connection, job_id: str | None = None) -> list[Row[Any]]:
    """Requests that are pending or have a chunk to claim, of one job or of all that are active."""
    has_chunk = exists().where(_CHUNK.encoding_id == _REQUEST.encoding_id, _IS_CLAIMABLE)
    is_active = exists().where(
        experiments.c.id == _REQUEST.experiment_id, experiments.c.status.in_(ACTIVE)
    )
    due = select(*_REQUEST["job_id", "queue", "priority", "status"]).select_from(_WITH_ENCODING)
    due = due.where(_IS_PENDING | (_IS_ENCODING & has_chunk))
    due = due.where(or_(_REQUEST.experiment_id.is_(None), is_active))
    return list(connection.execute(due.where(_REQUEST.job_id == job_id) if job_id else due))


def users_of(connection: Connection, encoding_id: str) -> list[Row[Any]]:
    """The requests that are attached to an encoding."""
    return list(connection.execute(select(encoding_requests).filter_by(encoding_id=encoding_id)))


def get(connection: Connection, encoding_id: str) -> Row[Any]:
    return connection.execute(select(encodings).filter_by(id=encoding_id)).one()


def latest_complete(connection: Connection, dataset_id: str, model: str) -> Row[Any] | None:
    """The newest encoding of a data set by `model` that has all its rows."""
    own = select(encodings).filter_by(dataset_id=dataset_id, model=model)
    complete = own.where(encodings.c.encoded_rows == encodings.c.rows)
    return connection.execute(complete.order_by(encodings.c.created_at.desc())).first()


def add(connection: Connection, cuts: Sequence[int], **values: Any) -> None:
    """Store an encoding with a chunk between each two `cuts`, unless it is there already."""
    statement = upsert(connection, encodings).values(rows=cuts[-1], created_at=utc_now(), **values)
    if connection.scalar(statement.on_conflict_do_nothing().returning(encodings.c.id)):
        chunks = [{"first_row": first, "end_row": end} for first, end in pairwise(cuts)]
        connection.execute(insert(encoding_chunks).values(encoding_id=values["id"]), chunks)


def extend(connection: Connection, earlier: Row[Any], cuts: Sequence[int], **values: Any) -> None:
    """Copy an encoding for a data set with more rows, which get a chunk between each two `cuts`."""
    add(connection, cuts, model=earlier.model, pinned=earlier.pinned, **values)
    new_id = literal(values["id"])
    copied = {
        encoding_chunks: ("first_row", "end_row", "views"),
        encoding_phrases: ("digest", "vector"),
    }
    for table, names in copied.items():
        own = select(new_id, *table.c[names]).where(table.c.encoding_id == earlier.id)
        connection.execute(insert(table).from_select(["encoding_id", *names], own))
    done = select(func.coalesce(func.sum(_CHUNK.end_row - _CHUNK.first_row), 0))
    done = done.where(_CHUNK.encoding_id == values["id"], _CHUNK.views.is_not(None))
    counted = update(encodings).filter_by(id=values["id"])
    connection.execute(counted.values(encoded_rows=done.scalar_subquery()))


def claim_chunk(connection: Connection, encoding_id: str, lease: str) -> range | None:
    """The rows of a chunk that no live task holds."""
    free = select(*_CHUNK["first_row", "end_row"]).filter_by(encoding_id=encoding_id)
    free = free.where(_IS_CLAIMABLE).order_by(_CHUNK.first_row).limit(1)
    found = connection.execute(free.with_for_update(skip_locked=True, of=encoding_chunks)).first()
    if found is None:
        return None
    own = update(encoding_chunks).filter_by(encoding_id=encoding_id, first_row=found.first_row)
    connection.execute(own.values(lease=lease))
    return range(found.first_row, found.end_row)


def save_chunk(connection: Connection, encoding_id: str, rows: range, views: bytes) -> bool:
    """Return whether that completed the encoding. A chunk that is stored already stays."""
    own = update(encoding_chunks).filter_by(encoding_id=encoding_id, first_row=rows.start)
    if not connection.execute(own.filter_by(views=None).values(views=views, lease=None)).rowcount:
        return False
    counted = update(encodings).filter_by(id=encoding_id)
    counted = counted.values(encoded_rows=encodings.c.encoded_rows + len(rows))
    done, total = connection.execute(counted.returning(*encodings.c["encoded_rows", "rows"])).one()
    return bool(done == total)


def chunks(connection: Connection, encoding_id: str) -> Iterator[Row[Any]]:
    """A complete encoding's `first_row`, `end_row` and `views`, read a few chunks at a time."""
    own = select(*_CHUNK["first_row", "end_row", "views"]).filter_by(encoding_id=encoding_id)
    own, start = own.order_by(_CHUNK.first_row).limit(8), 0
    while some := connection.execute(own.where(_CHUNK.first_row >= start)).all():
        yield from some
        start = some[-1].end_row


def phrase_vectors(
    connection: Connection, encoding_id: str, phrases: Sequence[str]
) -> dict[str, bytes]:
    """Those of `phrases` that have been encoded."""
    own = select(*encoding_phrases.c["digest", "vector"]).filter_by(encoding_id=encoding_id)
    stored: dict[str, bytes] = dict(connection.execute(own).all())
    return {phrase: stored[_digest(phrase)] for phrase in phrases if _digest(phrase) in stored}


def add_phrases(connection: Connection, encoding_id: str, vectors: Mapping[str, bytes]) -> None:
    rows = [{"digest": _digest(phrase), "vector": vectors[phrase]} for phrase in sorted(vectors)]
    if rows:
        statement = upsert(connection, encoding_phrases).values(encoding_id=encoding_id)
        connection.execute(statement.on_conflict_do_nothing(), rows)


def _digest(phrase: str) -> str:
    return hashlib.sha256(phrase.encode()).hexdigest()
