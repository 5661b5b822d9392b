import json

from tests.support.services import cluster, embedded

SPEC = {
    "datasets": ["wine", "breast_cancer"],
    "strategies": [
        "random",
        "margin",
        {"name": "eer", "learner": "parzen", "candidates": "all"},
        {"name": "min_hyperplane", "learner": "svm"},
        {"name": "entropy", "learner": "naive_bayes"},
    ],
    "repeats": 6,
    "budget": 12,
    "batch_size": 2,
}


def test_a_laptop_and_a_cluster_give_identical_results(tmp_path, postgres, redis):
    with embedded(tmp_path / "laptop", workers=1) as laptop:
        expected = laptop.api.results(laptop.api.finish(**SPEC))
    urls = postgres.new_database(), redis.url
    with cluster(tmp_path / "cluster", *urls, workers=2, reuse_trials="true") as servers:
        # It is grown in steps, and its bundle is then run again with no service.
        first = SPEC | {"datasets": ["wine"], "strategies": SPEC["strategies"][1:], "budget": 7}
        servers.api.finish(**first | {"repeats": 2})
        grown = servers.api.submit(**first | {"strategies": ["random"]})
        arms = [
            f"--strategy={arm if isinstance(arm, str) else json.dumps(arm)}"
            for arm in first["strategies"]
        ]
        servers.run("extend", grown, *arms, "--dataset", "breast_cancer", "--budget", 12, "--wait")
        assert servers.api.results(grown) == expected
        assert any(trial["kept_rounds"] for trial in servers.api.summaries(grown))
        servers.run("bundle", grown, "-o", tmp_path / "study.zip")
    assert len(expected) == 60
    report = laptop.run("reproduce", tmp_path / "study.zip", "--workers", 1).stdout
    assert report.startswith("Reproduced: all 60 trials") and " was " not in report.split("Here")[0]
