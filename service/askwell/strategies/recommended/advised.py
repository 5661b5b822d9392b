"""Choosing rows from a pool with the adviser's help, by narrowing them down in stages."""

from math import ceil

import numpy as np

from askwell.core.capabilities import PROBABILITIES
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.uncertainty import top_two_gap
from askwell.numerics.arrays import Floats, Indices
from askwell.strategies.recommended.appraisal import ANSWERS, Appraisal, Targets, adviser_of
from askwell.strategies.regression.target_units import top_at_any_scale
from askwell.strategies.wrappers.per_cost import PerCost

_SHORTLIST = 96
_FINALISTS = 24
_FEWEST_FINALISTS = 6
_FOR_EACH_QUERY = 3
"""In a batch, each stage keeps at least this many rows for each that is wanted."""
_LARGEST_GROUP = 64
"""A larger batch is chosen in groups, since the work grows with the cube of a group's size."""
_LOOK_AHEAD_VALUES = 2**23
_TASKS_AT_ONCE = 4
_SCREENED_PAIRS, _SCREENED_DISTANCES = 2**28, 2**25
"""Of rows and labels. A kernel that falls with distance is computed for each such pair."""
_OFFERED = 512
"""From a large problem, this many rows of small margin are on offer, and as many at random."""
_VARIANCE_WORK, _FEWEST_OFFERED = 2**31, 16
"""Fewer are as the labels grow, since a row's variance costs their square."""


def ask_advised(state: State, count: int) -> list[Query]:
    """`count` queries, or as many as the pool has."""
    tasks = _tasks_in_turn(state)
    rows = _on_offer(tasks[0], count)
    prices = PerCost().expected_costs(state, state.problem.points[rows])
    appraisals = [Appraisal(task, rows) for task in tasks]
    draws = state.generator("recommended").random((2, len(rows)))
    targets = [one.targets(draws[0]) for one in appraisals]
    doubts = sum(one.doubts for one in appraisals) * draws[1] / prices
    groups = min(ceil(count / _LARGEST_GROUP), len(rows))
    shortlist = top_at_any_scale(state, doubts, _widened(_SHORTLIST, count))

    queries = []
    for group in range(groups):
        kept, wanted = shortlist[group::groups], len(range(group, count, groups))
        chosen, worths = _best(
            state, list(zip(appraisals, targets, strict=True)), kept, prices, wanted
        )
        queries += row_queries(rows[chosen], worths)
    return queries


def advised_bytes(shape: ProblemSize) -> float:
    """Expected peak memory, beyond the adviser's."""
    each_row = 60 * shape.outputs * min(shape.tasks, _TASKS_AT_ONCE)
    return float(shape.rows * each_row + 12 * min(shape.rows, 2 * _OFFERED) * shape.labelled)


def _widened(size: int, count: int) -> int:
    return size + _FOR_EACH_QUERY * (count - 1)


def _tasks_in_turn(state: State) -> list[State]:
    tasks = state.tasks
    count = min(len(tasks), _TASKS_AT_ONCE)
    return [tasks[(len(state.log) * count + step) % len(tasks)] for step in range(count)]


def _on_offer(task: State, count: int) -> Indices:
    """The whole pool, unless each row's variance would cost too much."""
    adviser = adviser_of(task)
    points = adviser.evidence.problem.points
    if adviser.tracks(points):
        return task.pool.rows
    compared = len(adviser.factor.labelled)
    affordable = max(_VARIANCE_WORK // compared**2, _FEWEST_OFFERED)
    size = _widened(min(_OFFERED, affordable), count)
    at_random = task.sample_pool(size, "on offer").rows
    if not task.evidence.class_count:
        return at_random
    pairs = _SCREENED_PAIRS if adviser.tuning.kernel.is_linear else _SCREENED_DISTANCES
    screened = task.sample_pool(max(size, pairs // compared), "screened").rows
    if task.has_model and task.model is not adviser and PROBABILITIES in task.learner.provides:
        gaps = top_two_gap(task.model.predict_proba(task.problem.points[screened]))
    else:
        gaps = top_two_gap(adviser.means(points[screened]))
    return np.union1d(screened[task.top(-gaps, size)], at_random)


def _best(
    state: State, tasks: list[tuple[Appraisal, Targets]], kept: Indices, prices: Floats, count: int
) -> tuple[Indices, Floats]:
    """Take the best of `kept` in turn, each discounted by what those before it will teach."""
    informations = [one.information(kept, targets) for one, targets in tasks]
    factors = 1 / prices[kept]
    if all(one.advises_another for one, _ in tasks):
        most_targets = max(len(targets.positions) for _, targets in tasks)
        if finalists := _finalist_count(state, len(tasks) * most_targets, count):
            worths = np.sum([one.worths() for one in informations], axis=0) + 1e-30
            best = top_at_any_scale(state, worths * factors, finalists)
            gains = np.sum([one.improvement(kept[best], targets) for one, targets in tasks], axis=0)
            gains = gains - gains.min() + 1e-3 * worths[best] / worths[best].max()
            factors, dear = np.zeros(len(kept)), factors[best]
            factors[best] = dear * gains / worths[best]

    chosen, found = np.empty(min(count, len(kept)), np.int64), np.empty(min(count, len(kept)))
    for step in range(len(chosen)):
        worths = sum(one.worths() for one in informations) * factors
        worths[chosen[:step]] = -np.inf
        chosen[step] = best = top_at_any_scale(state, worths, 1)[0]
        found[step] = worths[best]
        for one in informations if step + 1 < len(chosen) else ():
            one.choose(best)
    return kept[chosen], found


def _finalist_count(task: State, targets: int, count: int) -> int:
    """As many as it is cheap to look ahead from; none if that would leave little choice."""
    values = ANSWERS * task.model.look_ahead_values(targets)
    affordable = int(_LOOK_AHEAD_VALUES / max(values, 1))
    if not (task.shape.classes and targets) or affordable < _widened(_FEWEST_FINALISTS, count):
        return 0
    return min(affordable, _widened(_FINALISTS, count))
