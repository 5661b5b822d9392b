"""Which learner runs when a specification names none."""

from collections.abc import Callable
from typing import TypeVar

from askwell.core.bags import BAG_OUTPUTS
from askwell.core.component import ByName, Component
from askwell.core.learner import Learner
from askwell.errors import InvalidInput
from askwell.learners.auto.learner import RARITY_POWERS, Auto
from askwell.learners.screening.learner import Screening
from askwell.scenarios.synthesis import SYNTHESIS
from askwell.settings import Settings
from askwell.spec import ExperimentSpec

T = TypeVar("T")

MOST_AUTO_LABELS = 10_000
"""A job that is planned to pass this gets a linear learner, as `auto` would be slow."""


def default_learner(spec: ExperimentSpec, is_regression: bool, linear: bool) -> Learner:
    """`auto`, unless `linear` is asked for or a component needs what only another one gives."""
    strategies = (arm.strategy for arm in spec.strategies)
    components: list[Component] = [spec.scenario, *strategies, *spec.stop_when, *spec.watch]
    needs = spec.oracle.requirements().union(*(one.requirements() for one in components))
    if BAG_OUTPUTS in needs and not is_regression:
        return ByName(Learner).parse("multiple_instance")
    other = ByName(Learner).parse("ridge" if is_regression else "logistic")
    is_needed = needs & (other.provides - Auto.provides) or SYNTHESIS in spec.scenario.provides
    return other if linear or is_needed else Auto()


def serving(learner: Learner, metric: str, spec: ExperimentSpec) -> Learner:
    """The learner, told the metric if it is `auto` and has been told none.

    With `find`, `auto` stands for `screening`, unless a strategy needs what only it gives.
    """
    if isinstance(learner, Auto) and spec.find is not None:
        needs = (arm.strategy.requirements() for arm in spec.strategies)
        if not any(one & (Auto.provides - Screening.provides) for one in needs):
            return Screening()
    if isinstance(learner, Auto) and not learner.metric and metric in RARITY_POWERS:
        return learner.model_copy(update={"metric": metric})
    return learner


def auto_or_linear(
    named: Learner | None, settings: Settings, attempt: Callable[[bool], tuple[T, int]]
) -> T:
    """Check a job with its default learner, and again with a linear one if that is refused or slow.

    `attempt(linear)` gives the checked job and its most labels, or raises `InvalidInput`.
    """
    if named or settings.default_learner == "linear":
        return attempt(True)[0]
    refusal = None
    try:
        checked, labels = attempt(False)
        if labels <= MOST_AUTO_LABELS:
            return checked
    except InvalidInput as error:
        refusal = error
    try:
        return attempt(True)[0]
    except InvalidInput:
        if refusal:
            raise refusal from None
        return checked
