"""An experiment's results as they stand, aggregated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from sqlalchemy import Connection, Row

from askwell import collector
from askwell.core.capabilities import FIND, REAL_TARGETS
from askwell.core.component import names_as_defined
from askwell.core.run import POOL_EXHAUSTED
from askwell.datasets.description import Description
from askwell.errors import Conflict, InvalidInput
from askwell.evaluation.curves import Curve
from askwell.evaluation.metric import Metric
from askwell.evaluation.metrics import METRICS
from askwell.results import across, finding, headlines, notes, one_dataset, paper_tables, settings
from askwell.results.inputs import (
    ArmTrials,
    DatasetTrials,
    Outcome,
    Question,
    StopAt,
)
from askwell.results.replies import Dashboard, MetricChoice
from askwell.spec import ARM_KEYS
from askwell.store import experiments, results
from askwell.store.tables import Status
from askwell.store.trials import unpack
from askwell.usecases.replies import found
from askwell.usecases.service import Service
from askwell.validation import Strict, choices, quoted, refuse

_POINTS_AT_ONCE = 2_000_000


class DashboardQuery(Strict):
    """Which metric, axis and baseline to compare the arms by."""

    metric: str | None = None
    """By default the specification's. One task's is `accuracy:TASK`."""
    x: str = "cost"
    """The curves' axis: `cost`, `labels`, or another that the scenario records."""
    baseline: str | None = None
    """An arm's label. By default the `random` arm with each arm's learner, else the first."""
    target: float | None = None
    """A score, such as `0.88` or `88%`. Each arm then says how many labels it needs for it."""
    label_price: float | None = Field(None, ge=0, le=1e15)
    """What one unit of cost, normally one label, costs you."""
    point_value: float | None = Field(None, ge=0, le=1e15)
    """What a point of score is worth: 0.01 where a perfect score is 1, otherwise one unit."""

    @field_validator("target", mode="before")
    @classmethod
    def _percentage(cls, given: Any) -> Any:
        is_percentage = isinstance(given, str) and re.fullmatch(r"[0-9]+(\.[0-9]+)? ?%", given)
        return given.rstrip("% ") + "e-2" if is_percentage else given

    @model_validator(mode="after")
    def _both_prices(self) -> Self:
        if (self.label_price is None) != (self.point_value is None):
            lacking = "label_price" if self.label_price is None else "point_value"
            refuse({lacking: "give `label_price` and `point_value` together"})
        return self


class ExportQuery(DashboardQuery):
    table: Literal["curves", "queries", "trials", "summary"] = "curves"
    format: Literal["csv", "xlsx", "parquet", "json"] = "csv"

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        given = self.model_fields_set & DashboardQuery.model_fields.keys()
        if given and self.table != "summary":
            refuse(dict.fromkeys(given, "only `table=summary` takes this; the others hold it all"))
        return self


class FigureQuery(DashboardQuery):
    format: Literal["svg", "pdf", "png"] = "svg"
    kind: Literal["curves", "difference", "ranks", "versus"] = "curves"
    """`difference` is each arm's paired difference from its baseline, `ranks` a critical-difference
    diagram, and `versus` one arm against each of the others."""
    dataset: str | None = None
    """A name or id. By default each data set has a panel."""
    by: str | None = None
    """A panel for each value of this one of the dashboard's `settings`, or for each `arm`."""
    highlight: str | None = None
    """The label of an arm to draw in colour; the others are grey. Repeat it for several."""
    method: str | None = None
    """With `versus`, an arm's label. By default the leader."""


class TableQuery(DashboardQuery):
    format: Literal["markdown", "latex"] = "markdown"
    kind: Literal["ranking", "datasets", "versus"] = "ranking"
    """`datasets` is one table of arms by data sets, and `versus` one arm against the others."""
    method: str | None = None
    """With `versus`, an arm's label. By default the leader."""


@collector.paused()  # A large dashboard is a million objects, with no cycle among them.
def get(service: Service, experiment_id: str, query: DashboardQuery) -> Dashboard:
    """Compute an experiment's dashboard from the trials that have finished so far."""
    with service.database.read() as connection:
        row = found(experiments.get(connection, experiment_id), "experiment", experiment_id)
        arm_rows = results.arms_of(connection, experiment_id)
        trials = results.trials_of(connection, experiment_id)
        succeeded = [trial for trial in trials if trial.status == Status.SUCCEEDED]
        recorded = results.series_names(connection, succeeded)
        metrics, axes = metrics_and_axes(recorded, row.spec["metric"])
        question = _question(query, row, arm_rows, metrics, axes)
        used = row.provenance["datasets"]
        described = results.descriptions(connection, experiment_id)
        arms = {one["id"]: [_no_trials(arm, row.spec) for arm in arm_rows] for one in used}
        designed = arms[used[0]["id"]]
        if query.baseline is None:
            question = replace(
                question, baselines=settings.own_baselines(designed, question.baseline)
            )
        for trial in trials:
            _count(arms[trial.dataset_id][trial.arm], trial)
        for trial, scored, lines in _scores(connection, experiment_id, succeeded, question):
            _add(arms[trial.dataset_id][trial.arm], trial, scored, lines, question)
        for series in finding.SERIES if question.find is not None else ():
            for summary in results.summaries(connection, series, [experiment_id]):
                finals = arms[summary.dataset_id][summary.arm].search_finals
                finals.setdefault(series, []).append(summary.final)
    gathered = [
        DatasetTrials(key, name, Description.model_validate(described[key]), arms[key])
        for key, name in ((one["id"], one["name"]) for one in used)
    ]
    for one in gathered:
        encoders = row.provenance.get("encoders", ())
        one.encoder_notes = [
            at["note"] for at in encoders if at["note"] and at["dataset"] == one.id
        ]
    datasets = [one_dataset.compare(one, question) for one in gathered]
    overall = across.compare(datasets, list(arms.values()), question)
    board = Dashboard(
        experiment=row.id,
        name=row.name,
        status=row.status,
        headline=headlines.of_experiment(datasets, overall, question),
        notes=[
            *notes.of_experiment(datasets),
            *notes.of_design(row.spec, row.repeats),
            *row.provenance.get("changes", ()),
        ],
        metric=question.series,
        metric_title=question.title,
        higher_is_better=question.metric.higher_is_better,
        point=question.point,
        metrics=[
            MetricChoice(name=one.series, title=one.title, higher_is_better=one.sign > 0)
            for one in map(Question, metrics)
        ],
        x=question.x,
        axes=axes,
        baseline=arm_rows[question.baseline].label,
        target=question.target,
        settings=settings.varying(designed),
        repeats=row.repeats,
        looks=row.looks,
        datasets=datasets,
        across=overall,
    )
    board.by_dataset = paper_tables.by_dataset(board) if len(datasets) > 1 else None
    return board


def metrics_and_axes(recorded: Sequence[str], default: str) -> tuple[list[str], list[str]]:
    """Split the `recorded` series' names into metrics and horizontal axes."""
    per_task = sorted(name for name in recorded if ":" in name and name.split(":")[0] in METRICS)
    # Also the order of the exports' columns.
    metrics = [name for name in names_as_defined(Metric) if name in {*recorded, default}] + per_task
    return metrics, ["cost", "labels", *sorted(set(recorded) - {*metrics, "cost", "labels"})]


def _question(
    query: DashboardQuery, row: Row[Any], arms: list[Row[Any]], metrics: list[str], axes: list[str]
) -> Question:
    spec, labels = row.spec, [arm.label for arm in arms]
    if spec["metric"] not in METRICS:
        raise Conflict(f"install the plug-in that defines the metric {quoted(spec['metric'])}")
    # A metric of the right task may yet be recorded by an arm that is still running.
    is_real = REAL_TARGETS in METRICS[spec["metric"]].needs
    find, rules = spec.get("find"), spec["watch"] + spec["stop_when"]
    of_task = [
        name
        for name, one in METRICS.items()
        if (REAL_TARGETS in one.needs) == is_real
        and (FIND not in one.needs if find is None else one.scores_searches)
    ]
    for field, noun, known in (
        ("metric", "metric", list(dict.fromkeys(metrics + of_task))),
        ("x", "axis", axes),
        ("baseline", "arm", labels),
    ):
        if (given := getattr(query, field)) is not None and given not in known:
            message = f"this experiment has no {noun} {quoted(given)}; {choices(given, known)}"
            raise InvalidInput.at(field, message)
    metric = Question(query.metric or spec["metric"]).metric
    if query.target is not None and metric.point < 1 < query.target:
        message = f"{metric.display_name} is at most 1; write 88% as `0.88` or `88%`"
        raise InvalidInput.at("target", message)
    random = next((arm.label for arm in arms if arm.strategy == "random"), labels[0])
    return Question(
        series=query.metric or spec["metric"],
        x=query.x,
        baseline=labels.index(query.baseline or random),
        target=query.target,
        looks=row.looks,
        budget=np.inf if isinstance(spec["budget"], str) else spec["budget"] or np.inf,
        watched=tuple(rule["name"] for rule in spec["watch"]),
        obeyed=tuple(rule["name"] for rule in spec["stop_when"]),
        label_price=query.label_price,
        point_value=query.point_value,
        find=find,
        recall_target=next(
            (one["recall"] for one in rules if one["name"] == "recall_target"), None
        ),
    )


def _no_trials(arm: Row[Any], spec: dict[str, Any]) -> ArmTrials:
    given = spec["strategies"][arm.position]
    chooser = (given.get("learner") or spec["learner"]) | {"name": arm.learner}
    judge = given.get("judged_by") or chooser
    encoder = {"encoder": given.get("encoder") or spec.get("encoder") or "none"}
    parameters = {key: value for key, value in given.items() if key not in ("name", *ARM_KEYS)}
    return ArmTrials(arm.label, arm.strategy, judge["name"], judge | encoder, chooser, parameters)


def _count(arm: ArmTrials, trial: Row[Any]) -> None:
    if trial.status == Status.FAILED:
        arm.failed += 1
        arm.error = arm.error or trial.error
    elif trial.status != Status.SUCCEEDED:
        arm.missing += 1


def _scores(
    connection: Connection, experiment_id: str, succeeded: list[Row[Any]], question: Question
) -> Iterator[tuple[Row[Any], Row[Any], dict[str, Any]]]:
    """Each trial with its scores and axes. One that has finished since it was listed waits."""
    if not succeeded:
        return
    usual = results.points(connection, succeeded[0].id, ["labels", "cost", question.x])
    usual_lines = {name: unpack(packed) for name, packed in usual.items()}
    for listed in results.in_batches(succeeded, _POINTS_AT_ONCE):
        for scored in results.scores(connection, experiment_id, listed, question.series, usual):
            own = zip(usual, scored[-len(usual) :], strict=True)
            lines = usual_lines | {name: unpack(packed) for name, packed in own if packed}
            if scored.position in listed:
                yield listed[scored.position], scored, lines


def _add(
    arm: ArmTrials, trial: Row[Any], scored: Row[Any], lines: dict[str, Any], question: Question
) -> None:
    labels, cost, x = lines["labels"], lines["cost"], lines[question.x]
    arm.queries += labels[-1] - labels[0]
    arm.selection_seconds += scored.selection_seconds
    if scored.reliance:
        arm.reliances.append(scored.reliance)
    if (reference := (scored.reference or {}).get(question.series)) is not None:
        arm.references.append(reference)
    if scored.area is None or scored.final is None:
        arm.undefined += 1
        arm.is_recorded = scored.points is not None
        return
    values = unpack(scored.points)

    def at(position: int, score: float) -> StopAt:
        return StopAt(labels[position], cost[position], x[position], score)

    stops = {
        rule: at(one["round"], values[one["kept_round"]]) for rule, one in scored.stops.items()
    }
    stops = {rule: stop for rule, stop in stops.items() if np.isfinite(stop.score)}
    curve = Curve(x, values).thinned()
    end, ran_out = at(-1, scored.final), trial.stop_reason == POOL_EXHAUSTED
    by_labels = None if question.target is None else Curve(labels, values).thinned()
    arm.outcomes[trial.repeat] = Outcome(
        curve, scored.area, end, stops, scored.constant, ran_out, by_labels
    )
