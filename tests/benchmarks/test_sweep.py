"""The sweep's peers do the same job as askwell, and it notices when they do not."""

from argparse import Namespace

import pytest

from benchmarks.sweep import comparison, estimators
from benchmarks.sweep.cases import accepted

pytest.importorskip("skactiveml")

OPTIONS = Namespace(sizes=[300], seed=1, seconds=0)


def compared(strategy, learner):
    (case,) = accepted({"name": strategy}, learner, "dense")
    (run,) = comparison.compare(OPTIONS, case)
    return run


@pytest.mark.parametrize(
    ("strategy", "learner"),
    [("margin", "gaussian_process"), ("core_set", "ridge"), ("fixed_uncertainty", "parzen")],
)
def test_a_peer_asks_the_same_rows_and_scores_the_same(strategy, learner):
    run = compared(strategy, learner)
    assert run.labels == 2
    assert (run.same_queries, run.lead, run.refit_lead) == pytest.approx((1, 0, 0), abs=1e-9)


def test_another_model_is_a_miss(monkeypatch, capsys):
    monkeypatch.setattr(estimators, "Ridge", lambda _, real=estimators.Ridge: real(1000))
    assert comparison.summarise([compared("core_set", "ridge")]) == 1
    assert "points. MISSED" in capsys.readouterr().out
