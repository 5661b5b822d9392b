import pytest

from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.testing.trials import dataset_of
from askwell.trials.check import check
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse
from tests.support.geometry import blobs, thinned

STRATEGIES = [
    *("hierarchical", "harmonic_eer", "tsa", "s2", "binary_search", "facility_location"),
    *("fisher", "core_set", "badge", "typiclust", "probcover"),
]


@pytest.mark.parametrize("is_sparse", [False, True])
def test_an_arm_is_the_same_after_others_have_used_the_shared_geometry(is_sparse):
    features, labels = blobs(classes=2, spread=1.5)
    dataset = dataset_of(thinned(features) if is_sparse else features, labels)
    given = {"datasets": ["given"], "strategies": STRATEGIES, "learner": "harmonic"}
    spec = parse(ExperimentSpec, given | {"budget": 9, "batch_size": 3})
    spec = check(spec, [dataset], Settings()).spec
    used = Repeat(spec, dataset, 0)
    for arm in spec.strategies:
        Simulation(used, arm).finish()
    for arm in spec.strategies:
        alone = Simulation(Repeat(spec, dataset, 0), arm).finish()
        later = Simulation(used, arm).finish()
        assert (later.queries, later.curve) == (alone.queries, alone.curve)
