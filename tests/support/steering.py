"""Timing a fault by telling the trials when to wait, and not by watching them."""

from tests.support.processes import wait_until
from tests.support.services import paced


class Steering:
    """Steers the fault plug-in's `steered` strategy, through files in one folder.

    What the API shows of a trial can be a second old, and trials change hands between time slices,
    so a signal aimed by it may hit a worker that holds nothing.
    """

    def __init__(self, folder):
        self._folder = folder
        self.strategy = {"name": "steered", "folder": str(folder)}

    def spec(self, blocks=1, **changes):
        return paced(0, strategies=[self.strategy | {"blocks": blocks}]) | changes

    def slow_down(self):
        (self._folder / "slow").touch()

    def speed_up(self):
        (self._folder / "slow").unlink()

    def hold(self, process):
        """Keep one of a command's workers inside a slow, partly stored trial. Return its id."""
        request = self._folder / f"hold-{process.pid}"
        request.touch()
        return int(wait_until(request.read_text))

    def release(self, process):
        (self._folder / f"hold-{process.pid}").unlink()
