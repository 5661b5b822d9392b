from dataclasses import replace

import numpy as np
from pytest import approx
from scipy import stats
from sqlalchemy import event

from askwell.evaluation.areas import area
from askwell.evaluation.statistics import paired_tests
from askwell.spec import ExperimentSpec
from askwell.trials.planning import with_defaults
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation

NAN = float("nan")


def board(api, experiment, **query):
    return api.fetch(f"/experiments/{experiment}/dashboard", **query)


def first(api, experiment, **query):
    return board(api, experiment, **query)["datasets"][0]


def test_areas_and_a_paired_comparison_by_hand(any_api, stage):
    experiment = stage({"random": [0.6, 0.7, 0.8], "margin": [0.69, 0.8, 0.91]}, on=any_api)
    result = first(any_api, experiment)
    random, margin = result["arms"]
    assert random["area"] == approx({"mean": 0.7, "low": 0.4516, "high": 0.9484}, abs=1e-4)
    assert random["curve"]["x"] == [10, 11, 12]
    assert random["curve"]["low"] == approx([0.4516] * 3, abs=1e-4)
    # The differences have deviation 0.01, so t² = 300; with 2 degrees, p = 1 - t/√(2 + t²).
    (pair,) = result["comparisons"]
    assert (pair["a"], pair["b"], pair["verdict"]) == ("random", "margin", "worse")
    assert (pair["difference"], pair["low"]) == approx((-0.1, -0.12484), abs=1e-5)
    assert pair["p_holm"] == approx(1 - (300 / 302) ** 0.5)
    assert margin["difference"]["high"] == approx([0.12484] * 3, abs=1e-5)
    assert (random["rank"], margin["rank"], margin["versus_baseline"]) == (2, 1, "better")
    assert result["headline"].startswith(
        "Predicting 'target': margin leads, beating random by 10.0 points"
    )


def test_labels_saved_by_hand(api, stage):
    curves = {"margin": [0.5, 0.8, 0.9, 0.9, 0.9], "slow": [0.5] * 5}
    curves["random"] = [0.5, 0.6, 0.7, 0.8, 0.8]
    experiment = stage({label: [curve] * 3 for label, curve in curves.items()}, budget=4)
    result = first(api, experiment)
    margin, slow, random = (arm["labels_saved"] for arm in result["arms"])
    expected = {"target": 0.8, "baseline_at": 13, "reached_at": 11, "ratio": 11 / 13}
    assert margin == approx(expected | {"saved": 2, "low": 2, "high": 2})
    assert (slow["reached_at"], slow["saved"], slow["low"], random) == (None, None, None, None)
    assert "15% fewer labels (11 against 13)" in result["headline"]
    assert first(api, experiment, baseline="margin")["arms"][2]["labels_saved"]["saved"] is None


def test_lower_is_better(api, stage):
    arms = {"margin": [[2, 1, 0.5], [2, 1, 0.51]], "random": [[2, 1.5, 1], [2, 1.5, 1]]}
    result = first(api, stage(arms, metric="log_loss"))
    assert result["comparisons"][0]["difference"] < 0
    assert (result["comparisons"][0]["verdict"], result["leader"]) == ("better", "margin")
    assert result["arms"][0]["labels_saved"]["reached_at"] == 11


def test_one_repeat_has_no_interval_and_no_verdict(api, stage):
    result = first(api, stage({"random": [0.6], "margin": [0.9]}))
    assert result["arms"][0]["area"] == {"mean": approx(0.6), "low": None, "high": None}
    (pair,) = result["comparisons"]
    assert (pair["p_holm"], pair["low"], pair["verdict"]) == (None, None, "undecided")
    assert "one repeat cannot tell" in result["headline"]


def test_copies_of_an_arm_are_undecided(api):
    twins = [{"name": "margin", "label": label} for label in "ab"]
    result = first(api, api.finish(datasets=["iris"], strategies=twins, budget=3, repeats=3))
    (pair,) = result["comparisons"]
    assert (pair["difference"], pair["p_holm"], pair["verdict"]) == (0, 1, "undecided")
    assert pair["repeats_needed"] is None
    assert [arm["rank"] for arm in result["arms"]] == [1, 1]
    assert result["arms"][0]["seconds_per_query"] > 0


def test_an_open_comparison_says_how_many_repeats_it_needs(api, stage):
    result = first(api, stage({"random": [0.5] * 3, "margin": [0.45, 0.55, 0.65]}))
    (pair,) = result["comparisons"]
    assert (pair["repeats_needed"], pair["more_repeats"]) == (34, 31)
    assert "cannot yet be told apart" in result["headline"]


def test_failed_and_missing_trials_do_not_break_the_pairing(api, stage):
    arms = {"random": [0.1, 0.1, 0.8, 0.9], "margin": ["Boom", None, 0.7, 0.8], "none": ["No"] * 4}
    result = first(api, stage(arms))
    random, margin, none = result["arms"]
    assert (margin["trials"], margin["failed"], margin["missing"]) == (2, 1, 1)
    assert margin["area"]["mean"] > random["area"]["mean"]
    assert [arm["rank"] for arm in result["arms"]] == [1, 2, None]
    assert result["comparisons"][0]["difference"] == approx(0.1)
    assert margin["difference"]["mean"] == approx([-0.1] * 3)
    assert (none["error"], none["curve"]["x"]) == ("No", [])
    assert result["headline"].endswith("there is no result for none; 5 trials failed.")


def test_before_any_trial_has_finished(api):
    experiment = api.submit(datasets=["iris", "wine"], strategies=["margin", "random"], repeats=2)
    reply = board(api, experiment)
    assert (reply["headline"], reply["baseline"]) == ("No trial has finished yet.", "random")
    assert reply["datasets"][1]["arms"][0]["missing"] == 2
    for path in ("figure", "table", "export", "export?table=summary&format=parquet"):
        assert api.get(f"/experiments/{experiment}/{path}").status_code == 200
    assert api.fetch(f"/experiments/{experiment}/export", format="json") == []


def test_uneven_costs_and_early_stops_share_a_grid(api, stage):
    uneven = {"accuracy": [0.2, 0.4, 0.8], "cost": [10, 10.5, 12]}
    stopped = {"accuracy": [0.4, 0.6], "cost": [12, 13]}
    experiment = stage({"margin": [uneven, stopped]})
    result = first(api, experiment)
    assert result["unit"] == "cost"
    assert result["arms"][0]["curve"]["x"] == [11, 11.5, 12, 13]
    assert result["arms"][0]["curve"]["mean"] == approx([0.3, 0.45, (0.4 + 0.4 / 3 + 0.6) / 2, 0.7])
    by_labels = first(api, experiment, x="labels")["arms"][0]["curve"]
    assert (by_labels["x"], by_labels["mean"]) == ([10, 11, 12], approx([0.3, 0.5, 0.7]))


def test_further_axes_and_tasks_are_offered(api, stage):
    trial = {"accuracy": [0.5] * 3, "accuracy:a:b": [0.1, 0.2, 0.3], "seen": [0, 4, 9]}
    experiment = stage({"margin": [trial]})
    reply = board(api, experiment, metric="accuracy:a:b", x="seen")
    assert (reply["axes"], reply["metric_title"]) == (["cost", "labels", "seen"], "accuracy on a:b")
    assert [metric["name"] for metric in reply["metrics"]] == ["accuracy", "accuracy:a:b"]
    curve = reply["datasets"][0]["arms"][0]["curve"]
    assert (curve["x"], curve["mean"]) == ([0, 4, 9], [0.1, 0.2, 0.3])
    for field, value in (("metric", "rmse"), ("x", "time"), ("baseline", "nobody")):
        refusal = api.get(f"/experiments/{experiment}/dashboard", params={field: value})
        assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, field)


def test_an_undefined_metric_has_a_reason(api, stage):
    experiment = stage({"margin": [{"accuracy": [0.5] * 3, "roc_auc": [NAN] * 3}]})
    result = first(api, experiment, metric="roc_auc")
    assert result["arms"][0]["area"]["mean"] is None
    assert (
        result["headline"] == "There is no ROC AUC to compare: the test rows hold only one class."
    )
    reason = first(api, experiment, metric="log_loss")["arms"][0]["undefined_reason"]
    assert reason == "the learner gives no probabilities"


def test_a_verdict_between_learners_says_so(api, stage):
    strategies = ["random", {"name": "margin", "learner": {"name": "logistic", "C": 9}}]
    result = first(api, stage({"a": [0.5, 0.6], "b": [0.8, 0.9]}, strategies=strategies))
    assert result["comparisons"][0]["different_learners"]
    assert "different learners" in result["headline"]
    assert [arm["learner"] for arm in result["arms"]] == ["logistic C=1", "logistic C=9"]


def test_the_headline_names_the_arm_whose_learner_differs(api, stage):
    strategies = ["random", "margin", {"name": "entropy", "learner": "parzen"}]
    arms = {"random": [0.6] * 3, "margin": [0.9] * 3, "entropy": [0.5] * 3}
    headline = board(api, stage(arms, strategies=strategies))["headline"]
    assert headline.endswith(
        "; margin is 40.0 points ahead of entropy, with another learner or encoder."
    )


def test_the_headline_says_when_the_leader_may_be_no_better_than_chance(api, stage):
    arms = {"random": [0.5, 0.6, 0.4], "margin": [0.6, 0.5, 0.7], "other": [0.5, 0.6, 0.6]}
    reply = board(api, stage(arms))
    needed = reply["datasets"][0]["comparisons"][0]["more_repeats"]
    assert reply["headline"].startswith(
        "Predicting 'target': margin is not yet shown to beat random "
        f"(about {needed} more repeats may settle it); margin and other cannot yet be told apart"
    )


def test_the_headline_gives_the_saving_before_a_tie_among_the_best(api, stage):
    fast, slow = [0.5, 0.8, 0.9, 0.9, 0.9], [0.5, 0.6, 0.7, 0.8, 0.8]
    twin = [[*fast[:-1], last] for last in (0.8, 0.99, 0.9)]
    experiment = stage({"random": [slow] * 3, "margin": [fast] * 3, "twin": twin}, budget=4)
    headline = board(api, experiment)["headline"]
    assert headline.startswith(
        "Predicting 'target': margin beats random and reaches random's final score with 15% "
        "fewer labels (11 against 13); margin and twin cannot yet be told apart"
    )
    assert headline.endswith("too little to settle).")


def test_the_headline_says_when_the_leader_does_not_end_best(api, stage):
    arms = {"early": [[0.5, 0.8, 0.8]] * 2, "late": [[0.5, 0.5, 0.9]] * 2}
    assert "late ends best (0.9 against 0.8)" in board(api, stage(arms))["headline"]


def test_across_data_sets_by_hand(api, stage):
    datasets = [{"name": "two_moons", "rows": 60, "seed": seed} for seed in range(8)]
    gaps = [0.01 * at for at in range(1, 9)] * 2
    swapped = [0.6 + gap * (-1 if gap == 0.01 else 1) for gap in gaps]
    arms = {"random": [0.6] * 16, "middle": swapped, "best": [0.7 + 2 * gap for gap in gaps]}
    reply = board(api, stage(arms, datasets=datasets))
    across = reply["across"]
    ranks = {arm["label"]: arm["mean_rank"] for arm in across["arms"]}
    assert ranks == {"best": 1, "middle": 17 / 8, "random": 23 / 8}
    assert across["friedman_statistic"] == approx((8**2 + 17**2 + 23**2) / 8 - 96)
    assert across["friedman_p"] == approx(np.exp(-14.25 / 2))
    # Two of three ranks differ by -2, -1, 1 or 2, in one, two, two and one of six ways.
    sums = np.polynomial.polynomial.polypow(np.array([1, 2, 0, 2, 1]) / 6, 8)
    tails = [2 * sums[16 + gap :].sum() for gap in (6, 15, 9)]
    expected = [tails[0], 3 * tails[1], 2 * tails[2]]
    assert [one["p_holm"] for one in across["comparisons"]] == approx(expected)
    closest = across["comparisons"][0]
    assert [closest[key] for key in ("wins", "ties", "losses", "verdict")] == [1, 0, 7, "undecided"]
    assert "only its lead over random holds across data sets" in reply["headline"]


def test_arms_that_tie_on_every_data_set(api, stage):
    experiment = stage({label: [0.5, 0.7] for label in "abc"}, datasets=["iris", "wine"])
    across = board(api, experiment)["across"]
    assert (across["friedman_p"], across["comparisons"][0]["p_holm"]) == (1, 1)


def test_stopping_rules_by_hand(api, stage):
    def trial(curve, *stop):
        fired = dict(zip(("round", "kept_round", "labels"), stop, strict=False))
        return {"accuracy": curve, "stops": {"stable_predictions": fired} if stop else {}}

    curve = [0.5, 0.7, 0.8, 0.8, 0.81]
    arms = {"margin": [trial(curve, 2, 2, 12), trial(curve, 3, 1, 13), trial(curve)]}
    arms["random"] = [trial([0.5] * 5)] * 3
    experiment = stage(arms, budget=4, watch="stable_predictions")
    watched, unstopped = first(api, experiment)["arms"][0]["stopping"]
    assert (watched["fired"], watched["never_fired"], watched["labels"]["mean"]) == (2, 1, 13)
    assert (watched["score"]["mean"], watched["given_up"]["mean"]) == approx((0.77, 0.04))
    assert (watched["worst_repeat"], watched["worst_given_up"]) == (1, approx(0.11))
    assert (watched["x"], watched["y"], unstopped["labels"]["mean"]) == approx((12.5, 0.8, 14))
    for price, rule, value in ((5, "stable_predictions", 77 - 65), (1, None, 81 - 14)):
        best = first(api, experiment, label_price=price, point_value=1)["best_pair"]
        assert (best["arm"], best["rule"], best["net_value"]) == ("margin", rule, approx(value))
    assert api.get(f"/experiments/{experiment}/dashboard?label_price=1").status_code == 422
    assert "stop: stable_predictions" in api.get(f"/experiments/{experiment}/figure").text


def test_a_watched_rule_foretells_what_obeying_it_gives(api):
    spec = {"datasets": ["wine"], "strategies": ["margin"], "budget": 30, "repeats": 3}
    rule = {"name": "cost_performance", "every": 2, "price": 0.02}
    watched = first(api, api.finish(**spec, watch=rule))["arms"][0]["stopping"][0]
    obeyed = first(api, api.finish(**spec, stop_when=rule))["arms"][0]
    assert watched["fired"] > 0
    assert watched["score"] == approx(obeyed["final"])
    assert watched["labels"] == approx(obeyed["stopping"][0]["labels"])


def test_the_number_of_statements_does_not_grow_with_the_trials(api, stage):
    counts, statements = [], []
    engine = api.service.database.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    for repeats in (5, 500):
        experiment = stage({"random": [0.5] * repeats, "margin": [0.6] * repeats})
        statements.clear()
        board(api, experiment)
        counts.append(len(statements))
    assert counts[0] == counts[1]


def test_reshuffled_labels_name_a_winner_no_more_often_than_the_level_allows():
    arms = ["random", "margin"]
    given = {"datasets": [{"name": "two_moons", "rows": 60}], "strategies": arms, "budget": 4}
    spec = ExperimentSpec(**given, learner="parzen")
    dataset = spec.datasets[0].load()
    spec, (target,) = with_defaults(spec, [dataset]), dataset.targets
    generator, experiments, repeats = np.random.default_rng(0), 150, 5

    def areas(number):
        shuffled = replace(target, values=generator.permutation(target.values))
        repeat = Repeat(spec, replace(dataset, targets=(shuffled,)), number)
        curves = [Simulation(repeat, arm).finish().curve for arm in spec.strategies]
        return [area(*np.array([one["cost"], one["balanced_accuracy"]]), 4) for one in curves]

    found = np.array([areas(number) for number in range(experiments * repeats)])
    tests = [paired_tests(one.T)[0] for one in found.reshape(experiments, repeats, -1)]
    assert sum(test.deviation > 0 for test in tests) > 0.9 * experiments
    assert sum(test.is_decided for test in tests) <= stats.binom.ppf(0.99, experiments, 0.05)


def test_an_arm_that_is_last_on_eight_data_sets_is_named(api, stage):
    datasets = [{"name": "two_moons", "rows": 60, "seed": seed} for seed in range(8)]
    arms = {f"arm{at}": [0.7 + (at + turn) % 6 / 100 for turn in range(8)] for at in range(6)}
    headline = board(api, stage(arms | {"poor": [0.6] * 8}, datasets=datasets))["headline"]
    assert "poor ranks last, clearly behind" in headline


def test_labels_saved_aim_at_the_score_of_the_model_that_was_kept(api, stage):
    stopped = {"accuracy": [0.5, 0.7, 0.7, 0.8, 0.9], "final": 0.7}
    result = first(api, stage({"random": [stopped], "margin": [[0.7] * 5]}, budget=4))
    saving = result["arms"][1]["labels_saved"]
    assert (saving["target"], saving["baseline_at"], saving["saved"]) == (0.7, 11, 1)


def test_the_summary_counts_labels_saved_in_labels_whatever_the_axis(api, stage):
    cost = {"cost": [30, 33, 36]}
    arms = {"random": [{"accuracy": [0.5, 0.6, 0.7]} | cost]}
    arms["margin"] = [{"accuracy": [0.5, 0.7, 0.8]} | cost]
    path = f"/experiments/{stage(arms, budget=2)}/export"
    row = api.fetch(path, table="summary", format="json")[0]
    assert (row["labels_saved"], row["saved"], row["saved_unit"]) == (1, 3, "cost")


def test_a_verdict_writes_large_numbers_out(api, stage):
    arms = {"random": [9000.0, 9001.0], "margin": [5830.0, 5831.5]}
    reply = board(api, stage(arms, datasets=["diabetes"], metric="rmse"))
    assert "beating random by 3,170 in mean RMSE" in reply["headline"]
