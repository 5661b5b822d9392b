"""One number for a whole learning curve."""

import numpy as np

from askwell.numerics.arrays import Floats


def area(cost: Floats, values: Floats, budget: float) -> float:
    """The trapezoid mean from the first point to the budget. The last value is carried on."""
    is_defined = ~np.isnan(values)
    if not is_defined[-1]:
        return np.nan
    end = cost[0] + budget
    cost, values = cost[is_defined], values[is_defined]
    if end <= cost[0]:
        return float(values[-1])
    total = np.diff(cost) @ (values[1:] + values[:-1]) / 2 + (end - cost[-1]) * values[-1]
    return float(total / (end - cost[0]))
