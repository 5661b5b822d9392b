"""The campaigns' runs that a worker keeps between their answers, within its memory limit."""

import gc
from typing import Any

_MOST_KEPT = 3


class KeptCampaigns:
    """Runs by campaign id, each with its expected memory. The least recently used goes first."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Any, float]] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def take(self, campaign_id: str) -> Any:
        """Remove and return a campaign's run, or None if it is not kept."""
        return self._kept.pop(campaign_id, (None, 0))[0]

    def keep(self, campaign_id: str, run: Any, memory_bytes: float) -> None:
        self._kept[campaign_id] = run, memory_bytes
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]

    def shrink_to(self, memory_bytes: float) -> None:
        """Drop runs until the others need at most so much. A dropped one is replayed when due."""
        before = len(self._kept)
        while self._kept and sum(size for _, size in self._kept.values()) > memory_bytes:
            del self._kept[next(iter(self._kept))]
        if len(self._kept) < before:
            gc.collect()
