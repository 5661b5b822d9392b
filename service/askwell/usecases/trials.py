"""Reading trials."""

from math import isfinite
from typing import Any

from pydantic import ConfigDict, Field
from sqlalchemy import Row

from askwell.core.placeholder import Placeholder
from askwell.core.queries import Kind
from askwell.evaluation.metrics import METRICS
from askwell.features.splits import ExplicitSplit
from askwell.spec import ExperimentSpec
from askwell.store import experiments, trials
from askwell.store.tables import Status
from askwell.usecases.replies import Page, PageQuery, Reply, found, page_fields
from askwell.usecases.service import Service


class StopPoint(Reply):
    """Where a stopping rule fired. Rounds are positions on the curve."""

    round: int
    kept_round: int
    """The round whose model the rule keeps."""
    labels: int


class TrialSummary(Reply):
    """A trial's identity and status."""

    id: str
    experiment: str
    dataset: str
    strategy: str
    """The arm's label."""
    repeat: int
    status: Status
    attempts: int
    """1, plus the leases lost to crashes."""
    workers: list[str]
    """Every process that computed part of it."""
    rounds: int
    reused_from: str | None
    """The trial that this one is a copy of, if it did not have to run."""
    kept_rounds: int
    """How many of its rounds were taken from a log with another budget."""
    seconds: float
    """Time spent running it."""
    stop_reason: str | None
    error: str | None
    stops: dict[str, StopPoint]
    """The rules of `stop_when` and `watch` that fired."""
    would_stop: dict[str, int | None]
    """For each watched rule, the labels at which it fired."""


class QueryRecord(Reply):
    """One question and its answer. Some kinds add `point`, `words`, `votes` or `cold_start`."""

    model_config = ConfigDict(extra="allow")

    round: int
    kind: Kind
    row: int | None
    answer: Any
    cost: float
    score: float | None


class Trial(TrialSummary):
    """A trial with its rows, queries and learning curve."""

    initial_rows: list[int]
    test_rows: list[int]
    queries: list[QueryRecord]
    curve: dict[str, list[int | float | None]]
    """Parallel lists: the model before any query, then one point a round."""
    undefined: dict[str, str]
    """Why a metric has nulls in the curve."""


class TrialPage(Page[TrialSummary]):
    pass


class TrialQuery(PageQuery):
    limit: int = Field(1000, ge=1, le=10_000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$")
    status: Status | None = None
    dataset: str | None = None
    """A data set's id."""
    strategy: str | None = None
    """An arm's label."""


def page(service: Service, experiment_id: str, query: TrialQuery) -> TrialPage:
    spec = service.cache.spec(experiment_id)
    with service.database.read() as connection:
        found(experiments.get(connection, experiment_id), "experiment", experiment_id)
        after = int(query.cursor or -1)
        rows = trials.page(
            connection,
            experiment_id,
            query.limit + 1,
            after,
            query.status,
            query.dataset,
            query.strategy,
        )
    return TrialPage(**page_fields(rows, query, lambda row: _summary(row, spec), "position"))


def get(service: Service, trial_id: str) -> Trial:
    with service.database.read() as connection:
        row = found(trials.get(connection, trial_id), "trial", trial_id)
        queries = trials.queries(connection, trial_id, 0, row.rounds)
        stored = trials.curve(connection, trial_id, row.rounds)
    spec = service.cache.spec(row.experiment_id)
    curve: dict[str, list[Any]] = {
        "labels": [int(count) for count in stored.pop("labels", [])],
        "cost": stored.pop("cost", []),
        **{name: [at if isfinite(at) else None for at in line] for name, line in stored.items()},
    }
    undefined = {
        name: metric.undefined_when
        for name, metric in METRICS.items()
        if metric.undefined_when and None in curve.get(name, ())
    }
    rows = _split_rows(service, spec, row)
    return Trial(**_summary(row, spec), **rows, queries=queries, curve=curve, undefined=undefined)


def _split_rows(service: Service, spec: ExperimentSpec, row: Row[Any]) -> dict[str, Any]:
    """A split is not stored: it follows from the seed."""
    given = spec.split_for(row.repeat)
    if isinstance(given, ExplicitSplit):
        return given.model_dump()
    dataset = service.cache.dataset_or_placeholder(row.dataset_id)
    if isinstance(dataset, Placeholder):  # No worker has generated it yet.
        return {"initial_rows": [], "test_rows": []}
    split = spec.draw_split(dataset, row.repeat)
    return {"initial_rows": split.initial_rows.tolist(), "test_rows": split.test_rows.tolist()}


def _summary(row: Row[Any], spec: ExperimentSpec) -> dict[str, Any]:
    return {
        **row._mapping,
        "experiment": row.experiment_id,
        "dataset": row.dataset_id,
        "strategy": row.label,
        "would_stop": {
            rule.name: row.stops.get(rule.name, {}).get("labels") for rule in spec.watch
        },
    }
