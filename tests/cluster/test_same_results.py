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
    with cluster(tmp_path / "cluster", postgres.new_database(), redis.url, workers=2) as servers:
        assert servers.api.results(servers.api.finish(**SPEC)) == expected
    assert len(expected) == 60
