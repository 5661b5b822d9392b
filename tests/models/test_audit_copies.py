"""The audit of a file whose rows repeat."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from askwell.campaigns.audit_copies import auditable, copies_of
from askwell.datasets.sources.bundled import Iris
from askwell.errors import InvalidInput
from tests.support.labelling import answer, audit_of, started

DISTINCT, KNOWN = 112, 12
NEAREST_LABEL = {"learner": {"name": "parzen", "gamma": 50}, "strategy": "random"}


def coin_tosses(rows):
    """Labels that no model can predict, except by having seen the row."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(rows, 4)).round(4), columns=list("abcd"))
    return frame.assign(kind=generator.choice(["heads", "tails"], rows))


def test_only_small_groups_are_copies():
    codes = np.array([0, 1, 0, 2, 1, 2, *[3] * 11, *range(4, 137)])
    dataset, open_rows = replace(Iris().load(), copies=codes), np.arange(17)
    labelled = np.array([5])
    assert auditable(dataset, np.delete(open_rows, 5), labelled).tolist() == [0, 1, *range(6, 17)]
    assert copies_of(dataset, np.array([1, 6]), open_rows).tolist() == [4]


@pytest.mark.parametrize("is_appended", [False, True], ids=["in the file", "appended"])
def test_copies_do_not_flatter_the_audit_and_are_asked_last(api, connect, is_appended):
    frame = coin_tosses(DISTINCT)
    twice = pd.concat([frame, frame], ignore_index=True)
    first = frame if is_appended else twice
    campaign = started(api, connect(api), first, known=KNOWN, audit=40, **NEAREST_LABEL)
    if is_appended:
        campaign.append(frame.drop(columns="kind"))
        api.work()
    audit = np.array(audit_of(api, campaign))
    assert len(set(audit % DISTINCT)) == len(audit) == 40
    assert min(audit % DISTINCT) >= KNOWN

    answer(api, campaign, twice["kind"], 100)
    assert not set(campaign.labels()["row"]) & set(audit + DISTINCT)
    answer(api, campaign, twice["kind"], 130)
    status = campaign.status()
    assert (status["status"], status["unlabelled"]) == ("finished", 0)
    assert status["accuracy"]["rows"] == 40
    assert status["accuracy"]["low"] < 0.5 < status["accuracy"]["high"]
    final = campaign.model(include_audit=True)
    assert (final.predict(frame.iloc[audit]) == frame["kind"][audit]).all()


def test_the_audit_is_a_share_of_the_distinct_rows(api, connect):
    frame = pd.concat([coin_tosses(DISTINCT)] * 5, ignore_index=True)
    campaign = started(api, connect(api), frame, known=KNOWN, **NEAREST_LABEL)
    assert len(audit_of(api, campaign)) == (DISTINCT - KNOWN) // 10
    with pytest.raises(InvalidInput, match="only 100 rows are unlabelled, not counting copies"):
        started(api, connect(api), frame, known=KNOWN, audit=100, **NEAREST_LABEL)
