"""What a dashboard is computed from."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isfinite
from typing import Any, NamedTuple

import numpy as np

from askwell.datasets.description import ColumnType, Description
from askwell.evaluation.curves import Curve
from askwell.evaluation.metric import Metric
from askwell.evaluation.metrics import METRICS
from askwell.evaluation.statistics import LEVEL, t_interval
from askwell.numerics.arrays import Floats
from askwell.results.replies import Interval, Verdict


class StopAt(NamedTuple):
    """What a trial had spent at some point, and the score of the model that it keeps."""

    labels: float
    cost: float
    x: float
    score: float


class Outcome(NamedTuple):
    """A finished trial whose metric is defined."""

    curve: Curve
    area: float
    end: StopAt
    stops: dict[str, StopAt]
    constant: float | None
    """The score of a constant guess on the same test rows, where the trial recorded one."""
    pool_ran_out: bool
    by_labels: Curve | None = None
    """The curve over labels, where there is a target."""


@dataclass
class ArmTrials:
    """One arm's trials on one data set."""

    label: str
    strategy: str
    learner: str
    """The name of the learner that is scored."""
    scored_with: Any = None
    """That learner with its parameters, to tell whether two arms share it."""
    chooses_with: Any = None
    parameters: dict[str, Any] = field(default_factory=dict)
    """The strategy's."""
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    """By repeat."""
    failed: int = 0
    missing: int = 0
    undefined: int = 0
    is_recorded: bool = True
    """Whether its trials have the metric at all."""
    error: str | None = None
    queries: float = 0
    selection_seconds: float = 0.0
    references: list[float] = field(default_factory=list)
    search_finals: dict[str, list[float]] = field(default_factory=dict)
    """With `find`: by metric, the final value of each trial that has one."""
    reliances: list[dict[str, float]] = field(default_factory=list)

    def learner_among(self, arms: "list[ArmTrials]") -> str:
        """The scored learner's name, and the parameters that tell it from its namesakes."""
        mine = self.scored_with
        namesakes = [
            arm.scored_with
            for arm in arms
            if arm.learner == self.learner and arm.scored_with != mine
        ]
        own = [
            f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}"
            for key, value in (mine or {}).items()
            if any(other.get(key) != value for other in namesakes)
        ]
        return " ".join([self.learner, *own])

    @property
    def learners(self) -> tuple[Any, Any]:
        """Equal for arms that differ in strategy alone."""
        return self.scored_with, self.chooses_with


@dataclass
class DatasetTrials:
    """Every arm's trials on one data set."""

    id: str
    name: str
    description: Description
    arms: list[ArmTrials]
    encoder_notes: list[str] = field(default_factory=list)
    """Why an encoder could not be used."""

    @property
    def label_columns(self) -> list[str]:
        return [one.name for one in self.description.columns if one.type is ColumnType.LABEL]


@dataclass(frozen=True)
class Question:
    """What is asked of the trials."""

    series: str
    """A metric's name, or `METRIC:TASK`."""
    x: str = "cost"
    baseline: int = 0
    baselines: tuple[int, ...] = ()
    """Each arm's own, if they do not all share `baseline`."""
    target: float | None = None
    looks: int = 1
    budget: float = inf
    watched: tuple[str, ...] = ()
    obeyed: tuple[str, ...] = ()
    label_price: float | None = None
    point_value: float | None = None
    find: str | None = None
    recall_target: float | None = None

    def baseline_of(self, position: int) -> int:
        return self.baselines[position] if self.baselines else self.baseline

    @cached_property
    def metric(self) -> Metric:
        return METRICS[self.series.partition(":")[0]]

    @property
    def title(self) -> str:
        task = self.series.partition(":")[2]
        return self.metric.display_name + (f" on {task}" if task else "")

    @property
    def sign(self) -> int:
        """Multiplying by it makes higher better."""
        return 1 if self.metric.higher_is_better else -1

    @property
    def point(self) -> float:
        """A point of score: a hundredth where a perfect score is 1, otherwise one unit."""
        return self.metric.point


def areas_by_repeat(arms: list[ArmTrials]) -> Floats:
    """Shaped `(arms, repeats)`, with NaN for a trial that gave no area."""
    repeats = 1 + max(max(arm.outcomes, default=0) for arm in arms)
    areas = np.full((len(arms), repeats), np.nan)
    for row, arm in zip(areas, arms, strict=True):
        row[list(arm.outcomes)] = [outcome.area for outcome in arm.outcomes.values()]
    return areas


def finite(value: Any) -> float | None:
    """`value` as a float, or None if it is NaN or infinite."""
    return float(value) if isfinite(value) else None


def interval(values: Any, level: float = LEVEL) -> Interval:
    """The mean of `values`, with its t confidence interval."""
    if not len(values):
        return Interval()
    mean, low, high = map(finite, t_interval(np.asarray(values, float), level))
    return Interval(mean=mean, low=low, high=high)


def verdict(is_decided: bool, lead: float) -> Verdict:
    """`better`, `worse` or `undecided`, from a paired test's outcome."""
    return "undecided" if not is_decided else "better" if lead > 0 else "worse"
