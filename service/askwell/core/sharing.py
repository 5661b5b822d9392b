"""Cutting a scoring step into blocks that several workers can compute.

Block bounds follow from the problem's shape alone, never from the clock, because cutting a matrix
product elsewhere would change its last bits. Only whether to offer the blocks is decided by timing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, isfinite
from typing import TypeAlias

from askwell.numerics.arrays import Floats

BLOCK_VALUES = 2**25
"""How many intermediate values one block computes, where a strategy says how many it needs."""
_MOST_REFIT_BLOCKS = 256


@dataclass(frozen=True)
class ScoringStep:
    """Blocks of scores that any process which has replayed the same log can compute."""

    round: int
    call: int
    """Counts the round's earlier steps, as a strategy may score more than once."""
    block_count: int
    compute: Callable[[int], Floats]
    """The scores of one block, given its number."""
    candidates: int
    """In all blocks together."""


Sharer: TypeAlias = Callable[[ScoringStep], list[Floats]]


def compute_alone(step: ScoringStep) -> list[Floats]:
    """The scores of every block, computed in this process."""
    return [step.compute(block) for block in range(step.block_count)]


def count_blocks(candidates: int, values_each: float) -> int:
    """Blocks for `candidates` that each need `values_each` values; `inf` stands for a refit."""
    if not isfinite(values_each):
        return _MOST_REFIT_BLOCKS
    return ceil(candidates * values_each / BLOCK_VALUES)
