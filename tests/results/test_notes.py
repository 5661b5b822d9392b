import numpy as np

from tests.results.test_dashboard import board


def upload_counts(api, name, **counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    lines = [f"{row * 7 % 13},{row * 5 % 11}.5,{label}" for row, label in enumerate(labels)]
    return api.upload(name, "\n".join(["u,v,outcome", *lines]), label="outcome").json()["id"]


def test_notes_follow_the_headline_into_every_export(api, stage):
    datasets = [upload_counts(api, "few.csv", a=30, b=30, c=4), "iris"]
    experiment = stage({"random": [0.6, 0.6], "margin": [0.7, 0.7]}, datasets=datasets)
    note = "Class c has fewer than 10 rows, too few to test on."
    reply = board(api, experiment)
    assert [one["notes"] for one in reply["datasets"]] == [[note], []]
    assert f"few.csv: {note}" in reply["notes"]
    assert reply["datasets"][0]["predicts"] == ["outcome"]
    for path in ("table", "table?format=latex", "export?table=summary"):
        assert note in api.get(f"/experiments/{experiment}/{path}").text


def flat(score, constant=0.98):
    return {"accuracy": [score] * 3, "constant": constant}


def test_when_no_arm_beats_a_constant_guess_the_headline_says_only_that(api, stage):
    experiment = stage({"random": [flat(0.9)] * 3, "margin": [flat(0.98)] * 3})
    reply = board(api, experiment, label_price=1, point_value=1)
    assert reply["headline"] == (
        "Predicting 'target': no arm beats a constant guess, which scores 0.98 accuracy; "
        "the best ends at 0.98."
    )
    assert (reply["datasets"][0]["settled"], reply["datasets"][0]["best_pair"]) == (False, None)
    assert reply["notes"][0].startswith("Always guessing the commonest class scores 0.98")
    both = stage({"random": [flat(0.9)] * 2, "margin": [flat(0.98)] * 2}, datasets=["iris", "wine"])
    assert "no arm beats a constant guess" in board(api, both)["headline"]


def test_luck_against_a_constant_guess_saves_no_labels(api, stage):
    slow = [{"accuracy": [0.4, 0.4, end], "constant": 0.5} for end in (0.4, 0.5, 0.6)]
    quick = [{"accuracy": [0.4, end, end], "constant": 0.5} for end in (0.4, 0.5, 0.66)]
    reply = board(api, stage({"random": slow, "margin": quick}))
    assert reply["headline"].endswith("the best ends at 0.52, which may be luck.")
    assert [arm["labels_saved"] for arm in reply["datasets"][0]["arms"]] == [None, None]


def test_an_arm_that_is_ahead_of_a_constant_guess_only_by_luck_is_named(api, stage):
    lucky = [flat(score, 0.5) for score in (0.45, 0.5, 0.6)]
    reply = board(api, stage({"random": lucky, "margin": [flat(0.9, 0.5)] * 3}))
    assert "margin leads" in reply["headline"]
    assert reply["notes"] == [
        "A constant guess, which scores 0.5 accuracy, is not beaten by random."
    ]


def test_rare_labels_that_cannot_be_learned_give_no_rosy_verdict(api):
    rows = np.random.default_rng(0).normal(size=(1000, 2))
    lines = [f"{u},{v},{'ab'[row < 20]}" for row, (u, v) in enumerate(rows)]
    dataset = api.upload("noise.csv", "\n".join(["u,v,label", *lines])).json()["id"]
    spec = {"strategies": ["random", "margin"], "learner": "logistic", "budget": 40}
    reply = board(api, api.finish(datasets=[dataset], **spec, repeats=4, batch_size=10))
    assert "no arm beats a constant guess, which scores 0.5 balanced accuracy" in reply["headline"]


def test_a_budget_past_the_pool_is_noted(api):
    spec = {"datasets": ["iris"], "strategies": ["random"], "repeats": 1, "batch_size": 50}
    assert board(api, api.finish(**spec, budget=5000))["notes"] == [
        "The unlabelled rows ran out at 105 labels, before the budget of 5,000 was spent."
    ]
    assert board(api, api.finish(**spec, budget=95))["notes"] == []


def test_a_design_that_cannot_decide_says_so_at_submission(api):
    spec = {"datasets": ["iris", "wine"], "strategies": ["random", "margin"]}
    for route in ("/estimates", "/experiments"):
        assert "that takes at least 6" in api.post(route, json=spec).json()["notes"][0]
    assert api.post("/experiments", json=spec | {"datasets": ["iris"]}).json()["notes"] == []
