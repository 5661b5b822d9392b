"""How well a search for one class is going, from the order in which rows have been read."""

from collections.abc import Iterable
from math import ceil, nan

from askwell.numerics.arrays import Mask

USUAL_RECALL = 0.95
"""The recall at which screening studies compare the work done."""


class SearchProgress:
    """Running scores of a search. A wanted row is found once it is read and labelled as wanted.

    Recall and the rows read include the initial rows. The scores of the order leave them out, as
    ASReview does, and take the unread rows to follow in random order.
    """

    def __init__(self, is_wanted: Mask, initial: Iterable[tuple[int, bool]]) -> None:
        """`initial` has each initial row, and whether it was labelled as wanted."""
        self._is_wanted = is_wanted
        self._rows, self._wanted = len(is_wanted), int(is_wanted.sum())
        self._enough = ceil(USUAL_RECALL * self._wanted - 1e-9)
        self.read = self.found = self._met = 0
        self._read_to_95 = nan
        self._start_order()
        for row, is_claimed in initial:
            self.add(row, is_claimed)
        self._start_order()

    def _start_order(self) -> None:
        self._first_read, self._first_met = self.read, self._met
        self._precisions, self._inversions = 0.0, 0

    def add(self, row: int, is_claimed: bool) -> None:
        """Take in one more row, and whether it was labelled as wanted."""
        self.read += 1
        if not self._is_wanted[row]:
            return
        self._met += 1
        self.found += is_claimed
        position, met = self.read - self._first_read, self._met - self._first_met
        self._precisions += met / position
        self._inversions += position - met
        if is_claimed and self.found == self._enough:
            self._read_to_95 = self.read

    @property
    def is_complete(self) -> bool:
        """Whether every wanted row has been read."""
        return self._met == self._wanted

    @property
    def recall(self) -> float:
        return self.found / self._wanted if self._wanted else nan

    @property
    def wss_95(self) -> float:
        """The share of rows that is unread at 95% recall, less the 5% of a random order."""
        return USUAL_RECALL - self._read_to_95 / self._rows

    @property
    def recall_loss(self) -> float:
        """The share of pairs of a wanted and another row in which the other is read first."""
        wanted, left = self._wanted - self._first_met, self._wanted - self._met
        others = self._rows - self._first_read - wanted
        unread_others = self._rows - self.read - left
        expected = self._inversions + left * (others - unread_others / 2)
        return expected / (wanted * others) if wanted * others else nan

    @property
    def average_precision(self) -> float:
        """The mean precision at each wanted row, counting 0 for those that are unread."""
        wanted = self._wanted - self._first_met
        return self._precisions / wanted if wanted else nan
