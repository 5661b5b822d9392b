import pytest

from askwell.core.component import registered
from askwell.core.strategy import Strategy
from askwell.testing.conformance import CHECKS, case_for


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("strategy", registered(Strategy))
def test_every_strategy_conforms(strategy, check):
    check(case_for(strategy))
