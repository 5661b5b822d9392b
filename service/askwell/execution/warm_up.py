"""Using the idle time of a worker or the API to get ready for the first experiment.

A thread runs the rehearsals while no task is in hand. It only loads machine code: a compilation
cannot be interrupted, and would hold up a task that came meanwhile. What is not yet on disk is
compiled by a separate process of the lowest priority, which one worker starts for all.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import structlog
from filelock import FileLock, Timeout
from numba.core.event import Listener, install_listener

from askwell import collector
from askwell.execution.process import exit_now
from askwell.execution.rehearsals import REHEARSALS, rehearse
from askwell.settings import Settings

log = structlog.get_logger()

_QUIET_SECONDS = 0.3
"""A shorter pause may only be the gap between two tasks."""
_POLL_SECONDS = 0.05


class _NotCompiled(BaseException):
    """No `except Exception` in a rehearsal can catch it."""


class _Closed(Exception):
    pass


class _RefuseToCompile(Listener):  # type: ignore[misc]
    """Raises `_NotCompiled` in the thread that made it, where numba would start to compile."""

    def __init__(self) -> None:
        self._thread = threading.current_thread()

    def on_start(self, event: Any) -> None:
        if threading.current_thread() is self._thread:
            raise _NotCompiled

    def on_end(self, event: Any) -> None:
        pass


class WarmUp:
    """A thread that runs each named rehearsal once, unless `closed` is set first."""

    def __init__(
        self,
        names: Sequence[str],
        settings: Settings,
        closed: threading.Event,
        is_busy: Callable[[], bool],
        freeze: Callable[[], None] = collector.freeze_survivors,
    ) -> None:
        """`freeze` is called after each rehearsal, for what that has imported."""
        self._names = names
        self._lock_file = settings.cache / "compiling.lock"
        self._is_busy, self._freeze, self._closed = is_busy, freeze, closed
        if settings.warm_up:
            threading.Thread(target=self._run, name="warm-up", daemon=True).start()

    def _run(self) -> None:
        try:
            self._wait_for_quiet()
            for name in self._names:
                if not self._rehearse(name):
                    self._compile_once(name)
                self._give_way()
                self._freeze()
            log.info("warmed up", rehearsals=list(self._names))
        except _Closed:
            pass
        except Exception as error:  # The first experiment is then slower, and that is all.
            log.warning("warming up failed", cause=repr(error))

    def _rehearse(self, name: str) -> bool:
        """False if it needs machine code that is not on disk."""
        with suppress(_NotCompiled), install_listener("numba:compile", _RefuseToCompile()):
            self._give_way()
            for _ in REHEARSALS[name]():
                self._give_way()
            return True
        return False

    def _compile_once(self, name: str) -> None:
        """Compile a rehearsal, or wait for the worker that does, and then load it."""
        lock, has_waited = FileLock(self._lock_file), False
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                has_waited = True
                self._pause()
        try:
            if has_waited and self._rehearse(name):
                return
            self._compile(name)
        finally:
            lock.release()
        if not self._rehearse(name):
            raise OSError("compiled code cannot be stored; set NUMBA_CACHE_DIR to a folder for it")

    def _compile(self, name: str) -> None:
        log.info("compiling", rehearsal=name)
        # -P: a user's `csv.py` in the working folder must not be imported.
        command = [sys.executable, "-P", "-m", __name__, name]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as compiler:
            if hasattr(os, "setpriority"):
                os.setpriority(os.PRIO_PROCESS, compiler.pid, 19)
            try:
                while compiler.poll() is None:
                    self._pause()
            finally:
                compiler.kill()
        if compiler.returncode:
            raise ChildProcessError(f"compiling ended with status {compiler.returncode}")

    def _give_way(self) -> None:
        if self._is_busy() or self._closed.is_set():
            self._wait_for_quiet()

    def _wait_for_quiet(self) -> None:
        last_busy = time.monotonic()
        while time.monotonic() < last_busy + _QUIET_SECONDS:
            self._pause()
            last_busy = time.monotonic() if self._is_busy() else last_busy

    def _pause(self) -> None:
        if self._closed.wait(_POLL_SECONDS):
            raise _Closed


def _compile_here(name: str) -> None:
    """The compiling process. Its standard input closes if the worker dies."""

    def stop_with_worker() -> None:
        os.read(0, 1)
        exit_now()

    threading.Thread(target=stop_with_worker, daemon=True).start()
    with suppress(KeyboardInterrupt):
        rehearse(name)
    exit_now()


if __name__ == "__main__":
    _compile_here(sys.argv[1])
