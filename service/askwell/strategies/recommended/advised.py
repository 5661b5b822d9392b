"""Choosing rows from a pool with the adviser's help, by narrowing them down in stages."""

import numpy as np

from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State, row_queries
from askwell.core.strategy import Strategy
from askwell.geometry.kernels import ANCHORS, KERNELS, Float32s
from askwell.numerics.arrays import Floats, Indices
from askwell.strategies.recommended.appraisal import ANSWERS, Appraisal
from askwell.strategies.recommended.processes import processes_of
from askwell.strategies.regression.target_units import top_at_any_scale
from askwell.strategies.wrappers.per_cost import PerCost

_OTHERS = 16
"""Rows from beyond the anchors that are offered each round."""
_SHORTLIST = 96
_FINALISTS = 24
_FEWEST_FINALISTS = 6
_FOR_EACH_QUERY = 3
"""In a batch, each stage keeps at least this many rows for each that is wanted."""
_LOOK_AHEAD_VALUES = 2**23
"""By the learner's cost model, never by the clock, so that results repeat."""
_TASKS_AT_ONCE = 4
_SHUFFLING = 0.3
"""The power of the random factor that varies the shortlist from round to round."""
_OVERLAP_NOISE = 0.3
"""The larger it is, the more a row is still worth beside a near copy in the same batch."""


def ask_advised(state: State, count: int, plain: Strategy | None) -> list[Query]:
    """`plain` scores the whole pool quickly, to find good rows beyond the anchors."""
    processes, tasks = processes_of(state), _tasks_in_turn(state)
    others = _others(tasks[0], processes.likeness.anchors, count, plain)
    rows, standing = np.concatenate([processes.likeness.anchors, others]), processes.at(others)
    appraisals = [Appraisal(task, processes, rows, standing) for task in tasks]
    # The adviser expects balanced classes, so it would spend too much on doubting the common one.
    if plain and state.round % 2 == 0 and all(one.has_rare_classes for one in appraisals):
        return PerCost(base=plain).ask(tasks[state.round // 2 % len(tasks)], count)
    prices = PerCost().expected_costs(state, state.problem.points[rows])

    kept = np.flatnonzero(np.isin(rows, state.open_among(rows)))
    doubts = sum(one.doubts[kept] for one in appraisals) / prices[kept]
    doubts *= state.generator("shortlist").random(len(kept)) ** _SHUFFLING
    kept = np.sort(kept[top_at_any_scale(state, doubts, _widened(_SHORTLIST, count))])

    correlations = [one.correlations(kept) for one in appraisals]
    pairs = list(zip(appraisals, correlations, strict=True))
    worth = sum(one.information(kept, theirs) for one, theirs in pairs) / prices[kept]

    finalists = _finalist_count(state, len(tasks), count)
    if finalists and all(task.has_model for task in tasks):
        best = top_at_any_scale(state, worth, finalists)
        kept, pairs = kept[best], [(one, theirs[best]) for one, theirs in pairs]
        gains = sum(one.improvement(kept, theirs) for one, theirs in pairs)
        worth = (gains - np.min(gains, initial=0)) / prices[kept]

    if count == 1:
        chosen = top_at_any_scale(state, worth, 1)
    else:
        reach = np.hstack([one.reach(theirs) for one, theirs in pairs])
        chosen = _varied(state, worth, reach, count)
    return row_queries(rows[kept[chosen]], worth[chosen])


def advised_bytes(shape: ProblemSize) -> float:
    listed = min(_widened(_SHORTLIST, shape.batch_size), shape.rows)
    each_anchor = 8 * (KERNELS + 2) * shape.labelled + 80 * listed + 40 * shape.outputs
    return float(min(shape.rows, ANCHORS) * each_anchor + 8 * KERNELS * shape.labelled**2)


def _widened(size: int, count: int) -> int:
    return size + _FOR_EACH_QUERY * (count - 1)


def _tasks_in_turn(state: State) -> list[State]:
    tasks = state.tasks
    count = min(len(tasks), _TASKS_AT_ONCE)
    return [tasks[(len(state.log) * count + step) % len(tasks)] for step in range(count)]


def _others(task: State, anchors: Indices, count: int, plain: Strategy | None) -> Indices:
    if len(anchors) == len(task.problem.points):
        return anchors[:0]
    pool = task.pool
    if plain and task.has_model:
        scores = task.score(plain, pool)
    else:
        scores = task.generator("others").random(len(pool))
    scores[pool.rows.searchsorted(task.open_among(anchors))] = -np.inf
    best = pool.rows[task.top(scores, _widened(_OTHERS, count), "others")]
    return np.setdiff1d(best, anchors, assume_unique=True)


def _finalist_count(task: State, tasks: int, count: int) -> int:
    """As many as it is cheap to look ahead from; none if that would leave little choice."""
    shape = task.shape
    values = ANSWERS * task.model.look_ahead_values(min(shape.rows, ANCHORS))
    affordable = int(_LOOK_AHEAD_VALUES / max(tasks * values, 1))
    if not shape.classes or affordable < _widened(_FEWEST_FINALISTS, count):
        return 0
    return min(affordable, _widened(_FINALISTS, count))


def _varied(state: State, worth: Floats, reach: Float32s, count: int) -> Indices:
    """Take the best rows in turn, each discounted by what those before it will teach anyway."""
    reach /= np.linalg.norm(reach, axis=1, keepdims=True) + 1e-30
    overlaps = reach @ reach.T
    chosen = np.empty(min(count, len(worth)), np.int64)
    taught, novelty = np.empty((len(chosen), len(worth))), np.ones(len(worth))
    for step in range(len(chosen)):
        discounted = worth * novelty
        discounted[chosen[:step]] = -np.inf
        chosen[step] = best = top_at_any_scale(state, discounted, 1)[0]
        taught[step] = overlaps[best] - taught[:step, best] @ taught[:step]
        taught[step] /= np.sqrt(novelty[best] + _OVERLAP_NOISE)
        novelty -= taught[step] ** 2
    return chosen
