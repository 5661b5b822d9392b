"""A bundle runs again on this machine, and any difference is reported."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

import askwell
from askwell.errors import AskwellError

SPEC = {"strategies": ["random", "margin"], "repeats": 2, "budget": 4}


def table(shift=0):
    rows = (
        f"{(row * 7 + shift) % 23 / 4},{row * 5 % 11},{'ab'[row % 23 > 9]}" for row in range(60)
    )
    return "\n".join(["x,y,kind", *rows])


def bundled(api, path, data, **spec):
    dataset = api.upload("my points.csv", table().encode(), label="kind").json()["id"]
    experiment_id = api.finish(**SPEC | spec, datasets=[dataset, "iris"])
    reply = api.get(f"/experiments/{experiment_id}/bundle", params={"data": data})
    path.write_bytes(reply.raise_for_status().content)
    return path


def reproduce(*arguments):
    return askwell.reproduce(*arguments, workers=1, progress=False)


def test_a_bundle_with_its_data_reproduces(any_api, tmp_path):
    path = bundled(any_api, tmp_path / "b.zip", True, repeats="auto", max_repeats=3)
    with ZipFile(path) as archive:
        assert archive.read("data/0-my_points.csv").decode() == table()
    report = reproduce(path)
    assert (report.is_same, report.compared, report.changes) == (True, 12, [])


def test_data_that_are_left_out_must_be_given_and_are_checked(api, tmp_path):
    path, own = bundled(api, tmp_path / "b.zip", False), tmp_path / "my points.csv"
    assert not [name for name in ZipFile(path).namelist() if name.startswith("data")]
    with pytest.raises(AskwellError, match=r"leaves out my points\.csv"):
        reproduce(path)
    own.write_text(table())
    assert reproduce(path, tmp_path).is_same
    own.write_text(table(shift=5))
    report = reproduce(path, own)
    assert not report.is_same and "has another hash" in report.changes[0]
    assert all("my points.csv" in line for line in report.differences)


def test_a_changed_score_query_and_version_are_each_named(tmp_path):
    path = tmp_path / "b.zip"
    askwell.run(SPEC | {"datasets": ["wine"]}, progress=False, workers=1).save(path)
    with ZipFile(BytesIO(path.read_bytes())) as old, ZipFile(path, "w") as new:
        trials = list(map(json.loads, old.read("trials.jsonl").splitlines()))
        manifest = json.loads(old.read("bundle.json"))
        trials[0]["curve"]["accuracy"][2] = 0.125
        trials[1]["curve"]["log_loss"][2] += 1e-12
        trials[3]["queries"][1]["row"] += 1
        manifest["provenance"]["versions"]["numpy"] = "1.0"
        new.writestr("trials.jsonl", "\n".join(map(json.dumps, trials)))
        new.writestr("bundle.json", json.dumps(manifest))
    report = reproduce(path)
    score, query = report.differences
    assert score.startswith("random on wine, repeat 0: accuracy in round 2") and "0.125" in score
    assert query.startswith("margin on wine, repeat 1") and query.endswith("round 2")
    assert str(report) == "Not reproduced: 2 of 4 trials differ."
    assert report.changes[0].startswith("numpy was 1.0")


def test_refusals(api, tmp_path):
    running = api.submit(**SPEC, datasets=["iris"])
    assert api.get(f"/experiments/{running}/bundle").status_code == 409
    (tmp_path / "b.zip").write_text("no zip")
    with pytest.raises(AskwellError, match="not a bundle"):
        reproduce(tmp_path / "b.zip")
