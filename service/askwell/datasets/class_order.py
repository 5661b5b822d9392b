"""The order of classes, wherever their names come from."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from askwell.core.dataset import UNLABELLED, Target
from askwell.numerics.arrays import Indices


def target_in_order(name: str, codes: Indices, labels: Sequence[str | None]) -> Target:
    """A target from each row's code into `labels`. A code of -1 or a label of None is no label."""
    classes = in_order(label for label in labels if label is not None)
    position: dict[str | None, int] = {label: at for at, label in enumerate(classes)}
    renumbered = np.array([*(position.get(label, UNLABELLED) for label in labels), UNLABELLED])
    return Target(name, renumbered[codes], tuple(classes))


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels, in numeric order if all are numbers and else alphabetically."""
    alphabetical = sorted(set(labels), key=lambda label: (label.casefold(), label))
    try:
        values = {label: float(label.replace(",", ".").replace("−", "-")) for label in alphabetical}
    except ValueError:
        return alphabetical
    are_numbers = all(map(math.isfinite, values.values()))
    return sorted(alphabetical, key=values.__getitem__) if are_numbers else alphabetical
