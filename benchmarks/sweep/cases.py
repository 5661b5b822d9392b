"""A case is one strategy with one learner on one kind of data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from askwell.core.bags import BAG_OUTPUTS
from askwell.core.capabilities import BAGS, FIND, REAL_TARGETS, SEVERAL_TASKS, TWO_CLASSES
from askwell.core.component import ByName, registered
from askwell.core.learner import Learner
from askwell.core.scenario import Scenario
from askwell.core.strategy import Strategy
from askwell.errors import InvalidInput
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.trials.check import check
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse
from benchmarks.sweep.inputs import dataset

BUDGET = 100
BATCH = 10
_CHECKED_ROWS = 200
_SETTINGS = Settings(default_learner="auto")
_FIRST_LEARNERS = {"dense": ("logistic", "ridge"), "sparse": ("naive_bayes", "logistic", "ridge")}
_TASKS = {
    BAGS: "bags",
    BAG_OUTPUTS: "bags",
    SEVERAL_TASKS: "several",
    REAL_TARGETS: "real",
    FIND: "two",
}


@dataclass(frozen=True)
class Case:
    arm: dict[str, Any]
    learner: str
    kind: str
    task: str
    batch_size: int
    options: dict[str, Any]
    """The rest of the specification."""

    @property
    def method(self) -> str:
        return " ".join(value for value in self.arm.values() if isinstance(value, str))

    @property
    def title(self) -> str:
        batches = f" in batches of {self.batch_size}" * (self.batch_size > 1)
        finding = ", finding" * ("find" in self.options)
        return f"{self.method}{batches}, {self.learner}, {self.kind}{finding}"

    def spec(self, rows: int, seed: int, budget: int = BUDGET) -> ExperimentSpec:
        """Raises `InvalidInput` if askwell refuses the case."""
        given = {"datasets": ["given"], "strategies": [self.arm], "learner": self.learner}
        given |= {"batch_size": self.batch_size, "budget": budget, "seed": seed, **self.options}
        data = dataset(self.kind, self.task, rows, seed)
        return check(parse(ExperimentSpec, given), [data], _SETTINGS).spec

    def start(self, spec: ExperimentSpec, rows: int) -> tuple[Repeat, Simulation]:
        """Split the rows and prepare their features, with nothing kept from an earlier trial."""
        repeat = Repeat(spec, dataset(self.kind, self.task, rows, spec.seed), 0)
        return repeat, Simulation(repeat, spec.strategies[0])


def chosen(words: list[str], title: str) -> bool:
    """Whether a title holds any of `words`; those joined by `+` must all be there."""
    return not words or any(all(part in title for part in word.split("+")) for word in words)


def learners_for(strategy: Strategy, kind: str) -> list[str]:
    """All learners, the most usual for this strategy and kind of data first."""
    own = [learner.name] if (learner := strategy.default_learner()) else []
    return list(dict.fromkeys([*own, *_FIRST_LEARNERS[kind], *registered(Learner)]))


def accepted(arm: dict[str, Any], learner: str, kind: str, batch_size: int = 1) -> Iterator[Case]:
    """The case, on a task and in a scenario that suit it; nothing if askwell refuses it."""
    scenarios = registered(Scenario)
    needs = ByName(Strategy).parse(arm).requirements() | registered(Learner)[learner].needs
    tasks = [task for need, task in _TASKS.items() if need in needs][:1]
    offering = [name for name in ("pool", *scenarios) if scenarios[name].provides & needs]
    scenario = [*offering, "pool"][0]
    # A peer must meet a stream's rows in the same order.
    options = {"scenario": {"name": scenario} | ({"order": "file"} if scenario == "stream" else {})}
    options |= {"find": "True"} if FIND in needs else {}
    for task in tasks or (["two", "line"] if TWO_CLASSES in needs else ["classes"]):
        case = Case(arm, learner, kind, task, batch_size, options)
        try:
            case.spec(_CHECKED_ROWS, 0)
        except InvalidInput:
            continue
        yield case
        return
