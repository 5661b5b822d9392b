"""Which components would work in an unfinished specification."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from askwell.core.component import Component, ComponentT, registered
from askwell.core.dataset import Dataset
from askwell.core.learner import Learner
from askwell.core.oracle import Oracle
from askwell.core.scenario import Scenario
from askwell.core.stopping import StoppingRule
from askwell.core.strategy import Strategy
from askwell.documented import Documented
from askwell.evaluation.metrics import METRICS
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.check import prepared
from askwell.trials.incompatibilities import (
    metric_incompatibility,
    why_incompatible,
    with_default_parameters,
)
from askwell.trials.planning import TrialContext, context_for, plan_for, with_defaults

_USUAL_LEARNERS = {
    name: rank
    for rank, name in enumerate(
        ("auto", "logistic", "ridge", "naive_bayes", "svm", "gaussian_process")
    )
}
_ANY_ARM = Arm.model_validate("random")


class Draft(ExperimentSpec):
    """A specification that needs no strategies yet. Any that it has change nothing."""

    strategies: tuple[Arm, ...] = Field((), max_length=100)


class Pairings(Documented):
    """For each component with its default parameters: null if it would work, or else why not."""

    learners: dict[str, str | None]
    strategies: dict[str, str | None]
    oracles: dict[str, str | None]
    stopping_rules: dict[str, str | None]
    scenarios: dict[str, str | None]
    metrics: dict[str, str | None]
    other_learner: dict[str, str]
    """For strategies that the draft's learner rules out, the most usual that would do instead."""
    spec: dict[str, Any]
    """The draft, with every default filled in."""


def pairings(draft: Draft, datasets: Sequence[Dataset], linear: bool = False) -> Pairings:
    """Try every known component in the draft, for the form's menus. See `with_defaults`."""
    checker = _DraftChecker(draft, datasets, linear)
    learners = _incompatibilities(Learner, lambda one: checker.why_incompatible(one, learner=one))
    strategies = _incompatibilities(Strategy, checker.of_strategy)
    usable = [one for name, one in with_default_parameters(Learner).items() if not learners[name]]
    usable.sort(key=lambda one: _USUAL_LEARNERS.get(one.name, len(_USUAL_LEARNERS)))
    contexts = checker.contexts()
    return Pairings(
        learners=learners,
        strategies=strategies,
        oracles=_incompatibilities(Oracle, lambda one: checker.why_incompatible(one, oracle=one)),
        scenarios=_incompatibilities(
            Scenario, lambda one: checker.why_incompatible(one, scenario=one)
        ),
        stopping_rules=_incompatibilities(StoppingRule, checker.why_incompatible),
        metrics={
            name: _first(metric_incompatibility(name, at) for at in contexts) for name in METRICS
        },
        other_learner={
            name: learner.name
            for name, strategy in with_default_parameters(Strategy).items()
            if strategies[name] and (learner := checker.learner_for(strategy, usable))
        },
        spec=checker.filled.model_dump(mode="json"),
    )


class _DraftChecker:
    """Tries changes to a draft, on each of its data sets."""

    def __init__(self, draft: Draft, datasets: Sequence[Dataset], linear: bool) -> None:
        self._draft, self._datasets, self._linear = draft, datasets, linear
        self.filled, self._splits = prepared(
            draft.model_copy(update={"strategies": ()}), datasets, linear
        )
        self._known: dict[str, list[TrialContext]] = {}

    def contexts(self, arm: Arm = _ANY_ARM, **changes: Component) -> list[TrialContext]:
        # Defaults are filled in afresh, as a strategy or a scenario may bring its own learner.
        changed = self._draft.model_copy(update={"strategies": (arm,), **changes})
        spec = with_defaults(changed, self._datasets, self._linear)
        plan = plan_for(spec, spec.strategies[0])
        # Making a context reads the data, and most strategies would get the same one.
        key = repr((plan.learner, plan.encoder, plan.scenario, spec.oracle))
        if key not in self._known:
            data = zip(self._datasets, self._splits, strict=True)
            self._known[key] = [context_for(spec, plan, *one) for one in data]
        return [replace(context, plan=plan) for context in self._known[key]]

    def why_incompatible(self, component: Component, **changes: Component) -> str | None:
        return _first(why_incompatible(component, at) for at in self.contexts(_ANY_ARM, **changes))

    def of_strategy(self, strategy: Strategy, learner: Learner | None = None) -> str | None:
        """A strategy may bring or adapt a learner, which then has to fit too."""
        arm = _ANY_ARM.model_copy(update={"strategy": strategy, "learner": learner})
        return _first(
            why_incompatible(component, context)
            for context in self.contexts(arm)
            for component in (strategy, context.plan.learner)
        )

    def learner_for(self, strategy: Strategy, learners: Iterable[Learner]) -> Learner | None:
        return next((one for one in learners if not self.of_strategy(strategy, one)), None)


def _incompatibilities(
    base: type[ComponentT], judge: Callable[[ComponentT], str | None]
) -> dict[str, str | None]:
    """Nothing is held against a component that cannot be tried until it is given parameters."""
    tried = {name: judge(component) for name, component in with_default_parameters(base).items()}
    return {name: tried.get(name) for name in registered(base)}


def _first(incompatibilities: Iterable[str | None]) -> str | None:
    return next(filter(None, incompatibilities), None)
