"""The seam at which a slow scoring step is shared out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from askwell.numerics.arrays import Floats

BLOCK_SECONDS = 0.04
"""The expected time of a block. Block bounds follow from it and the problem's size alone,
because cutting a matrix product elsewhere would change its last bits."""


@dataclass(frozen=True)
class ScoringStep:
    """Blocks of scores that any process which has replayed the same log can compute."""

    round: int
    call: int
    """Counts the round's earlier steps, as a strategy may score more than once."""
    block_count: int
    compute: Callable[[int], Floats]


Sharer: TypeAlias = Callable[[ScoringStep], list[Floats]]


def compute_alone(step: ScoringStep) -> list[Floats]:
    return [step.compute(block) for block in range(step.block_count)]
