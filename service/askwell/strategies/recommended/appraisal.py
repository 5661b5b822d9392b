"""What the label of each offered row would be worth to one task, by ever dearer measures."""

import numpy as np

from askwell.core.state import State
from askwell.geometry.kernels import Float32s
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled
from askwell.strategies.recommended.adviser import Adviser
from askwell.strategies.recommended.processes import Processes, Standing

ANSWERS = 2
"""How many of a row's likeliest labels are tried."""

_SWAY = 1.5
"""Turns a correlation between two rows into the shift in one's logits that the other's label
gives. It is about what a probit model has at even odds."""
_OWN_WEIGHT = 0.05
"""A row's own doubt decides where no anchor has anything to gain, as when a class is rare."""
_NEARLY_ALL = 0.95


class Appraisal:
    """Positions count through the anchors and then `others`; `rows` names them all."""

    def __init__(self, task: State, processes: Processes, rows: Indices, others: Standing) -> None:
        self._task, self._rows = task, rows
        self._anchors = len(processes.likeness.anchors)
        self._adviser = adviser = Adviser(processes, task.evidence)
        self._standings = standings = (processes.at_anchors, others)
        if not task.evidence.class_count:
            self.doubts = np.concatenate([adviser.variances(one) for one in standings])
            self._spreads = np.sqrt(self.doubts)[:, None]
            return
        self._chances = np.concatenate([adviser.chances(one) for one in standings])
        self._spreads = self._chances * (1 - self._chances)
        if task.has_model:
            self._predicted = task.model.predict(task.problem.points[rows])
        else:
            self._predicted = self._chances.argmax(axis=1)
        self.doubts = 1 - self._chances[np.arange(len(rows)), self._predicted]
        """For classes, the adviser's chance that the learner is wrong."""

    @property
    def has_rare_classes(self) -> bool:
        """Whether every class has been met, and yet one seems to hold nearly all the anchors."""
        evidence = self._task.evidence
        if not evidence.class_count or not evidence.label_counts.all():
            return False
        likeliest = self._chances[: self._anchors].argmax(axis=1)
        return bool(np.bincount(likeliest).max() > _NEARLY_ALL * self._anchors)

    def correlations(self, positions: Indices) -> Float32s:
        """With the anchors, for ascending `positions`."""
        anchors, others = np.split(positions, [positions.searchsorted(self._anchors)])
        of_anchors = self._adviser.correlations(self._standings[0], anchors)
        # The anchors stand for unseen rows, which gain nothing from one that is learned by heart.
        of_anchors[np.arange(len(anchors)), anchors] = 0
        of_others = self._adviser.correlations(self._standings[1], others - self._anchors)
        return np.concatenate([of_anchors, of_others])

    def reach(self, correlations: Float32s) -> Float32s:
        """Vectors that point the same way for rows that would teach the same thing."""
        weighted: Float32s = correlations * np.sqrt(self._spreads[: self._anchors].sum(axis=1))
        return weighted

    def information(self, positions: Indices, correlations: Float32s) -> Floats:
        """How much of the doubt about the anchors each row shares, class by class."""
        shared = (correlations * correlations) @ self._spreads[: self._anchors]
        ours = self._spreads[positions]
        return np.asarray(((shared + _OWN_WEIGHT * ours) * ours).sum(axis=1), np.float64)

    def improvement(self, positions: Indices, correlations: Float32s) -> Floats:
        """How many more anchors the learner would get right, as the adviser expects."""
        chances, points = self._chances[positions], self._task.problem.points
        labels = np.argsort(-chances, axis=1, kind="stable")[:, :ANSWERS]
        shares = np.take_along_axis(chances, labels, axis=1)
        shares /= shares.sum(axis=1, keepdims=True)
        asked = points[self._rows[positions].repeat(labels.shape[1])]
        anchors = self._task.remember("anchors", lambda: points[self._rows[: self._anchors]])
        after = self._task.model.predict_after(asked, labels.ravel(), anchors)
        gains = expected_gains(
            np.ascontiguousarray(after, np.int64).reshape(*labels.shape, -1),
            np.asarray(self._predicted, np.int64),
            self._chances,
            np.ascontiguousarray(labels),
            shares,
            _SWAY * correlations,
        )
        return np.asarray(gains + _OWN_WEIGHT * self.doubts[positions])


@compiled
def expected_gains(
    after: Indices,
    now: Indices,
    chances: Float32s,
    labels: Indices,
    shares: Float32s,
    sways: Float32s,
) -> Floats:
    """The expected change in right predictions, for each candidate.

    It has `labels` with the chances `shares`, and they lead to the predictions `after`, shaped
    `(candidates, answers, anchors)`. An answer also moves an anchor's logits by its sway times the
    surprise, and so its `chances`, here to first order.
    """
    gains = np.zeros(len(after))
    surprise = np.zeros(chances.shape[1])
    for candidate in range(len(after)):
        tried = labels[candidate]
        for answer in range(len(tried)):
            for other in range(len(tried)):
                surprise[tried[other]] = (other == answer) - shares[candidate, other]
            total = 0.0
            for anchor in range(after.shape[2]):
                new, old = after[candidate, answer, anchor], now[anchor]
                if new != old:
                    mean, sway = 0.0, sways[candidate, anchor]
                    for label in tried:
                        mean += chances[anchor, label] * surprise[label]
                    total += chances[anchor, new] * (1 + sway * (surprise[new] - mean))
                    total -= chances[anchor, old] * (1 + sway * (surprise[old] - mean))
            gains[candidate] += shares[candidate, answer] * total
        for label in tried:
            surprise[label] = 0.0
    return gains
