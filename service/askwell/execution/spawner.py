"""Starting the local pool's processes. This module imports little, so that they can start early.

Each has a loky executor of its own, because a death breaks the whole executor. loky never imports
the user's script, so that needs no `__main__` guard.
"""

import os
import signal
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from askwell import collector
from askwell.execution.process import ONE_THREAD


class Spawner:
    """Starts worker processes, which stop at `close` or when this process dies.

    `spares` are started at once, to do their imports while this process does its own.
    """

    def __init__(self, is_silent: bool, spares: int = 0) -> None:
        self._is_silent = is_silent
        self._parent_alive, self._keep_alive = Pipe(duplex=False)
        self._spares = [self._spawn() for _ in range(spares)]
        for executor in self._spares:
            executor.submit(int)  # An executor starts its process with its first call.

    @property
    def spares(self) -> int:
        return len(self._spares)

    def take(self) -> Any:
        """The executor of a spare process, or else of a new one."""
        return self._spares.pop() if self._spares else self._spawn()

    def ask_to_stop(self) -> None:
        """Each process ends once it has handed its task back."""
        self._keep_alive.close()

    def close(self) -> None:
        self.ask_to_stop()
        while self._spares:
            self._spares.pop().shutdown(kill_workers=True)
        self._parent_alive.close()

    def _spawn(self) -> Any:
        from joblib.externals.loky import ProcessPoolExecutor

        setup = (self._parent_alive, self._is_silent)
        return ProcessPoolExecutor(1, initializer=_set_up, initargs=setup, env=ONE_THREAD)


def _set_up(parent_alive: Connection, is_silent: bool) -> None:
    """Runs in the new process."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # The parent says when to stop.
    for descriptor in (1, 2) if is_silent else ():
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    with collector.importing():
        from joblib.externals.loky import process_executor

        from askwell.execution import local_worker

    # loky would take a loaded data set for a leak, and restart the process.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    local_worker.stop_with_parent(parent_alive)
