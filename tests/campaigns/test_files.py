"""Campaigns on files whose label column is not quite the campaign's."""

import numpy as np
import pytest
from scipy.stats import chi2

from tests.support.campaigns import Annotator, blobs, csv_of, start

POINTS, _ = blobs()
PLAIN = {"strategy": "random", "audit": 0}


@pytest.mark.parametrize(
    ("in_file", "classes", "told"),
    [
        (["0.0", "1.0"], [0, 1], "1.0"),
        (["False", "True"], ["false", "true"], True),
        (["1.1", "1.10"], ["1.1", "1.10"], "1.10"),
        (list(map(str, range(30))), list(map(str, range(30))), 1.0),
    ],
)
def test_a_class_is_one_class_however_it_is_spelled(api, in_file, classes, told):
    content = csv_of(POINTS, in_file * 30, known=range(len(in_file)))
    annotator = Annotator(api, start(api, content, classes=classes, **PLAIN))
    campaign = annotator.tell(annotator.ask()[0], told)
    expected = dict.fromkeys(map(str, classes), 1) | {str(classes[1]): 2}
    assert campaign["class_counts"] == expected
    exported = api.fetch(f"{annotator.path}/export", format="json")
    assert [line["label"] for line in exported] == [*expected, str(classes[1])]


def test_a_measurement_that_was_taken_for_the_label_is_a_feature(api):
    lines = [f"{row % 3},{height:.3f}" for row, height in enumerate(POINTS[:, 0])]
    dataset = api.upload("plain.csv", "\n".join(["day,height", *lines])).json()
    assert dataset["labelled_rows"] == 60
    spec = {"dataset": dataset["id"], "classes": ["low", "high"], **PLAIN}
    annotator = Annotator(api, api.post("/campaigns", json=spec).json()["id"])
    truth = np.where(POINTS[:, 0] > 0.5, "high", "low")
    annotator.label(truth, 15)
    lines = api.fetch(f"{annotator.path}/export", table="predictions", format="json")
    assert np.mean([line["prediction"] for line in lines] == truth) > 0.85


@pytest.mark.parametrize("dataset", ["iris", {"name": "two_moons", "rows": 150}])
def test_built_in_data_is_labelled_afresh(api, dataset):
    campaign = api.post("/campaigns", json={"dataset": dataset, **PLAIN}).json()
    assert (campaign["labelled"], campaign["unlabelled"]) == (0, 150)
    annotator = Annotator(api, campaign["id"])
    (query,) = annotator.ask()
    assert len(query["content"]) == (4 if dataset == "iris" else 2)
    annotator.tell(query, campaign["classes"][0])
    assert len(api.fetch(f"{annotator.path}/export", format="json")) == 1


def test_numbers_are_labelled_from_nothing_and_audited(api):
    targets = POINTS @ [1.0, 2.0, 3.0]
    campaign_id = start(api, csv_of(POINTS, [], known=()), learner="ridge", audit=2)
    annotator = Annotator(api, campaign_id)
    audited = [one["row"] for one in annotator.label(list(map(str, targets)), 10) if one["audit"]]
    rmse = annotator.campaign()["rmse"]
    lines = api.fetch(f"{annotator.path}/export", table="predictions", format="json")
    squares = sum((lines[row]["prediction"] - targets[row]) ** 2 for row in audited)
    expected = np.sqrt(squares / np.array([2, *chi2.ppf([0.975, 0.025], 2)]))
    assert [rmse["mean"], rmse["low"], rmse["high"]] == pytest.approx(expected)
