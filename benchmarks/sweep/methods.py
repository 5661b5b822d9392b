"""Every strategy and learner of the catalogue: the time of a trial, and how it grows with rows.

Each strategy runs with its usual learner and with `auto`, and each learner with `margin` and
`recommended`. A trial buys 100 labels, or fewer where the rounds after the first take over a tenth
of `--seconds`.
"""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from math import inf
from time import process_time
from typing import NamedTuple

from askwell.core.component import ByName, registered
from askwell.core.learner import Learner
from askwell.core.strategy import Strategy
from askwell.errors import InvalidInput
from benchmarks.sweep.cases import BATCH, Case, accepted, chosen, learners_for
from benchmarks.sweep.clock import cpu_seconds, on_cores, warm
from benchmarks.sweep.inputs import KINDS
from benchmarks.sweep.report import print_head, print_row, times, verdict
from benchmarks.timing import duration

LINEAR_GROWTH = 20
"""Ten times the rows, and as much again for leaving the processor's cache."""
_POWERS = {
    # These relate every row to every other, or to a sample that is larger than the small input.
    **dict.fromkeys(("facility_location", "fisher", "harmonic", "hierarchical", "s2"), 2),
    **dict.fromkeys(("information_density", "mcpal", "probcover", "typiclust"), 2),
    # These invert the graph's Laplacian.
    **dict.fromkeys(("harmonic_eer", "tsa"), 3),
}
"""The power of the rows that a method's time must grow with, where that is not 1."""
_CUBIC_SHARE = 0.4
_IN_BATCHES = {
    *("angle_diversity", "badge", "core_set", "discriminative_batch", "facility_location"),
    *("fisher", "mclu_ecbd", "probcover", "typiclust"),
}
_NOT_TIMED = {"skactiveml", "setfit"}
"""They would only time another library."""
_SHOWN = 15


class Timed(NamedTuple):
    case: Case
    rounds: int
    small_seconds: float
    large_seconds: float | None
    """None if the large input is past the method's limit."""
    round_seconds: float
    """Of a round after the first, on the largest input that it takes."""

    @property
    def growth(self) -> float:
        return (self.large_seconds or 0) / self.small_seconds

    @property
    def excess_growth(self) -> float:
        power = max(_POWERS.get(name, 1) for name in (self.case.arm["name"], self.case.learner))
        return self.growth / (LINEAR_GROWTH * 10 ** (power - 1))


def cases() -> Iterator[Case]:
    for name in registered(Strategy):
        arm, batch_size = {"name": name}, BATCH if name in _IN_BATCHES else 1
        strategy = ByName(Strategy).parse(arm) if name not in _NOT_TIMED else None
        for kind in KINDS if strategy else ():
            usual = (accepted(arm, one, kind, batch_size) for one in learners_for(strategy, kind))
            yield from islice(chain.from_iterable(usual), 1)
            yield from accepted(arm, "auto", kind, batch_size) if strategy.uses_model else ()
    for learner in sorted(set(registered(Learner)) - _NOT_TIMED):
        for kind in (*KINDS, "encoded") if learner in ("auto", "logistic", "screening") else KINDS:
            yield from accepted({"name": "margin"}, learner, kind)
            for case in accepted({"name": "recommended"}, learner, kind):
                yield case
                if learner == "auto":
                    yield replace(case, batch_size=BATCH)


def time_case(options: Namespace, case: Case) -> Timed:
    """The large trial runs until its time is up, and the small one for as many rounds."""

    def trial_on(rows: int, rounds: float, seconds: float = inf):
        (_, trial), ends = case.start(specs[rows], rows), []
        while trial.rounds < rounds and trial.step():
            ends.append(process_time())
            if ends[-1] - ends[0] > seconds:
                break
        return trial.rounds, (ends[-1] - ends[0]) / (len(ends) - 1) if len(ends) > 1 else 0

    share = _CUBIC_SHARE if _POWERS.get(case.arm["name"]) == 3 else 1
    (small, large), allowed = (int(share * rows) for rows in options.sizes), options.seconds / 10
    specs, large_seconds = {small: case.spec(small, options.seed)}, None
    rounds, each = warm(lambda: trial_on(small, 2))
    with suppress(InvalidInput):
        specs[large] = case.spec(large, options.seed)
        large_seconds, (rounds, each) = cpu_seconds(lambda: trial_on(large, inf, allowed))
    seconds, (done, _) = cpu_seconds(lambda: trial_on(small, rounds))
    # A stream or a search may end sooner on the small input.
    return Timed(case, rounds, seconds * (rounds + 1) / (done + 1), large_seconds, each)


def _print(heading: str, options: Namespace, timings) -> list[Timed]:
    sizes = (f"{rows:,} rows" for rows in options.sizes)
    print_head(heading, "Trial", "Rounds", *sizes, "Growth", "A later round")
    printed = []
    for one in timings:
        large = duration(one.large_seconds) if one.large_seconds else "refused"
        cells = duration(one.small_seconds), large, times(one.growth), duration(one.round_seconds)
        print_row(one.case.title, one.rounds, *cells)
        printed.append(one)
    return printed


def time_methods(options: Namespace) -> int:
    """Prints CPU times, and then the worst. Returns 1 if one grows too fast or was left out."""
    every = {case.title: case for case in cases()}
    wanted = [case for title, case in every.items() if chosen(options.words, title)]
    arriving = on_cores(partial(time_case, options), wanted, options.processes)
    heading = f"Methods, in CPU time (`harmonic_eer` and `tsa` on {_CUBIC_SHARE:.0%} of the rows)"
    timed = _print(heading, options, arriving)
    for heading, badness in {
        "Slowest rounds": lambda one: one.round_seconds,
        "Steepest growth for the method": Timed.excess_growth.fget,
    }.items():
        _print(heading, options, sorted(timed, key=badness, reverse=True)[:_SHOWN])
    steady = sum(one.excess_growth <= 1 for one in timed)
    missing = {*registered(Strategy), *registered(Learner)} - _NOT_TIMED
    missing -= {name for case in every.values() for name in (case.arm["name"], case.learner)}
    print()
    status = verdict(
        f"Growth that fits the method: {steady} of {len(timed)}.", steady == len(timed)
    )
    return status | verdict(f"Not timed: {', '.join(sorted(missing)) or 'nothing'}.", not missing)
