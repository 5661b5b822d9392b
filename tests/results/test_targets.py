from types import SimpleNamespace

import numpy as np
import pytest

from askwell.evaluation.curves import Curve
from askwell.evaluation.forecast import PowerLaw, observed_reach
from askwell.results import targets
from askwell.results.inputs import ArmTrials, DatasetTrials, Outcome, Question, StopAt
from tests.results.test_dashboard import board

LABELS = 10.0 + np.arange(191)


def rising(offset=0.0):
    """The error is 2 / sqrt(labels), so 0.9 takes 400 labels and 0.8 takes 100."""
    return (1 - 2 / np.sqrt(LABELS) + offset).tolist()


@pytest.fixture
def pilot(stage):
    offsets = (-0.002, 0, 0.002)
    level = [np.minimum(rising(one), 0.6 + one).tolist() for one in offsets]
    return stage({"random": level, "margin": [rising(one) for one in offsets]}, budget=190)


def test_a_target_within_the_budget_is_read_off_the_mean_curve(api, pilot):
    reply = board(api, pilot, target="80%")
    margin = reply["datasets"][0]["arms"][1]
    found = margin["to_target"]
    assert (found["labels"], found["extrapolated"], margin["projection"]) == (100, False, None)
    assert 95 <= found["low"] < 100 < found["high"] <= 105
    assert "For 0.8 accuracy, margin needs 100 labels (90% interval: " in reply["headline"]


def test_beyond_the_budget_it_extrapolates_or_says_why_not(api, pilot):
    reply = board(api, pilot, target=0.9)
    random, margin = reply["datasets"][0]["arms"]
    found, projection = margin["to_target"], margin["projection"]
    assert found["extrapolated"]
    assert 200 < found["low"] < 400 < found["high"]
    assert found["labels"] == pytest.approx(400, rel=0.3)
    ends = [projection[key][at] for key in ("x", "mean") for at in (0, -1)]
    assert ends == pytest.approx([200, found["labels"], rising()[-1], 0.9])
    assert "By extrapolation, margin needs about" in reply["headline"]
    assert random["to_target"] is None
    notes = " ".join(reply["notes"])
    assert "for random: the curve is levelling off" in notes
    assert "margin would need more than the data set's 150 labelled rows" in notes

    path = f"/experiments/{pilot}"
    assert "extrapolated" in api.get(f"{path}/figure?target=0.9").text
    assert "extrapolated" in api.get(f"{path}/table?target=0.9").text
    best = api.get(f"{path}/export?table=summary&format=json&target=0.9").json()[0]
    assert (best["to_target_labels"], best["to_target_extrapolated"]) == (found["labels"], True)


def test_a_short_pilot_and_a_far_target_get_no_figure(api, stage, pilot):
    short = board(api, stage({"random": [[0.5, 0.6, 0.7]]}), target=0.9)
    assert short["datasets"][0]["arms"][0]["to_target"] is None
    assert "too few rounds" in short["notes"][0]
    assert "for margin: the pilot is too short" in " ".join(board(api, pilot, target=1)["notes"])
    refusal = api.get(f"/experiments/{pilot}/dashboard?target=88").json()["errors"][0]
    assert (refusal["field"], "`88%`" in refusal["message"]) == ("target", True)


def test_no_forecast_passes_what_the_whole_pool_scores():
    end = StopAt(200, 200, 200, rising()[-1])
    curve = Curve(LABELS, np.array(rising()))
    outcomes = {0: Outcome(curve, 0.8, end, {}, 0.3, False, curve)}
    for whole_pool, reason in ((0.95, None), (0.87, "whole pool falls short")):
        arm = ArmTrials("a", "margin", "logistic", outcomes=outcomes, references=[whole_pool])
        trials = DatasetTrials("", "", SimpleNamespace(labelled_rows=5000), [arm])
        result = SimpleNamespace(position=0, no_target_reason=None)
        targets.add_to(result, trials, Question("accuracy", target=0.9))
        assert result.no_target_reason == reason


def test_a_far_target_is_said_to_be_possibly_out_of_reach(api, pilot):
    near, far = (board(api, pilot, target=target) for target in (0.87, 0.94))
    chances = [one["datasets"][0]["arms"][1]["to_target"]["chance"] for one in (near, far)]
    assert chances[0] == 0.9 and chances[1] <= 0.6
    assert near["headline"].endswith("the chance of getting there is about 90%.")
    assert "The target of 0.94 accuracy may be out of reach" in far["headline"]


def test_a_target_that_the_whole_pool_narrowly_misses_is_a_toss_up():
    curve = Curve(LABELS, np.array(rising()))
    outcomes = {
        at: Outcome(curve, 0.8, StopAt(200, 200, 200, end), {}, 0.3, False, curve)
        for at, end in enumerate((0.85, 0.87))
    }
    for whole_pool, chance in ((0.875, 0.9), (0.865, 0.5)):
        arm = ArmTrials("a", "margin", "logistic", outcomes=outcomes, references=[whole_pool])
        trials = DatasetTrials("", "", SimpleNamespace(labelled_rows=5000), [arm])
        result = SimpleNamespace(position=0)
        targets.add_to(result, trials, Question("accuracy", target=0.87))
        assert result.to_target.chance == chance


def test_a_target_for_an_error_is_reached_from_above(api, stage):
    errors = (100 / np.sqrt(LABELS)).tolist()
    experiment = stage({"random": [errors] * 2}, 190, ["diabetes"], "rmse")
    seen, forecast = (
        board(api, experiment, target=target)["datasets"][0]["arms"][0]["to_target"]
        for target in (10, 5)
    )
    assert seen == {"labels": 100, "low": 100, "high": 100, "extrapolated": False, "chance": None}
    assert forecast["labels"] == pytest.approx(400, rel=0.3)


def test_the_interval_of_a_seen_target_holds_the_truth_nine_times_in_ten():
    generator, held = np.random.default_rng(0), []
    for _ in range(200):
        scores = np.array(rising()) + generator.normal(0, 0.01, (5, 1))
        low, _, high = observed_reach(LABELS, scores, 0.8)
        held.append(low <= 100 <= high)
    assert 0.85 <= np.mean(held) <= 0.97


def test_the_batch_size_hardly_moves_a_forecast():
    errors = 1 - np.array([rising()] * 2)
    each, tens = (PowerLaw(LABELS[::step], errors[:, ::step], 0.7).reach(0.1) for step in (1, 10))
    assert tens.labels == pytest.approx(each.labels, rel=0.05)
