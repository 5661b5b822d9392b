"""How many more rows a learner would get right after an answer, as the adviser judges them."""

import numpy as np

from askwell.numerics.arrays import Float32s, Floats, Indices
from askwell.numerics.compiled import compiled


@compiled
def expected_gains(
    after: Indices,
    now: Indices,
    chances: Float32s,
    labels: Indices,
    shares: Float32s,
    sways: Float32s,
    weights: Float32s,
) -> Floats:
    """The expected change in right predictions, for each candidate.

    It has `labels` with the chances `shares`, and they lead to the predictions `after`, shaped
    `(candidates, answers, targets)`. An answer also moves a target's logits by its sway times the
    surprise, and so its `chances`, here to first order. Each target stands for `weights` rows.
    """
    gains = np.zeros(len(after))
    surprise = np.zeros(chances.shape[1])
    for candidate in range(len(after)):
        tried = labels[candidate]
        for answer in range(len(tried)):
            for other in range(len(tried)):
                surprise[tried[other]] = (other == answer) - shares[candidate, other]
            total = 0.0
            for target in range(after.shape[2]):
                new, old = after[candidate, answer, target], now[target]
                if new != old:
                    mean, sway = 0.0, sways[candidate, target]
                    for label in tried:
                        mean += chances[target, label] * surprise[label]
                    won = chances[target, new] * (1 + sway * (surprise[new] - mean))
                    lost = chances[target, old] * (1 + sway * (surprise[old] - mean))
                    total += weights[target] * (won - lost)
            gains[candidate] += shares[candidate, answer] * total
        for label in tried:
            surprise[label] = 0.0
    return gains
