"""One number for a whole learning curve."""

import numpy as np

from askwell.numerics.arrays import Floats


def area(cost: Floats, values: Floats, span: float) -> float:
    """The trapezoid mean of `values` over the `span` of cost that follows the first point.

    A curve that ends sooner carries its last value on, and one that goes further is cut.
    """
    is_defined = ~np.isnan(values)
    if not is_defined[-1]:
        return np.nan
    end = cost[0] + span
    cost, values = cost[is_defined], values[is_defined]
    if end <= cost[0]:
        return float(values[-1])
    last = np.interp(end, cost, values)
    cost, values = cost[cost <= end], values[cost <= end]
    total = np.diff(cost) @ (values[1:] + values[:-1]) + (end - cost[-1]) * (values[-1] + last)
    return float(total / 2 / (end - cost[0]))
