"""Registering a learner or a stopping rule enrols it here."""

from dataclasses import replace

import pytest

from askwell.core.component import registered
from askwell.core.learner import Learner
from askwell.core.stopping import StoppingRule
from askwell.testing.conformance import CHECKS, case_for

SMALLER = {
    "random_forest": {"trees": 2},
    "gradient_boosting": {"stages": 1},
    "mlp": {"units": 4, "steps": 3},
}
READ_TEXTS = {"setfit"}
"""The samples have no texts; `tests/encoders/test_torch.py` checks these."""
each_check = pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)


@each_check
@pytest.mark.parametrize("name", sorted(registered(Learner).keys() - READ_TEXTS))
def test_every_learner_conforms(name, check):
    case, learner = case_for(learner=name), {"name": name, **SMALLER.get(name, {})}
    check(replace(case, settings=case.settings | {"learner": learner}))


@each_check
@pytest.mark.parametrize("name", sorted(registered(StoppingRule).keys() - {"score_target"}))
def test_every_stopping_rule_conforms(name, check):
    check(case_for(watch=name))
