"""Every strategy of the catalogue with each learner that suits it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from askwell.core.bags import BAG_OUTPUTS
from askwell.core.capabilities import BAGS, REAL_TARGETS, SEVERAL_TASKS, TWO_CLASSES
from askwell.core.component import ByName, registered
from askwell.core.dataset import Dataset
from askwell.core.learner import Learner
from askwell.core.scenario import Scenario
from askwell.core.strategy import Strategy
from askwell.errors import InvalidInput
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.trials.check import Checked, check
from askwell.trials.probe import trial_seconds
from askwell.validation import parse
from benchmarks.sweep.inputs import KINDS, SIZES, dataset

ROUNDS = (100, 30, 10, 2)
ROUNDS_SECONDS = 0.4
"""A trial gets the most rounds that are expected to take no longer than this on the large input."""
SLOWEST_SECONDS = 0.6
"""A learner that would need longer for the fewest rounds does not suit the strategy."""

_SETTINGS = Settings()
_PROBE_SECONDS = 0.05
_BATCH = 10
_IN_BATCHES = {
    *("angle_diversity", "badge", "core_set", "discriminative_batch", "facility_location"),
    *("fisher", "mclu_ecbd", "probcover", "typiclust"),
}
_VARIANTS = [
    ({"name": "committee", "measure": "mean_kl"}, 1),
    ({"name": "eer", "loss": "zero_one"}, 1),
    ({"name": "greedy_sampling", "distance": "inputs"}, 1),
    ({"name": "greedy_sampling", "distance": "targets"}, 1),
    ({"name": "margin"}, _BATCH),
    *(({"name": name}, 1) for name in ("badge", "core_set", "probcover", "typiclust")),
]
"""Timed with one learner, besides each strategy's defaults."""
_FIRST_LEARNERS = {"dense": ("logistic", "ridge"), "sparse": ("naive_bayes", "logistic", "ridge")}
_TASKS = {BAGS: "bags", BAG_OUTPUTS: "bags", SEVERAL_TASKS: "several", REAL_TARGETS: "real"}


@dataclass(frozen=True)
class Case:
    arm: dict[str, Any]
    learner: str
    kind: str
    task: str
    scenario: str
    batch_size: int
    seed: int
    budget: int = ROUNDS[0]

    @property
    def method(self) -> str:
        return " ".join(self.arm.values())

    @property
    def title(self) -> str:
        batches = f" in batches of {self.batch_size}" * (self.batch_size > 1)
        return f"{self.method}{batches}, {self.learner}, {self.kind}"

    def dataset(self, rows: int) -> Dataset:
        return dataset(self.kind, self.task, rows, self.seed)

    def checked(self, rows: int) -> Checked:
        names = ("learner", "scenario", "batch_size", "budget", "seed")
        spec = {name: getattr(self, name) for name in names}
        given = parse(ExperimentSpec, spec | {"datasets": ["given"], "strategies": [self.arm]})
        return check(given, [self.dataset(rows)], _SETTINGS)

    def estimate(self, rows: int) -> float:
        """Rough CPU seconds, by which trials are sized."""
        spec = self.checked(rows).spec
        try:
            return trial_seconds(spec, self.dataset(rows), spec.strategies[0], _PROBE_SECONDS)
        except TimeoutError:
            return inf


def chosen(words: list[str], title: str) -> bool:
    """Whether a title holds any of `words`; those joined by `+` must all be there."""
    return not words or any(all(part in title for part in word.split("+")) for word in words)


def cases(words: list[str], seed: int) -> Iterator[Case]:
    # An arm of scikit-activeml's would only time that library.
    names = [name for name in registered(Strategy) if name != "skactiveml"]
    arms = [({"name": name}, _BATCH if name in _IN_BATCHES else 1) for name in names]
    for arm, batch_size in [*arms, *_VARIANTS]:
        strategy = ByName(Strategy).parse(arm)
        needs_one = (arm, batch_size) in _VARIANTS or not _depends_on_learner(strategy)
        for kind in KINDS:
            for rank, case in enumerate(_accepted(arm, batch_size, kind, seed)):
                # However slow, each strategy runs with one learner and each learner with margin.
                is_needed = rank == 0 or strategy.name == "margin"
                if chosen(words, case.title) and (sized := _sized(case, is_needed)):
                    yield sized
                if needs_one:
                    break


def learners_for(strategy: Strategy, kind: str) -> list[str]:
    """All learners, the most usual for this strategy and kind of data first."""
    own = [learner.name] if (learner := strategy.default_learner()) else []
    return list(dict.fromkeys([*own, *_FIRST_LEARNERS[kind], *registered(Learner)]))


def _depends_on_learner(strategy: Strategy) -> bool:
    return strategy.uses_model or strategy.name in ("random", "recommended")


def _accepted(arm: dict[str, Any], batch_size: int, kind: str, seed: int) -> Iterator[Case]:
    strategy, scenarios = ByName(Strategy).parse(arm), registered(Scenario)
    for learner in learners_for(strategy, kind):
        needs = strategy.requirements() | registered(Learner)[learner].needs
        tasks = [task for need, task in _TASKS.items() if need in needs][:1]
        offering = [name for name in ("pool", *scenarios) if scenarios[name].provides & needs]
        for task in tasks or (["two", "line"] if TWO_CLASSES in needs else ["classes"]):
            case = Case(arm, learner, kind, task, [*offering, "pool"][0], batch_size, seed)
            try:
                case.checked(SIZES[0])
            except InvalidInput:
                continue
            yield case
            break


def _sized(case: Case, is_needed: bool) -> Case | None:
    budgets = [min(rounds * case.batch_size, ROUNDS[0]) for rounds in ROUNDS]
    trials = [replace(case, budget=budget) for budget in budgets]
    for rows in reversed(SIZES):
        try:
            least = trials[-1].estimate(rows)
        except InvalidInput:
            continue
        if least > SLOWEST_SECONDS and not is_needed:
            return None
        short = (one for one in trials[:-1] if one.estimate(rows) <= least + ROUNDS_SECONDS)
        return next(short, trials[-1])
