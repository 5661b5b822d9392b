"""Reading experiments, and changing those that were submitted."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

import numpy as np
from pydantic import Field, field_validator, model_validator
from sqlalchemy import ColumnElement, Connection, Row

from askwell.documented import Documented
from askwell.evaluation import sequential
from askwell.evaluation.metrics import METRICS
from askwell.results import notes
from askwell.store import encodings as stored_encodings
from askwell.store import experiments, results, tasks, trials, workers
from askwell.store.tables import ACTIVE, Status, utc_now
from askwell.store.tasks import Job, JobKind, Priority
from askwell.usecases import encodings, generated
from askwell.usecases.monitoring import stalled
from askwell.usecases.replies import Page, PageQuery, Reply, found, page_fields
from askwell.usecases.service import Service

_LONGEST_FORECAST = timedelta(days=3650)
_POLL_SECONDS = 0.03


class Progress(Reply):
    """Counts of an experiment's trials."""

    done: int
    failed: int
    total: int


class UsedDataset(Reply):
    """A data set that an experiment ran on."""

    id: str
    name: str
    hash: str | None
    """SHA-256 of the stored data. Null until a worker has made a large generated data set."""


class UsedEncoder(Reply):
    """The pretrained model that encoded one data set of an experiment."""

    dataset: str
    model: str
    """As the specification named it."""
    source: str | None = None
    """The repository or folder that it came from. Null if it could not be used."""
    revision: str | None = None
    """The repository's commit, or a hash of the folder's files."""
    runtime: str | None = None
    note: str | None = None
    """Why it could not be used."""


class Provenance(Reply):
    """What it takes to run the experiment again."""

    datasets: list[UsedDataset]
    encoders: list[UsedEncoder] = Field(default_factory=list)
    versions: dict[str, str]
    code: list[str] = Field(default_factory=list)
    """A fingerprint of each arm's code, in the order of `strategies`."""
    changes: list[str] = Field(default_factory=list)
    """What was done each time that the code changed under the experiment."""


class Experiment(Reply):
    """A submitted experiment and its progress."""

    id: str
    name: str
    status: Status
    spec: dict[str, Any]
    """With every default filled in."""
    progress: Progress
    reused: int
    """Of the trials that are done, those copied from other experiments."""
    encoding: list[encodings.EncoderProgress]
    """For each data set and encoder. Trials start once none is `fetching` or `encoding`."""
    provenance: Provenance
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    compute_seconds: float
    """The time that workers have spent on its trials, summed. Waiting does not count."""
    notes: list[str]
    """What this design cannot decide, whatever its trials find."""
    expected_finish: datetime | None
    """Null once it has ended, and while there is no worker."""
    stalled: str | None = None
    """Why it cannot go on, while no live worker serves its queue."""


class Wait(Documented):
    """How long to hold a reply back."""

    wait: float = Field(0, ge=0, le=30)
    """Reply once the experiment has ended, or after this many seconds. A busy server replies
    sooner."""


class ExperimentPage(Page[Experiment]):
    pass


class ExperimentQuery(PageQuery):
    """Filters for a list of experiments."""

    status: Status | None = None
    dataset: str | None = None
    """A data set's name or id."""
    strategy: str | None = None
    """A strategy's name or an arm's label."""
    name: str | None = Field(None, max_length=1000)
    """A part of the experiment's name, in either case."""
    since: datetime | None = None
    """Submitted at this time or later. A date means its start; the default zone is UTC."""
    until: datetime | None = None
    """Submitted before this time."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_filters(cls, given: Any) -> Any:
        """A form sends its empty boxes too."""
        is_form = isinstance(given, dict)
        return {key: value for key, value in given.items() if value != ""} if is_form else given

    @field_validator("since", "until")
    @classmethod
    def _within_reason(cls, moment: datetime | None) -> datetime | None:
        if moment and not 1970 <= moment.year < 9999:
            raise ValueError("give a time from 1970 to 9998")
        return moment

    def conditions(self) -> list[ColumnElement[bool]]:
        return experiments.matching(
            self.status, self.dataset, self.strategy, self.name, self.since, self.until
        )


def get(service: Service, experiment_id: str, wait: float = 0) -> Experiment:
    """The experiment as it stands, once it has ended or `wait` seconds have passed."""
    if wait:
        _wait_for_end(service, experiment_id, wait)
    with service.database.read() as connection:
        row = _row(connection, experiment_id)
        return _replier(connection, [row])(row)


def _wait_for_end(service: Service, experiment_id: str, seconds: float) -> None:
    started = time.monotonic()
    with service.waiting_room.place(could_poll=True) as has_place:
        while has_place and (waited := time.monotonic() - started) < seconds:
            with service.database.read() as connection:
                if not experiments.is_active(connection, experiment_id):
                    return
            service.waiting_room.pause(min(_POLL_SECONDS + waited / 20, seconds - waited))


def page(service: Service, query: ExperimentQuery) -> ExperimentPage:
    with service.database.read() as connection:
        rows = experiments.page(connection, query.limit + 1, query.cursor, *query.conditions())
        return ExperimentPage(**page_fields(rows, query, _replier(connection, rows)))


def cancel(service: Service, experiment_id: str) -> Experiment:
    """Cancel an experiment if it is still active, and return it."""
    with service.database.write() as connection:
        if _locked(connection, experiment_id).status in ACTIVE:
            experiments.cancel(connection, experiment_id)
    return get(service, experiment_id)


def retry(service: Service, experiment_id: str) -> Experiment:
    """Queue the failed and cancelled trials again. Each goes on from its stored rounds."""
    with service.database.write() as connection:
        _locked(connection, experiment_id)
        if experiments.requeue(connection, experiment_id, (Status.FAILED, Status.CANCELLED)):
            stored_encodings.retry_failed(connection, experiment_id)
            experiments.reopen(connection, experiment_id, failed=0)
    return _announced(service, experiment_id)


def delete(service: Service, experiment_id: str) -> None:
    with service.database.deleting() as connection:
        _locked(connection, experiment_id)
        experiments.remove(connection, experiment_id)


def send_tasks(service: Service, experiment_id: str) -> None:
    """Top up the experiment's tasks: one for each queued trial, up to one for each worker.

    With so few in the broker, first in, first out shares the workers among experiments.
    Until its rows are encoded, its tasks are those that encode them.
    """
    with service.database.write() as connection:
        experiments.lock(connection, experiment_id, shared=True)
        if (row := experiments.routing(connection, experiment_id)) is None:
            return
        if stored_encodings.job_is_waiting(connection, experiment_id):
            messages = encodings.new_tasks(connection, experiment_id)
        else:
            job = Job(JobKind.RUN_TRIALS, experiment_id, row.queue, Priority[row.priority.upper()])
            window = max(workers.capacity(connection, row.queue).slots, 1)
            queued = trials.count_queued(connection, experiment_id, window)
            messages = tasks.fill_window(connection, job, queued, window)
    service.broker.send(messages)


def count_finished(connection: Connection, experiment_id: str, **added: float) -> int:
    """Add to a locked experiment's counters, and end it if that was its last trial.

    With `repeats: auto` it may queue more trials instead, and returns how many.
    """
    row = experiments.count_finished(connection, experiment_id, **added)
    if row.status not in ACTIVE or row.done + row.failed < row.total:
        return 0
    if not row.failed and (repeats := _repeats_wanted(connection, experiment_id)) > row.repeats:
        return experiments.grow(connection, experiment_id, repeats)
    status = Status.FAILED if row.failed else Status.SUCCEEDED
    experiments.change(connection, experiment_id, status=status, finished_at=utc_now())
    return 0


def _repeats_wanted(connection: Connection, experiment_id: str) -> int:
    """Judged only when every trial so far has succeeded, so that timing plays no part."""
    row = _row(connection, experiment_id)
    repeats: int = row.repeats
    if row.spec["repeats"] != "auto":
        return repeats
    metric = METRICS[row.spec["metric"]]
    areas = np.array(results.areas(connection, experiment_id, metric.name), float)
    areas = areas.reshape(repeats, -1, len(row.spec["strategies"])).transpose(1, 2, 0)
    sign = 1 if metric.higher_is_better else -1
    if all(sequential.is_settled(sign * of_dataset, row.looks) for of_dataset in areas):
        return repeats
    return sequential.next_look(repeats, row.spec["max_repeats"])


def _row(connection: Connection, experiment_id: str) -> Row[Any]:
    return found(experiments.get(connection, experiment_id), "experiment", experiment_id)


def _locked(connection: Connection, experiment_id: str) -> Row[Any]:
    experiments.lock(connection, experiment_id)
    return _row(connection, experiment_id)


def _announced(service: Service, experiment_id: str) -> Experiment:
    send_tasks(service, experiment_id)
    return get(service, experiment_id)


def _replier(connection: Connection, rows: list[Row[Any]]) -> Callable[[Row[Any]], Experiment]:
    encoding_of = encodings.progress(connection, [row.id for row in rows])
    stall_of = cache(partial(stalled, connection))

    @cache
    def share_of_workers(queue: str) -> float:
        slots = workers.capacity(connection, queue).slots
        return slots / max(experiments.count_active(connection, queue), 1)

    def reply(row: Row[Any]) -> Experiment:
        share = share_of_workers(row.queue) if row.status in ACTIVE else None
        encoding = encoding_of[row.id]
        encoder_notes = dict.fromkeys(one.note for one in encoding if one.note)
        queue = next((one.queue for one in encoding if one.is_awaited), row.queue)
        changes = row.provenance.get("changes", ())
        derived = {
            "provenance": generated.with_hashes(connection, row.provenance),
            "progress": {"done": row.done, "failed": row.failed, "total": row.total},
            "compute_seconds": row.spent_seconds,
            "expected_finish": _expected_finish(row, share or 0),
            "encoding": encoding,
            "notes": [*notes.of_design(row.spec, row.repeats), *encoder_notes, *changes],
            "stalled": stall_of(queue) if row.status in ACTIVE else None,
        }
        return Experiment.model_validate({**row._mapping, **derived})

    return reply


def _expected_finish(row: Row[Any], slots: float) -> datetime | None:
    """From the time that its finished trials took or, before there are any, from the estimate."""
    if row.status not in ACTIVE or not slots:
        return None
    ran = row.done - row.reused
    each = row.done_seconds / ran if ran else row.estimated_trial_seconds
    if not each:
        return None
    unfinished = row.total - row.done - row.failed
    under_way = row.spent_seconds - row.done_seconds
    # Trials that have outrun the expectation are taken to have a tenth as much still to go.
    left = max(each * unfinished - under_way, 0.1 * under_way)
    seconds = min(left / min(slots, max(unfinished, 1)), _LONGEST_FORECAST.total_seconds())
    return utc_now() + timedelta(seconds=seconds)
