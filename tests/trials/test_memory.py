"""The memory that a trial is expected to need, against what it really allocates."""

import tracemalloc

import numpy as np
import pytest

from askwell.core.component import registered
from askwell.core.learner import Learner
from askwell.core.problem_size import ProblemSize
from askwell.errors import InvalidInput
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.testing.trials import dataset_of
from askwell.trials.check import check
from askwell.trials.memory import judge_bytes
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse

FEATURES = np.random.default_rng(0).normal(size=(20_000, 2))
DATASET = dataset_of(FEATURES, FEATURES[:, 0] > 0)
JUDGED = {
    "strategies": [{"name": "random", "judged_by": "gaussian_process"}],
    "learner": "logistic",
}
MOSTLY_TESTED = {"strategies": ["random"], "learner": "gaussian_process", "split": {"test": 0.95}}


def checked(settings, **spec):
    given = {"datasets": ["given"], "budget": 400, "batch_size": 200} | spec
    return check(parse(ExperimentSpec, given), [DATASET], settings)


@pytest.mark.parametrize("given", [JUDGED, MOSTLY_TESTED], ids=["judged_by", "test rows"])
def test_the_estimate_covers_the_real_peak(given):
    spec, expected = checked(Settings(), **given)
    Simulation(Repeat(spec, DATASET, 0), spec.strategies[0]).step()  # Imports and compiles.
    tracemalloc.start()
    try:
        Simulation(Repeat(spec, DATASET, 0), spec.strategies[0]).finish()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 15e6 < peak < 1.25 * expected < 6 * peak
    with pytest.raises(InvalidInput, match="ASKWELL_MAX_TRIAL_BYTES"):
        checked(Settings(max_trial_bytes=int(peak / 2)), **given)


@pytest.mark.parametrize("name", registered(Learner))
@pytest.mark.parametrize("sparse", [False, True])
def test_test_rows_never_lower_a_learner_s_memory(name, sparse):
    learner = registered(Learner)[name](name=name)
    few, many = (ProblemSize(500, 300, 30, sparse, 3, 100, test_rows=n) for n in (1, 100_000))
    assert learner.memory_bytes(few) <= judge_bytes(learner, few) <= judge_bytes(learner, many)
