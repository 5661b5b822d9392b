"""What the reading of a file found reaches the reply, the database and the verdict."""

import json

import numpy as np
import pandas as pd

QUICK = {"strategies": ["random"], "learner": "parzen", "repeats": 1, "budget": 2}


def test_a_leak_and_a_guessed_label_are_named_under_the_verdict(api):
    generator = np.random.default_rng(0)
    change, volume = generator.normal(size=(2, 60)).round(3)
    open_late = generator.integers(2, size=60)
    frame = pd.DataFrame({"late": open_late, "volume": volume, "change": change, "up": change > 0})
    dataset = api.upload("prices.csv", frame.to_csv(index=False)).json()
    assert dataset["label_choices"] == ["up", "late"]
    experiment_id = api.finish(datasets=[dataset["id"]], **QUICK)
    leak, guess = api.fetch(f"/experiments/{experiment_id}/dashboard")["datasets"][0]["notes"][:2]
    assert leak.startswith("Column 'change' alone gives the label away")
    assert guess.startswith("The label, up, was a guess; it might be late.")


def test_nul_and_half_an_emoji_are_stored(any_api):
    records = [{"x\0\ud83d": at / 2, "label": f"{'ab'[at % 2]}\0\ud83d"} for at in range(6)]
    dataset = any_api.upload("odd.json", json.dumps(records)).json()
    assert dataset["classes"] == {"a?": 3, "b?": 3}
    assert any_api.fetch(f"/datasets/{dataset['id']}/rows", rows="1")["cells"] == [["0.5", "b?"]]
