"""The schema. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)


class Status(StrEnum):
    """Of an experiment or a trial."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING)

MAX_LOSSES = 3
"""A job or trial fails once it has lost this many leases in a row with no progress."""


class DatasetStatus(StrEnum):
    PROCESSING = "processing"
    READY = "ready"
    FAILED = "failed"


class Moment(TypeDecorator[datetime]):
    """A time in UTC; SQLite would forget the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return self.process_result_value(value, dialect)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def utc_now() -> datetime:
    return datetime.now(UTC)


def required(name: str, kind: Any, default: str | None = None) -> Column[Any]:
    """A NOT NULL column."""
    return Column(name, kind, nullable=False, server_default=default)


def owner(name: str, target: str, primary_key: bool = True) -> Column[Any]:
    """A reference to the row that this one lives and dies with."""
    reference = ForeignKey(target, ondelete="CASCADE")
    return Column(name, Text, reference, primary_key=primary_key, nullable=False)


metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_key",
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "uq": "%(table_name)s_unique_%(column_0_N_name)s",
        "fk": "%(table_name)s_to_%(referred_table_name)s",
    }
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, index=True),
    Column("status", Text, nullable=False, index=True),
    Column("error", Text),
    required("built_in", Boolean),
    Column("upload_hash", Text, unique=True),  # of the bytes and hints, then :READING_VERSION
    required("upload_count", Integer, "1"),  # how many uploads were answered with this row
    Column("content_hash", Text),  # of the stored arrays
    Column("file_name", Text),
    Column("hints", JSON),
    Column("description", JSON),
    required("created_at", Moment),
    Column("appended_to", Text),  # the campaign for which it was made, by appending rows
)

dataset_files = Table(
    "dataset_files",
    metadata,
    owner("dataset_id", "datasets.id"),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    required("content", LargeBinary),
)

experiments = Table(
    "experiments",
    metadata,
    Column("id", Text, primary_key=True),
    required("name", Text),
    Column("status", Text, nullable=False, index=True),
    required("spec", JSON),
    Column("submitted", JSON(none_as_null=True)),  # the specification without its defaults
    required("revision", Integer, "0"),  # counts the changes of `spec` and `provenance`
    required("provenance", JSON),
    required("repeats", Integer),
    required("looks", Integer, "1"),  # how often `repeats: auto` may test the lead
    required("total", Integer),
    required("done", Integer, "0"),
    required("failed", Integer, "0"),
    required("reused", Integer, "0"),  # of those done
    required("estimated_trial_seconds", Double),
    required("spent_seconds", Double, "0"),
    required("done_seconds", Double, "0"),  # the part spent on trials that succeeded
    required("queue", Text, "askwell"),
    required("priority", Text, "normal"),
    Column("idempotency_key", Text, unique=True),
    Column("request_hash", Text),
    required("created_at", Moment),
    Column("started_at", Moment),
    Column("finished_at", Moment),
)

experiment_datasets = Table(
    "experiment_datasets",
    metadata,
    owner("experiment_id", "experiments.id"),
    Column("position", Integer, primary_key=True),
    Column("dataset_id", Text, ForeignKey("datasets.id"), nullable=False, index=True),
)

arms = Table(
    "arms",
    metadata,
    owner("experiment_id", "experiments.id"),
    Column("position", Integer, primary_key=True),
    required("label", Text),
    required("strategy", Text),
    required("learner", Text),
)

_HAS_KEY = text("key IS NOT NULL")

trials = Table(
    "trials",
    metadata,
    Column("id", Text, primary_key=True),
    owner("experiment_id", "experiments.id", primary_key=False),
    required("position", Integer),  # by repeat, then data set, then arm
    required("dataset_id", Text),
    required("arm", Integer),
    required("repeat", Integer),
    required("status", Text, "queued"),
    required("attempts", Integer, "1"),
    required("workers", JSON, "[]"),
    Column("engine", Text),
    Column("key", Text),  # a hash of all that its rounds depend on, but for the budget
    Column("budget", Text),  # that its rounds were run with, as the specification gives it
    Column("reused_from", Text),  # the trial that it is a copy of, which may since have gone
    required("kept_rounds", Integer, "0"),  # taken from a log with another budget
    required("rounds", Integer, "0"),
    required("seconds", Double, "0"),
    required("selection_seconds", Double, "0"),
    Column("stop_reason", Text),
    required("stops", JSON, "{}"),
    Column("reference", JSON(none_as_null=True)),  # scores with the whole pool labelled
    Column("reliance", JSON(none_as_null=True)),  # what its last model relied on
    Column("error", Text),
    Column("lease", Text),  # the id of the task that runs it
    required("losses", Integer, "0"),  # leases lost in a row with no new round
    Index(None, "experiment_id", "position", unique=True),
    Index(None, "experiment_id", "status", "position"),
    Index(None, "lease"),
    Index(None, "key", sqlite_where=_HAS_KEY, postgresql_where=_HAS_KEY),
)

trial_logs = Table(
    "trial_logs",
    metadata,
    owner("trial_id", "trials.id"),
    Column("first_round", Integer, primary_key=True),
    required("queries", JSON),
)

curves = Table(
    "curves",
    metadata,
    owner("trial_id", "trials.id"),
    Column("series", Text, primary_key=True),
    required("points", LargeBinary),  # little-endian float64, one a round
    Column("area", Double),
    Column("final", Double),
    Column("constant", Double),  # the score of a constant guess on the same test rows
)

scoring_steps = Table(
    "scoring_steps",
    metadata,
    owner("trial_id", "trials.id"),
    required("round", Integer),
    required("call", Integer),
    required("block_count", Integer),
    required("next_block", Integer),
)

block_scores = Table(
    "block_scores",
    metadata,
    owner("trial_id", "trials.id"),
    Column("round", Integer, primary_key=True),
    Column("call", Integer, primary_key=True),
    Column("block", Integer, primary_key=True),
    required("worker", Text),
    required("scores", LargeBinary),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Text, primary_key=True),
    required("kind", Text),
    required("subject", Text),
    Column("lane", Integer),  # numbers the parallel tasks of one job; null once cancelled
    required("parent", Text),
    Column("payload", JSON(none_as_null=True)),
    required("queue", Text),
    required("priority", Integer),
    required("sent_at", Double),
    Column("worker", Text),  # null while it waits
    required("run_again", Boolean),  # its job was enqueued again while it ran
    required("losses", Integer, "0"),
    Column("cancelled_at", Double),
    UniqueConstraint("kind", "subject", "lane"),
)

probes = Table(
    "probes",
    metadata,
    Column("id", Text, primary_key=True),  # a hash of all that a trial's time depends on
    required("seconds", JSON),  # of one trial, for each arm and data set timed so far
    Column("error", Text),
    required("asked_at", Double),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    required("engine", Text),
    Column("queues", JSON(none_as_null=True)),  # null if it serves them all
    required("expires_at", Double),
    required("started_at", Moment),
    required("seen_at", Moment),
)

recovery = Table(
    "recovery",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("ran_at", Double),
    required("steady_since", Double),
)

tokens = Table(
    "tokens",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    required("name", Text),
    required("read_only", Boolean),
    required("created_at", Moment),
    Column("revoked_at", Moment),
)
