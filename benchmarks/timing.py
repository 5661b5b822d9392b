"""Timing two ways of doing one job, and printing them side by side."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Generic, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")


@dataclass(frozen=True)
class Timed(Generic[T]):
    seconds: float
    result: T


def timed(work: Callable[[], T], *, runs: int = 3, warm_up: bool = True) -> Timed[T]:
    """The median wall time of `work` on one thread, and what it last returned.

    Turn `warm_up` off for slow work, having run a small case of it instead.
    """
    if warm_up:
        work()
    seconds = []
    with threadpool_limits(1):
        for _ in range(runs):
            started = perf_counter()
            result = work()
            seconds.append(perf_counter() - started)
    return Timed(median(seconds), result)


class Comparison(NamedTuple):
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None
    """The least ratio that we accept."""
    difference: str
    """How far the two sides' answers are apart."""
    note: str = ""
    """Anything else that a reader must know, such as that the peer's time was scaled."""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.ratio < self.target


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def report(comparisons: Iterable[Comparison]) -> int:
    """Print a Markdown table, each row as it arrives. Returns an exit status: 1 on any miss."""
    print("| Work | askwell | Peer | Peer's time | Ratio | Target | Answers differ by | Note |")
    print("|---|--:|---|--:|--:|--:|---|---|")
    status = 0
    for row in comparisons:
        target = f"{row.target:,g}x{' MISSED' * row.is_missed}" if row.target else ""
        ratio = f"{row.ratio:,.{int(row.ratio < 100)}f}x"
        ours, theirs = duration(row.seconds), duration(row.peer_seconds)
        cells = (row.work, ours, row.peer, theirs, ratio, target, row.difference, row.note)
        print("|", " | ".join(cells), "|", flush=True)
        status |= row.is_missed
    return status
