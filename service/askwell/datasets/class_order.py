"""The order of classes, wherever their names come from."""

import math
from collections.abc import Iterable


def in_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels, in numeric order if all are numbers and else alphabetically."""
    alphabetical = sorted(set(labels), key=lambda label: (label.casefold(), label))
    try:
        values = {label: float(label.replace(",", ".").replace("−", "-")) for label in alphabetical}
    except ValueError:
        return alphabetical
    are_numbers = all(map(math.isfinite, values.values()))
    return sorted(alphabetical, key=values.__getitem__) if are_numbers else alphabetical
