"""From a specification to each arm's `Plan` and `TrialContext`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, inf
from typing import Any

from askwell.core import capabilities
from askwell.core.bags import BAG_LABELS
from askwell.core.dataset import Dataset, Modality
from askwell.core.learner import Learner
from askwell.core.problem_size import ProblemSize
from askwell.core.run import Plan
from askwell.core.scenario import Scenario
from askwell.core.validation_context import ValidationContext
from askwell.evaluation.metrics import default_metric
from askwell.features.matrix import outline
from askwell.features.splits import DEFAULT_INITIAL_TO_FIND, DEFAULT_TEST_SHARE, DrawnSplit, Split
from askwell.scenarios.bags import PoolOfBags
from askwell.scenarios.pool import Pool
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.default_learner import default_learner, serving
from askwell.trials.encoder_choice import model_for, with_encoders, with_placeholder_encoding

DEFAULT_REPEATS = 20
FIRST_AUTO_REPEATS = 10


@dataclass(frozen=True)
class TrialContext(ValidationContext):
    """A `ValidationContext` with the whole plan, for the checks that lie outside components."""

    plan: Plan


def with_defaults(
    spec: ExperimentSpec, datasets: Sequence[Dataset], linear: bool = False
) -> ExperimentSpec:
    """Fill in the defaults that depend on the data, where all data sets agree on them.

    With `linear`, the default learner is `logistic` or `ridge` in place of `auto`.
    """
    is_regression = datasets[0].is_regression
    listed = len(spec.split) if isinstance(spec.split, tuple) else DEFAULT_REPEATS
    metric = spec.metric or ("recall" if spec.find is not None else default_metric(datasets))
    learner = serving(spec.learner or default_learner(spec, is_regression, linear), metric, spec)
    named = learner if spec.learner else None
    arms = tuple(
        _with_learner_used(_serving(arm, metric, spec), named, learner) for arm in spec.strategies
    )
    filled: dict[str, Any] = {
        "name": spec.name or spec.default_name,
        "learner": learner,
        "strategies": arms,
        "scenario": _scenario_for(spec, [arm.learner or learner for arm in arms]),
        "metric": metric,
        "repeats": spec.repeats or listed,
    }
    if isinstance(spec.split, DrawnSplit) and spec.find is not None:
        if spec.split.initial is None:
            filled["split"] = DrawnSplit(initial=DEFAULT_INITIAL_TO_FIND)
    elif isinstance(spec.split, DrawnSplit):
        counts = {spec.split.initial_count(dataset) for dataset in datasets}
        has_own = any(dataset.is_test is not None for dataset in datasets)
        filled["split"] = DrawnSplit(
            test=spec.split.test or (None if has_own else DEFAULT_TEST_SHARE),
            initial=counts.pop() if len(counts) == 1 else None,
        )
    return with_encoders(spec.model_copy(update=filled), datasets)


def _serving(arm: Arm, metric: str, spec: ExperimentSpec) -> Arm:
    learners = {"learner": arm.learner, "judged_by": arm.judged_by}
    return arm.model_copy(
        update={key: one and serving(one, metric, spec) for key, one in learners.items()}
    )


def _with_learner_used(arm: Arm, named: Learner | None, shared: Learner) -> Arm:
    """An arm names its learner where its strategy brings or adapts one, so that results say so."""
    used = arm.strategy.adapt(arm.learner or named or arm.strategy.default_learner() or shared)
    return arm if used == (arm.learner or shared) else arm.model_copy(update={"learner": used})


def _scenario_for(spec: ExperimentSpec, learners: Sequence[Learner]) -> Scenario:
    """For a learner that starts from bag labels, the pool is one of bags."""
    needs_bags = any(BAG_LABELS in learner.needs for learner in learners)
    return PoolOfBags() if needs_bags and type(spec.scenario) is Pool else spec.scenario


def first_repeats(spec: ExperimentSpec) -> int:
    """How many repeats are queued at submission."""
    if isinstance(spec.repeats, int):
        return spec.repeats
    return min(FIRST_AUTO_REPEATS, spec.max_repeats)


def plan_for(spec: ExperimentSpec, arm: Arm) -> Plan:
    """The plan of one arm, from a specification whose defaults are filled in.

    A budget that is a share of the pool is left infinite: see `with_budget`.
    """
    learner = arm.learner or spec.learner
    assert learner is not None, "defaults are filled in first"
    return Plan(
        arm.strategy.adapt(learner),
        arm.strategy,
        _scenario_for(spec, [learner]),
        spec.batch_size,
        inf if isinstance(spec.budget, str) else spec.budget or inf,
        spec.stop_when,
        spec.watch,
        spec.oracle.aggregator(),
        encoder=arm.encoder or spec.encoder,
    )


def with_budget(spec: ExperimentSpec, plan: Plan, dataset: Dataset, split: Split) -> Plan:
    """Turn a share of the pool into the mean cost of that many rows, and at least of one."""
    if spec.budget_share is None:
        return plan
    rows = round(spec.budget_share * (len(split.train_rows) - len(split.initial_rows)))
    return replace(plan, budget=max(rows, 1) * spec.oracle.mean_cost(dataset))


def context_for(spec: ExperimentSpec, plan: Plan, dataset: Dataset, split: Split) -> TrialContext:
    """The size and capabilities of a plan on one data set, without preparing its features."""
    plan = with_budget(spec, plan, dataset, split)
    if dataset.encoding is None and model_for(plan.encoder, dataset):
        dataset = with_placeholder_encoding(dataset)
    features = outline(dataset, spec.preprocess, plan.learner.view)
    class_counts = {len(target.classes) for target in dataset.targets}
    facts = {
        capabilities.CLASSES: not dataset.is_regression,
        capabilities.TWO_CLASSES: class_counts == {2},
        capabilities.REAL_TARGETS: dataset.is_regression,
        capabilities.SEVERAL_TASKS: len(dataset.targets) > 1,
        capabilities.DENSE: not features.sparse,
        capabilities.COUNTS: features.nonnegative,
        capabilities.TEXTS: dataset.modality is Modality.TEXT,
        capabilities.BAGS: dataset.groups is not None,
        capabilities.FIND: spec.find is not None,
    }
    available = frozenset(fact for fact, holds in facts.items() if holds).union(
        plan.learner.provides, plan.scenario.provides, spec.oracle.provides
    )
    bought = ceil(plan.budget / spec.oracle.mean_cost(dataset)) if spec.budget else dataset.rows
    most_labels = plan.scenario.most_labels(len(split.train_rows))
    shape = ProblemSize(
        rows=len(split.train_rows),
        dimensions=features.dimensions,
        row_values=features.row_values,
        sparse=features.sparse,
        classes=max(class_counts),
        labelled=int(min(len(split.initial_rows) + bought, most_labels)),
        batch_size=spec.batch_size,
        tasks=len(dataset.targets),
        test_rows=len(split.test_rows),
        is_search=spec.find is not None,
    )
    return TrialContext(plan, shape, available, dataset)


def expected_queries(context: TrialContext, split: Split) -> float:
    """How many queries a trial makes, unless a stopping rule ends it early."""
    plan = context.plan
    bought = context.shape.labelled - len(split.initial_rows)
    return min(bought, plan.scenario.likely_queries(context)) / plan.strategy.cost_of_a_pick()
