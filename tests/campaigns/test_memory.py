"""A campaign's model counts against the worker's memory limit, as it grows and while it is kept."""

import pytest

from askwell.execution.kept_campaigns import KeptCampaigns
from askwell.execution.worker import Worker
from askwell.learners.kernel.parzen import Parzen
from tests.campaigns.test_labelling import LABELS, POINTS, Annotator, csv_of, start
from tests.support.services import work_until_idle

GIB = 1024**3
KNOWN = 6
SEEDED = csv_of(POINTS, LABELS, range(KNOWN))
PARZEN = {"learner": "parzen", "strategy": "margin", "audit": 0}


def test_a_campaign_that_outgrows_the_limit_stops_fitting_and_keeps_its_answers(api, monkeypatch):
    annotator, fitted, fit = Annotator(api, start(api, SEEDED, **PARZEN)), [], Parzen.fit
    monkeypatch.setattr(Parzen, "memory_bytes", lambda _, at: (at.labelled - KNOWN + 0.5) * GIB)
    monkeypatch.setattr(Parzen, "fit", lambda *given: fitted.append(len(given[1])) or fit(*given))
    annotator.label(LABELS, 3)
    assert annotator.campaign()["error"] is None
    annotator.label(LABELS, 1)
    assert "ASKWELL_MAX_TRIAL_BYTES" in annotator.campaign()["error"]
    assert max(fitted) == KNOWN + 3
    annotator.post("undo")
    assert annotator.campaign()["error"] is None


@pytest.mark.parametrize(("gibibytes", "kept"), [(0.5, 3), (1.5, 2), (3, 1)])
def test_kept_models_give_way_to_other_campaigns_and_to_trials(api, monkeypatch, gibibytes, kept):
    monkeypatch.setattr(Parzen, "memory_bytes", lambda *_: gibibytes * GIB)
    for _ in range(3):
        start(api, SEEDED, **PARZEN)
    worker = Worker(api.service)
    try:
        work_until_idle(worker)
        assert len(worker.state.cache(KeptCampaigns)) == kept
        api.submit(datasets=["iris"], strategies=["random"], learner="parzen", budget=2, repeats=1)
        work_until_idle(worker)
        assert len(worker.state.cache(KeptCampaigns)) == min(3, 4 // gibibytes - 1)
    finally:
        worker.close()
