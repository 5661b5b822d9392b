"""Keeping Python's garbage collector away from objects that are known to stay.

The imported libraries are some 300,000 objects, and a full collection takes over 100 ms to walk
them. Frozen objects are left out of that walk; reference counting still frees them.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_FROZEN_BY_PYTHON = 5000
"""Python 3.12 itself freezes a few hundred objects."""


@contextmanager
def paused() -> Iterator[None]:
    """No automatic collection in the block."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """For the imports of a process that askwell owns: pause, then freeze everything for good."""
    with paused():
        yield
        gc.freeze()


def freeze_survivors() -> None:
    """Collect, then freeze for good. Call it with no job in memory: frozen cycles stay."""
    gc.collect()
    gc.freeze()


@contextmanager
def frozen() -> Iterator[None]:
    """For a user's process: freeze what exists now, until the block ends.

    Thawing cannot be selective, so a process that has frozen objects already is left alone.
    """
    if gc.get_freeze_count() > _FROZEN_BY_PYTHON:
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
