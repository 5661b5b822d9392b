"""Places for requests that wait long for a worker."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

FEW_PLACES = 5
"""Leaves a server of eight threads some for the answers that those who wait depend on."""


class WaitingRoom:
    """Counts the waiting requests, and tells `on_change` of each new count.

    A server that can replace their threads offers many places. Any other has few to spare.
    """

    def __init__(
        self, places: int = FEW_PLACES, on_change: Callable[[int], None] | None = None
    ) -> None:
        self._places, self._on_change = places, on_change
        self._waiting = 0
        self._lock = threading.Lock()
        self._news = threading.Condition()

    @contextmanager
    def place(self, could_poll: bool = False) -> Iterator[bool]:
        """Hold a place for the block. Gives False if all are taken.

        A request that `could_poll` instead leaves the last few places to those that cannot.
        """
        has_place = self._change(1, self._places - FEW_PLACES * could_poll)
        try:
            yield has_place
        finally:
            if has_place:
                self._change(-1, self._places)

    def pause(self, seconds: float) -> None:
        """Sleep between two looks at the database, or until `announce` is called."""
        with self._news:
            self._news.wait(seconds)

    def announce(self) -> None:
        """Have those who wait look again, as a task has ended. Only local workers can tell."""
        with self._news:
            self._news.notify_all()

    def _change(self, by: int, limit: int) -> bool:
        with self._lock:
            if self._waiting + by > limit:
                return False
            self._waiting += by
            if self._on_change:
                self._on_change(self._waiting)
            return True
