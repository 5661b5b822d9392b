import pytest
from sqlalchemy import text


def test_filters(any_api):
    api = any_api
    wine = api.submit(name="50%_& Done", datasets=["wine"], strategies=["random"], repeats=1)
    api.post(f"/experiments/{wine}/cancel")
    arms = ["random", {"name": "margin", "label": "mine"}]
    both = api.submit(name="500 rows", datasets=["iris", "wine"], strategies=arms, repeats=1)
    between = api.experiment(both)["created_at"]
    for query, expected in (
        ({"status": "cancelled"}, [wine]),
        ({"dataset": "iris"}, [both]),
        ({"dataset": "wine", "name": ""}, [both, wine]),
        ({"strategy": "margin"}, [both]),
        ({"strategy": "mine", "status": "cancelled"}, []),
        ({"name": "50%"}, [wine]),
        ({"name": "dONE"}, [wine]),
        ({"since": between}, [both]),
        ({"until": between, "since": "2020-01-01"}, [wine]),
    ):
        assert [one["id"] for one in api.fetch("/experiments", **query)["items"]] == expected, query
    for query in ("status=done", "since=yesterday", "until=0001-01-01T00:00:00%2B05:00", "foo=1"):
        assert api.get(f"/experiments?{query}").status_code == 422


def test_results_across_experiments(any_api, stage):
    api = any_api
    older = stage({"random": [0.6, 0.7, 0.8], "margin": [0.9, "Boom", None]}, on=api)
    two = {"random": [0.1, 0.2], "margin": [0.3, 0.4]}
    newer = stage(two, datasets=["iris", "wine"], metric="macro_f1", on=api)
    rows = api.fetch("/results")["items"]
    assert [row["experiment"] for row in rows] == [newer] * 4 + [older] * 2
    assert [row["area"]["mean"] for row in rows] == pytest.approx([0.1, 0.3, 0.2, 0.4, 0.7, 0.9])
    assert (rows[4]["final"]["high"], rows[5]["trials"]) == (pytest.approx(0.9484, abs=1e-4), 1)
    for limit in (1, 4):
        paged, cursor = [], {}
        while cursor is not None:
            page = api.fetch("/results", limit=limit, **cursor)
            paged += page["items"]
            cursor = page["next"] and {"cursor": page["next"]}
        assert paged == rows
    assert api.fetch("/results", dataset="wine", strategy="margin")["items"] == [rows[3]]
    assert api.fetch("/results", metric="accuracy")["items"][0]["trials"] == 0


def test_the_last_page_of_results_is_not_announced_early(api, stage):
    experiments = [stage({"random": [0.5]}) for _ in range(4)]
    first = api.fetch("/results", limit=1)
    second = api.fetch("/results", limit=1, cursor=first["next"])
    assert second["items"][0]["experiment"] == experiments[-2]
    assert second["next"]


def test_the_views_agree_with_the_api(any_api, stage):
    api = any_api
    experiment = api.finish(datasets=["iris"], strategies=["margin"], budget=5, repeats=2)
    odd = [-2.5, 0.0, float("nan"), 1e-300, 123456.789]
    staged = stage({"random": [odd]}, budget=4, on=api)
    trial = api.trials(experiment)[1]

    def rows(view, condition, **values):
        with api.service.database.read() as connection:
            found = connection.execute(text(f"SELECT * FROM {view} WHERE {condition}"), values)
            return found.mappings().all()

    points = rows("curve_points", "trial_id = :id AND metric = 'log_loss'", id=trial["id"])
    points = sorted(points, key=lambda point: point["round"])
    assert [point["value"] for point in points] == trial["curve"]["log_loss"]
    assert [point["labels"] for point in points] == trial["curve"]["labels"]
    decoded = rows("curve_points", "experiment_id = :id ORDER BY round", id=staged)
    assert [point["value"] for point in decoded] == [*odd[:2], None, *odd[3:]]
    asked = rows("query_log", "trial_id = :id ORDER BY round", id=trial["id"])
    for row, query in zip(asked, trial["queries"], strict=True):
        assert {key: row[key] for key in query} == pytest.approx(query)
    (arm,) = rows("arm_results", "experiment_id = :id AND metric = 'accuracy'", id=experiment)
    shown = api.fetch(f"/experiments/{experiment}/dashboard")["datasets"][0]["arms"][0]
    assert (arm["trials"], arm["area"]) == (2, pytest.approx(shown["area"]["mean"]))
