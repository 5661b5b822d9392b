"""Timing one case on both inputs, beside its peers."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from statistics import mean, median
from time import process_time
from typing import NamedTuple, TypeVar

from numba.core.event import install_recorder
from sklearn import config_context
from threadpoolctl import threadpool_limits

from askwell.errors import InvalidInput
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from benchmarks.sweep.cases import Case
from benchmarks.sweep.inputs import SIZES
from benchmarks.sweep.peers import Peer, Task, peers_of

T = TypeVar("T")

LONGEST_SECONDS = 30
"""A trial that is expected to take longer is left out."""
_SHORT_SECONDS = 0.04
_SLOW_ROUND_SECONDS = 0.1


class Timing(NamedTuple):
    rows: int
    rounds: int
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.peer_seconds and self.peer_seconds / self.seconds


class Timed(NamedTuple):
    case: Case
    timings: list[Timing]
    failure: str = ""

    @property
    def growth(self) -> float | None:
        """Per round, where a stream or a search made the large trial the longer one."""
        if len(self.timings) < 2:
            return None
        small, large = self.timings
        return large.seconds / small.seconds / max(1, (large.rounds + 1) / (small.rounds + 1))


def start_process() -> None:
    warnings.simplefilter("ignore")
    threadpool_limits(1)


def time_case(case: Case) -> Timed:
    timings: list[Timing] = []
    has_quick_peer = True
    for rows in SIZES:
        try:
            spec, estimate = case.checked(rows).spec, case.estimate(rows)
            if estimate > LONGEST_SECONDS:
                break
            work = partial(_run, spec, case.dataset(rows))
            seconds, (repeat, trial) = _warm(work)
            if seconds < _SHORT_SECONDS:
                seconds = median([seconds, _clock(work)[0], _clock(work)[0]])
            peers = peers_of(case.method, Task(repeat, trial)) if has_quick_peer else []
            with config_context(assume_finite=True, skip_parameter_validation=True):
                peer_seconds, peer = min(map(_time_peer, peers), default=(None, ""))
        except InvalidInput:
            break
        except Exception as failure:
            return Timed(case, timings, repr(failure))
        timings.append(Timing(rows, trial.rounds, seconds, peer, peer_seconds))
        has_quick_peer = (peer_seconds or 0) < _SLOW_ROUND_SECONDS * (trial.rounds + 1)
    return Timed(case, timings)


def _run(spec, dataset) -> tuple[Repeat, Simulation]:
    repeat = Repeat(spec, dataset, 0)
    return repeat, Simulation(repeat, spec.strategies[0]).finish()


def _clock(work: Callable[[], T]) -> tuple[float, T]:
    started = process_time()
    result = work()
    return process_time() - started, result


def _warm(work: Callable[[], T]) -> tuple[float, T]:
    """The CPU time of a run in which nothing was imported or compiled."""
    modules = len(sys.modules)
    with install_recorder("numba:compiler_lock") as compiling:
        timing = _clock(work)
    return _clock(work) if compiling.buffer or len(sys.modules) > modules else timing


def _time_peer(build: Callable[[], Peer]) -> tuple[float, str]:
    """A whole trial's time, from the first round and from up to four spread over the rest."""

    def round_seconds(peer: Peer, earlier_rounds: int) -> float:
        labelled = peer.task.labelled(earlier_rounds)
        learning, _ = _clock(lambda: peer.learn(labelled))
        choosing, _ = _clock(lambda: peer.choose(labelled))
        fits.append(learning)
        return learning + peer.scale * choosing

    fits: list[float] = []
    _, (first, peer) = _warm(lambda: (round_seconds(peer := build(), 0), peer))
    later = max(peer.task.trial.rounds - 1, 0)
    count = min(later, 1 if first > _SLOW_ROUND_SECONDS else 4)
    timed = [round_seconds(peer, 1 + int(later * (at + 0.5) / count)) for at in range(count)]
    # The last answer is learned from too.
    return first + later * mean(timed or [0]) + fits[-1], peer.name
