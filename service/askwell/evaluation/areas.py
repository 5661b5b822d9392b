"""One number for a whole learning curve."""

import numpy as np

from askwell.numerics.arrays import Floats


def area(cost: Floats, values: Floats, span: float) -> float:
    """The trapezoid mean of `values` over the `span` of cost that follows the first point.

    A curve that ends sooner carries its last value on, and one that goes further is cut.
    """
    end = cost[0] + span
    if (is_undefined := np.isnan(values)).any():
        if is_undefined[-1]:
            return np.nan
        cost, values = cost[~is_undefined], values[~is_undefined]
    if end <= cost[0]:
        return float(values[-1])
    last = values[-1]
    if cost[-1] > end:
        last = np.interp(end, cost, values)
        cost, values = cost[cost <= end], values[cost <= end]
    widths = cost[1:] - cost[:-1]
    total = widths @ (values[1:] + values[:-1]) + (end - cost[-1]) * (values[-1] + last)
    return float(total / 2 / (end - cost[0]))
