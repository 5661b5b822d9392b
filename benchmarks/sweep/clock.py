"""CPU time on one thread, without imports and compiling."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from time import process_time
from typing import TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
from numba.core.event import install_recorder
from threadpoolctl import threadpool_limits

T = TypeVar("T")
_SHORT_SECONDS = 0.04


def warm(work: Callable[[], T]) -> T:
    """The result of a run in which nothing was imported or compiled."""
    modules = len(sys.modules)
    with install_recorder("numba:compiler_lock") as compiling:
        result = work()
    if not compiling.buffer and len(sys.modules) == modules:
        return result
    threadpool_limits(1)  # An import may have brought another thread pool.
    return work()


def cpu_seconds(work: Callable[[], T]) -> tuple[float, T]:
    """The time of a warm run, or the median of three short ones, and the result."""

    def once() -> tuple[float, T]:
        started = process_time()
        result = work()
        return process_time() - started, result

    seconds, result = warm(once)
    if seconds < _SHORT_SECONDS:
        seconds = median([seconds, once()[0], once()[0]])
    return seconds, result


def on_cores(work: Callable[..., T], cases: Iterable, processes: int) -> Iterator[T]:
    """`map(work, cases)` in so many processes; with one, in this process."""
    if processes == 1:
        with warnings.catch_warnings(), threadpool_limits(1):
            _start_process()
            yield from map(work, cases)
        return
    with ProcessPoolExecutor(processes, get_context("spawn"), _start_process) as pool:
        yield from pool.map(work, cases)


def _start_process() -> None:
    warnings.simplefilter("ignore")
    threadpool_limits(1)
