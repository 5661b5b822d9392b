"""Estimating a trial's CPU time by timing a few of its rounds on samples of the data.

Samples grow until the data set or the time allowed is used up. The last two timings are then
extrapolated as `a + b × rows^g`, with the exponent `g` that the components declare.
"""

import sys
from collections.abc import Iterator
from math import ceil
from time import thread_time
from typing import NamedTuple

import numpy as np
from numba.core.event import install_recorder

from askwell.core.component import Component
from askwell.core.dataset import Dataset
from askwell.core.growth import Growth
from askwell.core.placeholder import Placeholder
from askwell.core.sharing import ScoringStep
from askwell.features.splits import Split
from askwell.numerics.arrays import Floats, Indices
from askwell.spec import Arm, ExperimentSpec
from askwell.trials.planning import context_for, expected_queries, plan_for
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation

PROBE_SECONDS = 0.65
"""The time allowed for all the probes of one estimate."""
_MOST_PROBES = 24
_LONGEST_SECONDS = 5
_FIRST_ROWS = 200
_SIZE_FACTOR = 3
_MOST_ROUNDS = 4
_MOST_GENERATED_VALUES = 500_000
_MOST_LABELLED_SHARE = 0.6


class _Timing(NamedTuple):
    """CPU seconds of the parts of a trial on a sample with so many training `rows`."""

    rows: int
    features: float
    setup: float
    round: float


def probed_trials(spec: ExperimentSpec) -> list[tuple[int, Arm]]:
    """The data sets' positions and the arms to time: every arm, on all data sets or a spread."""
    arms, datasets = spec.strategies, len(spec.datasets)
    each = min(datasets, max(_MOST_PROBES // len(arms), 1))
    return [
        ((at + turn * datasets // each) % datasets, arm)
        for turn in range(each)
        for at, arm in enumerate(arms)
    ]


def trial_seconds(spec: ExperimentSpec, dataset: Dataset, arm: Arm, allowance: float) -> float:
    """The expected CPU seconds of one trial, measured within about `allowance` seconds.

    `spec` has passed `check`. Two small samples are timed however long they take.
    """
    split = spec.draw_split(dataset, 0)
    plan = plan_for(spec, arm)
    context = context_for(spec, plan, dataset, split)
    dataset, queries = context.dataset, expected_queries(context, split)
    rounds, rows = ceil(queries / spec.batch_size), len(split.train_rows)
    # The middle round stands for all of them.
    labelled = len(split.initial_rows) + max(int(queries / 2) - spec.batch_size, 0)
    growth = _steepest([plan.learner, plan.strategy, arm.judged_by or plan.learner])

    timings: list[_Timing] = []
    left, spent = allowance, 0.0
    for size in _sample_sizes(rows):
        if len(timings) >= 2:
            slowing = sum(_extrapolated(timings, size, growth)[1:]) / sum(timings[-1][1:])
            if spent * slowing > left:
                break
            if isinstance(dataset, Placeholder) and (
                dataset.values * size / rows > _MOST_GENERATED_VALUES
            ):
                break
        sample = _sampled(spec, dataset, split, size, labelled)
        timing, spent = _time_warm(sample, arm, min(rounds, _MOST_ROUNDS), allowance / 32)
        timings.append(timing)
        left -= spent

    whole = _extrapolated(timings, rows, growth)
    views = [plan_for(spec, other).learner.view for other in spec.strategies]
    return whole.features / views.count(plan.learner.view) + whole.setup + rounds * whole.round


def _steepest(components: list[Component]) -> Growth:
    declared = [
        growth
        for component in components
        for growth in (component.growth, _steepest(list(component.parts())))
    ]
    return Growth(*map(max, zip(Growth(), *declared, strict=True)))


def _sample_sizes(rows: int) -> Iterator[int]:
    """Ascending by a constant factor, and ending with all the rows."""
    steps = int(np.log(max(rows / _FIRST_ROWS, 1)) / np.log(_SIZE_FACTOR) + 0.5)
    return (rows // _SIZE_FACTOR**step for step in range(steps, -1, -1))


def _sampled(
    spec: ExperimentSpec, dataset: Dataset, split: Split, size: int, labelled: int
) -> Repeat:
    """About `size` training rows, `labelled` of them at the start, and test rows in proportion."""
    if isinstance(dataset, Placeholder):
        tested = ceil(len(split.test_rows) * size / len(split.train_rows))
        rows = np.arange(size + min(tested, 10 * size))
        dataset, split = dataset.generate(len(rows)), Split(rows[:size], rows[size:], rows[:0])
        labelled = min(labelled, int(_MOST_LABELLED_SHARE * size))
    generator = np.random.default_rng(0)
    train_rows = _shuffled(dataset, split.train_rows, generator)
    test_rows = _shuffled(dataset, split.test_rows, generator)
    test_rows = test_rows[: ceil(len(test_rows) * size / len(train_rows))]
    _, first = np.unique(dataset.targets[0].values[train_rows], return_index=True)
    if not dataset.is_regression:
        # Every class is among the first rows, as the time of a fit depends on how many are seen.
        train_rows = np.concatenate([train_rows[first], np.delete(train_rows, first)])
    is_whole = size == len(train_rows)
    initial_rows = train_rows[
        : labelled if is_whole else min(labelled, int(_MOST_LABELLED_SHARE * size))
    ]
    parts = [np.sort(rows) for rows in (train_rows[:size], test_rows, initial_rows)]
    if is_whole:
        return Repeat(spec, dataset, 0, Split(*parts))
    kept = np.union1d(parts[0], parts[1])
    return Repeat(spec, dataset.take(kept), 0, Split(*(kept.searchsorted(rows) for rows in parts)))


def _shuffled(dataset: Dataset, rows: Indices, generator: np.random.Generator) -> Indices:
    """In random order, with the rows of a group together."""
    if dataset.groups is None:
        return generator.permutation(rows)
    ranks = generator.permutation(dataset.groups.max() + 1)
    return rows[np.argsort(ranks[dataset.groups[rows]], kind="stable")]


class _Clock:
    """This thread's CPU time, plus what the scoring blocks that it left out would have taken."""

    def __init__(self, allowance: float) -> None:
        self._allowance = allowance
        self._skipped = 0.0
        self._deadline = thread_time() + _LONGEST_SECONDS

    def __call__(self) -> float:
        return thread_time() + self._skipped

    def score_some_blocks(self, step: ScoringStep) -> list[Floats]:
        """A `Sharer` that, once its allowance is spent, repeats the scores that it has."""
        if thread_time() > self._deadline:
            raise TimeoutError(f"they took over {_LONGEST_SECONDS} s, so expect very long trials")
        scores = [step.compute(0)]  # The first block also does what all of them share.
        started = thread_time()
        while len(scores) < step.block_count:
            scores.append(step.compute(len(scores)))
            if (spent := thread_time() - started) > self._allowance:
                self._skipped += spent * (step.block_count - len(scores)) / (len(scores) - 1)
                break
        return [np.resize(np.concatenate(scores), step.candidates)]


def _time_warm(repeat: Repeat, arm: Arm, rounds: int, allowance: float) -> tuple[_Timing, float]:
    """A timing in which nothing was imported or compiled, and the seconds that it took."""
    modules, started, timing = len(sys.modules), thread_time(), None
    with install_recorder("numba:compiler_lock") as compiling:
        try:
            timing = _time(repeat, arm, rounds, allowance)
        except TimeoutError:
            if not compiling.buffer:  # Compiling says nothing about the length of a trial.
                raise
    if timing is None or compiling.buffer or len(sys.modules) > modules:
        started = thread_time()
        timing = _time(Repeat(repeat.spec, repeat.dataset, 0, repeat.split), arm, rounds, allowance)
    return timing, thread_time() - started


def _time(repeat: Repeat, arm: Arm, rounds: int, allowance: float) -> _Timing:
    """Run the first round, which does the set-up, and then up to `rounds` in all."""
    clock = _Clock(allowance)
    started = clock()
    repeat.problem(plan_for(repeat.spec, arm).learner.view)
    prepared = clock()
    simulation = Simulation(repeat, arm)
    simulation.run.state.sharer = clock.score_some_blocks
    simulation.step()
    ends = [clock()]
    while len(ends) < rounds and ends[-1] - ends[0] <= allowance and simulation.step():
        ends.append(clock())
    first = ends[0] - prepared
    each = (ends[-1] - ends[0]) / (len(ends) - 1) if len(ends) > 1 else first
    return _Timing(len(repeat.split.train_rows), prepared - started, max(first - each, 0), each)


def _extrapolated(timings: list[_Timing], rows: int, growth: Growth) -> _Timing:
    large = timings[-1]
    if large.rows == rows:
        return large
    small = timings[-2]

    def scaled(before: float, after: float, exponent: float) -> float:
        slope = (after - before) / (large.rows**exponent - small.rows**exponent)
        slope = min(max(slope, 0), after / large.rows**exponent)
        return float(after + slope * (rows**exponent - large.rows**exponent))

    return _Timing(
        rows,
        scaled(small.features, large.features, 1),
        scaled(small.setup, large.setup, growth.setup),
        scaled(small.round, large.round, growth.round),
    )
