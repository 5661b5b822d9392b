"""A plug-in whose strategies take their time, or kill their worker, without using the CPU."""

import ctypes
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from askwell.core.strategy import Strategy
from askwell.strategies.uncertainty.sampling import Margin


class Paced(Margin):
    """Margin, with each round's scoring cut into blocks that each take a while."""

    name: Literal["paced"] = "paced"
    blocks: int = 1
    seconds: float = 0.0

    def score(self, state, candidates):
        time.sleep(self.seconds)
        return super().score(state, candidates)

    def block_count(self, state, candidates):
        return self.blocks


class Steered(Paced):
    """Waits as the files in `folder` say. See `tests.support.steering`."""

    name: Literal["steered"] = "steered"
    folder: str
    begun_here: ClassVar[object] = None

    def score(self, state, candidates):
        if Path(self.folder, "slow").exists():
            time.sleep(0.05)
        if state.round == 1:
            Steered.begun_here = state
        # So many slow rounds pass a checkpoint, which hands back the rest of a claimed batch.
        if state.round == 25 and state is Steered.begun_here:
            request = Path(self.folder, f"hold-{os.getpgrp()}")
            with suppress(FileNotFoundError), request.open("r+") as file:
                if not file.read():
                    print(os.getpid(), file=file, flush=True)
                    while os.fstat(file.fileno()).st_nlink:
                        time.sleep(0.05)
        return super().score(state, candidates)


class Deadly(Margin):
    """Kills its process in the second round."""

    name: Literal["deadly"] = "deadly"

    def score(self, state, candidates):
        if state.round == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().score(state, candidates)


class Stuck(Margin):
    """Spends ten minutes in a C call that keeps the GIL, so that not even a thread can run."""

    name: Literal["stuck"] = "stuck"

    def score(self, state, candidates):
        ctypes.PyDLL(None).sleep(600)


class OneSecond(Strategy):
    """Defines nothing but `score`, which takes a second for the whole pool."""

    name: Literal["one_second"] = "one_second"

    def score(self, state, candidates):
        time.sleep(len(candidates) / len(state.pool))
        return -state.model.predict_proba(candidates).max(axis=1)
