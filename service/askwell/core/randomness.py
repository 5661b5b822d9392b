"""Seeded random generators, keyed by purpose, so that no draw depends on earlier ones."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np


@dataclass(frozen=True)
class Randomness:
    """The source of every draw in one repeat of an experiment."""

    seed: int
    repeat: int

    def generator(self, purpose: str, *keys: int) -> np.random.Generator:
        """A fresh generator; equal arguments give equal draws. Keys may not be negative."""
        spawn_key = (self.repeat, crc32(purpose.encode()), *keys)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=spawn_key))
