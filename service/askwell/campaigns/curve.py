"""A campaign's learning curve: earlier models' predictions, scored on the audit as it is now.

Every point is thus on the same rows, and two points can be compared row by row.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askwell.core.state import State
from askwell.numerics.arrays import Floats, Indices, Labels

_SPACING = 1.2
_FEWEST_LABELS = 5


class Checkpoint(NamedTuple):
    """The model of the first `labels` labels."""

    labels: int
    fingerprint: str
    predictions: Floats
    """For each audit row, answered or not, in ascending order of row."""


class Curve:
    """The stored checkpoints that still describe a run, in ascending order, and what they lack."""

    def __init__(
        self, state: State, classes: Sequence[str], audit_rows: Indices, stored: list[Checkpoint]
    ) -> None:
        self._state = state
        self._rows = state.problem.file_rows[state.evidence.rows]
        self._basis = hashlib.sha256(repr(tuple(classes)).encode() + audit_rows.tobytes())
        self.labels = len(self._rows)
        self.checkpoints = [
            one
            for one in sorted(stored, key=lambda one: one.labels)
            if one.labels <= self.labels and one.fingerprint == self._fingerprint(one.labels)
        ]

    def _fingerprint(self, labels: int) -> str:
        """A hash of the first rows labelled. It ignores their labels, so corrections keep it."""
        digest = self._basis.copy()
        digest.update(self._rows[:labels].tobytes())
        return digest.hexdigest()[:16]

    def checkpoint(self, labels: int, predictions: Labels) -> Checkpoint:
        """A checkpoint of the audit `predictions` of the model of the first `labels` labels."""
        return Checkpoint(labels, self._fingerprint(labels), predictions.astype(np.float64))

    @property
    def is_due(self) -> bool:
        """Whether the current model should be kept as a checkpoint."""
        last = self.checkpoints[-1].labels if self.checkpoints else 0
        return self.labels >= max(_SPACING * last, _FEWEST_LABELS)

    def gaps(self) -> list[int]:
        """Numbers of labels that need a fit, as after an import; the largest first."""
        known, gaps, labels = [one.labels for one in self.checkpoints], [], self.labels // 2
        while labels >= 2 * _FEWEST_LABELS:
            if not any(labels // 2 < other <= labels for other in known):
                gaps.append(labels)
            labels //= 2
        return gaps

    def earliest(self, labels: int) -> Indices:
        """Positions of the first labels. Those that came together may be sorted, so are sampled."""
        history = self._state.history
        arrivals = [
            number
            for number, answers in enumerate([history.initial, *history.log])
            for answer in answers
            if answer.query.row is not None and answer.label is not None
        ]
        draws = self._state.problem.randomness.generator("curve").random(len(arrivals))
        return np.lexsort((draws, np.array(arrivals)))[:labels]

    def at_half(self) -> Checkpoint | None:
        """The last checkpoint with at most half of the labels."""
        return next((one for one in self.checkpoints[::-1] if 2 * one.labels <= self.labels), None)
