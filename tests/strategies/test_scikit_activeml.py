import subprocess
import sys

import numpy as np
import pytest

from askwell.core.capabilities import REAL_TARGETS
from askwell.errors import InvalidInput
from askwell.strategies.scikit_activeml import METHODS
from askwell.testing.trials import dataset_of, simulation

pytest.importorskip("skactiveml")

CLASSES = np.arange(45) % 3
FEATURES = np.random.default_rng(0).normal(size=(45, 4)) + np.eye(4)[CLASSES]


def rows_asked(arm, labels=CLASSES, **spec):
    trial = simulation(dataset_of(FEATURES, labels), arm, **spec).finish()
    return [query["row"] for query in trial.queries]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_fills_its_batches_and_repeats_itself(method):
    labels = FEATURES[:, 0] if REAL_TARGETS in METHODS[method].needs else CLASSES
    arm = {"name": "skactiveml", "method": method, "sample": 12}
    first, second = (
        rows_asked(arm, labels, learner="gaussian_process", batch_size=2, budget=3) for _ in "12"
    )
    assert first == second and len(set(first)) == 3


def test_their_margin_asks_what_ours_does():
    arm = {"name": "skactiveml", "method": "UncertaintySampling:margin_sampling"}
    assert rows_asked(arm, budget=6) == rows_asked("margin", budget=6)


def test_only_listed_methods_can_be_named():
    with pytest.raises(InvalidInput, match=r"strategies\.0\.method: 'utils' is not offered"):
        rows_asked({"name": "skactiveml", "method": "utils"})


@pytest.mark.parametrize(
    ("preamble", "expected"),
    [("", "True False"), ("sys.modules['skactiveml'] = None", "False False")],
)
def test_it_is_listed_only_when_installed_and_not_imported_at_start_up(preamble, expected):
    program = f"""
import sys
{preamble}
from askwell.catalog import catalog
listed = any(entry.name == "skactiveml" for entry in catalog().strategies)
print(listed, bool(sys.modules.get("skactiveml")))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == expected
