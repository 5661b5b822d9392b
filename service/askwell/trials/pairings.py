"""Which components would work in an unfinished specification."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from askwell.core.component import Component, ComponentT, registered
from askwell.core.dataset import Dataset
from askwell.core.learner import Learner
from askwell.core.oracle import Oracle
from askwell.core.scenario import Scenario
from askwell.core.setting import Setting
from askwell.core.stopping import StoppingRule
from askwell.core.strategy import Strategy
from askwell.evaluation.metrics import METRICS
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.check import complaint, metric_complaint, prepared
from askwell.trials.planning import plan_for, setting_for

_ANY_ARM = Arm.model_validate("random")


class Draft(ExperimentSpec):
    """A specification that needs no strategies yet. Any that it has change nothing."""

    strategies: tuple[Arm, ...] = Field((), max_length=100)


class Pairings(BaseModel):
    """For each component with its default parameters: null if it would work, or else why not."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    learners: dict[str, str | None]
    strategies: dict[str, str | None]
    oracles: dict[str, str | None]
    stopping_rules: dict[str, str | None]
    scenarios: dict[str, str | None]
    metrics: dict[str, str | None]
    other_learner: dict[str, str]
    """For strategies that the draft's learner rules out, the quickest that would do instead."""
    spec: dict[str, Any]
    """The draft, with every default filled in."""


def pairings(draft: Draft, datasets: Sequence[Dataset]) -> Pairings:
    trier = _Trier(draft, datasets)
    spec = trier.spec
    learners = _verdicts(Learner, lambda one: trier.complaint(one, spec, learner=one))
    strategies = _verdicts(Strategy, trier.of_strategy)
    usable = [one for name, one in _defaults(Learner).items() if not learners[name]]
    usable.sort(key=trier.fit_seconds)
    other_learner = {
        name: learner.name
        for name, strategy in _defaults(Strategy).items()
        if strategies[name] and (learner := trier.learner_for(strategy, usable))
    }

    def in_place_of(field: str) -> Callable[[Component], str | None]:
        return lambda one: trier.complaint(one, spec.model_copy(update={field: one}))

    return Pairings(
        learners=learners,
        strategies=strategies,
        oracles=_verdicts(Oracle, in_place_of("oracle")),
        scenarios=_verdicts(Scenario, in_place_of("scenario")),
        stopping_rules=_verdicts(StoppingRule, lambda one: trier.complaint(one, spec)),
        metrics={
            name: _first(metric_complaint(name, setting) for setting in trier.settings(spec))
            for name in METRICS
        },
        other_learner=other_learner,
        spec=spec.model_dump(mode="json"),
    )


class _Trier:
    """Tries components in a draft, on each of its data sets."""

    def __init__(self, draft: Draft, datasets: Sequence[Dataset]) -> None:
        self.spec, splits = prepared(draft, datasets)
        self._data = list(zip(datasets, splits, strict=True))
        self._known: dict[str, list[Setting]] = {}

    def settings(self, spec: ExperimentSpec, **of_arm: Component | None) -> list[Setting]:
        plan = plan_for(spec, _ANY_ARM.model_copy(update=of_arm))
        # Making a setting reads the data, and most strategies would get the same one.
        key = repr((plan.learner, spec.scenario, spec.oracle))
        if key not in self._known:
            self._known[key] = [setting_for(spec, plan, *one) for one in self._data]
        return [replace(setting, plan=plan) for setting in self._known[key]]

    def complaint(
        self, component: Component, spec: ExperimentSpec, **of_arm: Component | None
    ) -> str | None:
        return _first(complaint(component, setting) for setting in self.settings(spec, **of_arm))

    def of_strategy(self, strategy: Strategy, learner: Learner | None = None) -> str | None:
        """A strategy may adapt the learner, which then has to fit too."""
        return _first(
            complaint(component, setting)
            for setting in self.settings(self.spec, strategy=strategy, learner=learner)
            for component in (strategy, setting.plan.learner)
        )

    def fit_seconds(self, learner: Learner) -> float:
        return sum(
            learner.fit_seconds(at.shape) for at in self.settings(self.spec, learner=learner)
        )

    def learner_for(self, strategy: Strategy, learners: Iterable[Learner]) -> Learner | None:
        return next((one for one in learners if not self.of_strategy(strategy, one)), None)


def _defaults(base: type[ComponentT]) -> dict[str, ComponentT]:
    """The components of a family that have a default for every parameter."""
    return {
        name: component(name=name)
        for name, component in registered(base).items()
        if not any(field.is_required() for field in component.model_fields.values())
    }


def _verdicts(
    base: type[ComponentT], judge: Callable[[ComponentT], str | None]
) -> dict[str, str | None]:
    """Nothing is held against a component that cannot be tried until it is given parameters."""
    tried = {name: judge(component) for name, component in _defaults(base).items()}
    return {name: tried.get(name) for name in registered(base)}


def _first(complaints: Iterable[str | None]) -> str | None:
    return next(filter(None, complaints), None)
