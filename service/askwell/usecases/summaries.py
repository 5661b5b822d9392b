"""Results across experiments: a row for each experiment, data set and arm."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from pydantic import Field, field_validator
from sqlalchemy import Row

from askwell.evaluation.metrics import METRICS
from askwell.results.inputs import interval
from askwell.results.replies import Interval
from askwell.store import experiments, results
from askwell.store.tables import Status
from askwell.usecases.experiments import ExperimentQuery
from askwell.usecases.replies import Page, Reply
from askwell.usecases.service import Service
from askwell.validation import choices, quoted


class ResultQuery(ExperimentQuery):
    """Filters for the results across experiments."""

    cursor: str | None = Field(None, pattern=r"^[0-9a-f]{1,40}\.[0-9]{1,6}\.[0-9]{1,6}$")
    metric: str | None = None
    """By default each experiment's own."""

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str | None) -> str | None:
        if metric is not None and metric.partition(":")[0] not in METRICS:
            raise ValueError(f"no metric is named {quoted(metric)}; {choices(metric, METRICS)}")
        return metric


class ResultRow(Reply):
    """One arm's summary on one data set of one experiment."""

    experiment: str
    name: str
    status: Status
    created_at: datetime
    dataset: str
    dataset_name: str
    label: str
    strategy: str
    learner: str
    metric: str
    trials: int
    """Those that succeeded and have a value for the metric."""
    area: Interval
    final: Interval


class ResultPage(Page[ResultRow]):
    pass


def page(service: Service, query: ResultQuery) -> ResultPage:
    """One page of the results that match `query`."""
    after = None
    if query.cursor:
        experiment_id, dataset, arm = query.cursor.split(".")
        after = experiment_id, int(dataset), int(arm)
    of_rows = [experiments.uses_dataset(query.dataset)] if query.dataset else []
    of_rows += [experiments.has_strategy(query.strategy)] if query.strategy else []
    scores: dict[tuple[str, str, int], list[Row[Any]]] = defaultdict(list)
    with service.database.read() as connection:
        rows = results.arms_across(connection, query.limit + 1, after, query.conditions(), of_rows)
        shown = rows[: query.limit]
        metrics = {row.experiment: query.metric or row.metric for row in shown}
        for metric in set(metrics.values()):
            wanted = [experiment for experiment, own in metrics.items() if own == metric]
            for trial in results.summaries(connection, metric, wanted):
                scores[trial.experiment_id, trial.dataset_id, trial.arm].append(trial)
    items = [
        _item(row, metrics[row.experiment], scores[row.experiment, row.dataset, row.arm])
        for row in shown
    ]
    if len(rows) == len(shown):
        return ResultPage(items=items, next=None)
    last = shown[-1]
    return ResultPage(items=items, next=f"{last.experiment}.{last.dataset_position}.{last.arm}")


def _item(row: Row[Any], metric: str, trials: list[Row[Any]]) -> ResultRow:
    area, final = interval([one.area for one in trials]), interval([one.final for one in trials])
    scored = {"metric": metric, "trials": len(trials), "area": area, "final": final}
    return ResultRow.model_validate({**row._mapping, **scored})
