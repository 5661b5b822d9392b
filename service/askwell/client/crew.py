"""The workers of a run in this process: one thread, and more processes once they would pay.

The processes are plain children that never import the user's script, so it needs no `__main__`
guard. One that cannot load the specification, as when a class was defined in a notebook, leaves
the work to the thread.
"""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

from threadpoolctl import threadpool_limits

from askwell.client.scratch import opened
from askwell.execution import recovery
from askwell.execution.work import work_until_idle
from askwell.execution.worker import Worker, name_prefix
from askwell.usecases.service import Service

_IDLE_SECONDS = 0.05
_ORDERS = "orders.pickle"


class Crew:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1, "askwell")
        self._processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        self._working = self._thread.submit(_work, self._service, self._stopping)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for process in self._processes:
            process.kill()
            process.communicate()
        self._thread.shutdown()

    def reinforce(self, count: int) -> None:
        orders = self._service.settings.home / _ORDERS
        try:
            orders.write_bytes(pickle.dumps((self._service.settings, self._service.cache.pinned)))
        except (pickle.PicklingError, AttributeError, TypeError):
            return
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        for _ in range(count):
            with suppress(OSError):
                self._processes.append(
                    subprocess.Popen(
                        [sys.executable, "-P", "-m", __name__, orders],
                        env=environment,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                    )
                )

    def attend(self, seconds: float) -> None:
        """Wait, then take back the trials of any process that has died."""
        with suppress(TimeoutError):
            self._working.result(seconds)
        for process in [one for one in self._processes if one.poll() is not None]:
            self._processes.remove(process)
            process.communicate()
            recovery.bury(self._service, name_prefix(process.pid))


def _work(service: Service, stopping: threading.Event) -> None:
    with threadpool_limits(1), closing(Worker(service, stopping.is_set)) as worker:
        while not stopping.is_set():
            work_until_idle(worker)
            stopping.wait(_IDLE_SECONDS)


def _reinforce_parent(orders: Path) -> None:
    def end_with_parent() -> None:
        sys.stdin.read()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    settings, pinned = pickle.loads(orders.read_bytes())
    with opened(settings) as service:
        service.cache.pinned |= pinned
        _work(service, threading.Event())


if __name__ == "__main__":
    _reinforce_parent(Path(sys.argv[1]))
