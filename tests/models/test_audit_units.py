"""The audit of a file whose rows repeat, or come in groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from askwell.campaigns.audit_units import Units
from askwell.datasets.sources.bundled import Iris
from askwell.errors import InvalidInput
from askwell.store import campaigns
from tests.support.labelling import answer, audit_of, started

DISTINCT, KNOWN = 112, 12
NEAREST_LABEL = {"learner": {"name": "parzen", "gamma": 50}, "strategy": "random"}


def coin_tosses(rows):
    """Labels that no model can predict, except by having seen the row."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(rows, 4)).round(4), columns=list("abcd"))
    return frame.assign(kind=generator.choice(["heads", "tails"], rows))


def unlabelled(api, client, frame, hints=None, **spec):
    dataset = client.upload(frame.drop(columns="kind"), label="none", **hints or {})
    spec |= {"classes": ["heads", "tails"], **NEAREST_LABEL}
    return client.start_campaign(dataset, annotator="one", **spec)


def test_units_are_groups_and_copies_unless_a_row_is_common():
    copies = np.array([0, 1, 0, 2, 1, 3, *[4] * 11, *range(5, 138)])
    groups = np.array([0, 1, 2, 3, 4, 4, *range(5, 149)])
    units = Units(replace(Iris().load(), copies=copies, groups=groups))
    assert units.one_of_each(np.array([5, 2, 1, 0, 3, 7, 6])).tolist() == [5, 2, 3, 7, 6]
    assert units.apart_from(np.arange(8), np.array([1, 6])).tolist() == [0, 2, 3, 7]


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
    assert not set(campaign.labels()["row"]) & set((audit + DISTINCT) % len(twice))
    answer(api, campaign, twice["kind"], 130)
    status = campaign.status()
    assert (status["status"], status["unlabelled"]) == ("finished", 0)
    assert status["accuracy"]["rows"] == 40
    assert status["accuracy"]["low"] < 0.5 < status["accuracy"]["high"]
    final = campaign.model(include_audit=True)
    assert (final.predict(twice.iloc[audit]) == twice["kind"][audit]).all()


def test_a_later_export_of_the_same_rows_does_not_flatter_the_audit(api, connect):
    frame = coin_tosses(DISTINCT)
    first, later = frame.assign(exported="2024-01-05"), frame.assign(exported="2024-02-07")
    both = pd.concat([first, later], ignore_index=True)
    campaign = started(api, connect(api), both, known=KNOWN, audit=40, **NEAREST_LABEL)
    audit = np.array(audit_of(api, campaign))
    assert len(set(audit % DISTINCT)) == 40
    answer(api, campaign, both["kind"], 100)
    assert not set(campaign.labels()["row"]) & set((audit + DISTINCT) % len(both))


@pytest.mark.parametrize(("known", "is_said"), [(12, False), (80, True)])
def test_the_advice_says_which_rows_the_scores_describe(api, connect, known, is_said):
    frame = coin_tosses(200)
    campaign = started(api, connect(api), frame, known=known, **NEAREST_LABEL)
    answer(api, campaign, frame["kind"], 10)
    text = campaign.status()["advice"]["text"]
    assert ("The scores describe the rows that came without a label" in text) == is_said


def test_the_audit_is_a_share_of_the_distinct_rows(api, connect):
    frame = pd.concat([coin_tosses(DISTINCT)] * 5, ignore_index=True)
    campaign = started(api, connect(api), frame, known=KNOWN, **NEAREST_LABEL)
    assert len(audit_of(api, campaign)) == (DISTINCT - KNOWN) // 10
    assert len(set(np.array(audit_of(api, campaign)) // DISTINCT)) > 2  # Not each first copy.
    greedy = started(api, connect(api), frame, known=KNOWN, audit=200, **NEAREST_LABEL)
    assert len(audit_of(api, greedy)) == (DISTINCT - KNOWN) // 2


@pytest.mark.parametrize("is_released", [False, True], ids=["new", "started by 0.1.0"])
def test_the_audits_groups_are_not_learned_from(api, connect, is_released):
    frame = coin_tosses(60).loc[np.arange(180) // 3].reset_index(drop=True)
    frame[list("abcd")] += np.random.default_rng(1).normal(0, 0.01, (180, 4)).round(4)
    frame["patient"] = np.arange(180) // 3
    campaign = unlabelled(api, connect(api), frame, {"group": "patient"}, audit=30)
    if is_released:
        with api.service.database.write() as connection:
            from_file = campaigns.get(connection, campaign.id).from_file
            del from_file["audits_groups"]
            campaigns.change(connection, campaign.id, from_file=from_file)
    api.work()
    answer(api, campaign, frame["kind"], 190)
    status = campaign.status()
    assert (status["status"], status["unlabelled"], status["audited"]) == ("finished", 0, 30)
    assert campaign.fit()["labels"] == (150 if is_released else 90)
    assert (status["accuracy"]["low"] > 0.5) == is_released


def test_answered_rows_are_not_appended_under_another_date(api, connect):
    frame = coin_tosses(DISTINCT).assign(exported="2024-01-05")
    campaign = started(api, connect(api), frame, known=KNOWN, audit=40, **NEAREST_LABEL)
    answer(api, campaign, frame["kind"], 60)
    with pytest.raises(InvalidInput, match="60 of its labelled rows have been answered"):
        campaign.append(frame.assign(exported="2024-02-07"))


def test_a_campaigns_own_export_is_not_appended(api, connect, tmp_path):
    frame = coin_tosses(DISTINCT)
    campaign = unlabelled(api, connect(api), frame)
    answer(api, campaign, frame["kind"], 30)
    audit = audit_of(api, campaign)
    campaign.export("labels", tmp_path / "labels.csv")
    with pytest.raises(InvalidInput, match="30 of its labelled rows have been answered"):
        campaign.append(tmp_path / "labels.csv")
    assert audit_of(api, campaign) == audit
