import json

import pytest

from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.testing.trials import dataset_of, simulation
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


@pytest.mark.parametrize(
    "strategy",
    [
        *({"name": name, "sample": 30} for name in ("typiclust", "probcover", "facility_location")),
        *("hierarchical", "core_set", "tsa", "margin"),
        {"name": "discriminative_batch", "targets": 10, "shortlist": 1},
    ],
    ids=str,
)
def test_batches_on_a_large_pool_resume_from_their_log(strategy, monkeypatch):
    monkeypatch.setattr("askwell.learners.kernel.harmonic.MAX_DENSE_ROWS", 0)
    monkeypatch.setattr("askwell.geometry.ward.MAX_EXACT_ROWS", 16)
    monkeypatch.setattr("askwell.geometry.harmonic_field._MAX_PENDING", 4)
    dataset, spec = dataset_of(*blobs(spread=1.5)), {"budget": 12, "batch_size": 3}
    whole = simulation(dataset, strategy, learner="harmonic", **spec).finish()
    resumed = simulation(dataset, strategy, learner="harmonic", **spec)
    curve = {name: values[:3] for name, values in whole.curve.items()}
    resumed.replay(json.loads(json.dumps(whole.queries[:6])), curve)
    assert (resumed.finish().queries, resumed.curve) == (whole.queries, whole.curve)
