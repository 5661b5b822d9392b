"""A refusal's advice can be followed."""

import numpy as np
import pytest
from scipy import sparse

from askwell.core.dataset import BlockKind
from askwell.errors import InvalidInput
from askwell.testing.trials import dataset_of, simulation

ROW = np.arange(60)
COUNTS = np.random.default_rng(0).poisson(2, (60, 4))
TABLE = dataset_of(COUNTS, ROW % 2)
TEXT = dataset_of(sparse.csr_array(COUNTS), ROW % 3, BlockKind.WORDS)
REAL = dataset_of(COUNTS, ROW / 7)
TASKS = dataset_of(COUNTS, np.column_stack([ROW % 2, ROW % 3]))


def refusals(dataset, strategy, **spec):
    with pytest.raises(InvalidInput) as refusal:
        simulation(dataset, strategy, **spec)
    return dict(refusal.value.errors)


def suggested(message):
    return message.partition("such as: ")[2].split(", ")


@pytest.mark.parametrize(
    ("dataset", "strategy", "spec"),
    [
        (REAL, "margin", {}),
        (TASKS, "gp_variance", {}),
        (TEXT, "gp_variance", {"learner": "logistic"}),
        (TABLE, "entropy", {"learner": "svm"}),
    ],
)
def test_every_suggested_strategy_is_accepted(dataset, strategy, spec):
    names = suggested(refusals(dataset, strategy, **spec)["strategies.0"])
    assert "recommended" in names[:2]
    for name in names:
        simulation(dataset, name, **spec)


def test_a_suggested_learner_suits_the_strategy():
    for name in suggested(refusals(REAL, "model_change", learner="svm")["learner"]):
        simulation(REAL, "model_change", learner=name)
    assert "another learner" not in refusals(TEXT, "binary_search")["strategies.0.learner"]


@pytest.mark.parametrize(
    ("dataset", "strategy", "spec", "advice"),
    [
        (TEXT, "boundary_synthesis", {}, "the synthesis scenario needs dense features"),
        (TEXT, "cal", {}, "does not have dense features and exactly two classes;"),
        (TABLE, "fixed_uncertainty", {"learner": "svm"}, "logistic"),
        (TABLE, "fixed_uncertainty", {"learner": "svm"}, "set `scenario` to stream"),
        (TABLE, "mi_uncertainty", {}, "`group` hint"),
        (TABLE, "alternating", {}, "`label` hint"),
    ],
)
def test_each_lack_gets_its_own_remedy(dataset, strategy, spec, advice):
    assert advice in " ".join(refusals(dataset, strategy, **spec).values())


@pytest.mark.parametrize("learner", ["dualist_bayes", "synthesized_bayes"])
def test_word_presence_is_refused_on_measurements(learner):
    measured = dataset_of(COUNTS + 0.5, ROW % 2)
    assert "`presence` to false" in refusals(measured, "random", learner=learner)["learner"]
    simulation(measured, "random", learner={"name": learner, "presence": False})
    simulation(dataset_of(COUNTS // 2, ROW % 2), "random", learner=learner)
