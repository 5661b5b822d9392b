"""The two routes that exist for the pages' sake."""

import pytest


@pytest.mark.parametrize(
    "draft",
    [
        {"datasets": ["iris", "breast_cancer"], "learner": "svm"},
        {"datasets": ["diabetes"]},
        {"datasets": ["sphere"], "scenario": "stream"},
        {"datasets": ["topics"]},
    ],
)
def test_pairings_agree_with_what_submission_accepts(api, draft):
    def is_accepted(**changes):
        spec = draft | {"strategies": ["random"]} | changes
        return api.post("/estimates", json=spec).status_code == 200

    pairings = api.post("/pairings", json=draft).raise_for_status().json()
    for listed, key in [
        ("strategies", "strategies"),
        ("learners", "learner"),
        ("metrics", "metric"),
    ]:
        offered = {name: reason is None for name, reason in pairings[listed].items()}
        assert set(offered.values()) == {True, False}
        given = {name: [name] if key == listed else name for name in offered}
        assert offered == {name: is_accepted(**{key: given[name]}) for name in offered}
    for strategy, learner in pairings["other_learner"].items():
        assert is_accepted(strategies=[{"name": strategy, "learner": learner}])


def test_a_draft_is_checked_like_a_specification(api):
    reply = api.post("/pairings", json={"datasets": ["iris", "irsi"]})
    assert [error["field"] for error in reply.json()["errors"]] == ["datasets.1"]


def test_rows_come_as_the_file_had_them(api):
    content = f"x,note,y\n1.50,,a\n2,=1+1,b\n3,{'long ' * 500},a\n4,z,b\n"
    path = f"/datasets/{api.upload('t.csv', content, label='y').json()['id']}/rows"
    assert api.fetch(path, rows="1,0") == {
        "columns": ["x", "note", "y"],
        "cells": [["2", "=1+1", "b"], ["1.50", "", "a"]],
    }
    assert api.fetch(path, rows="2")["cells"][0][1] == "long " * 400 + "…"
    for rows in ["4", "-1", "", ",".join(["0"] * 201)]:
        assert api.get(path, params={"rows": rows}).status_code == 422
    assert api.fetch("/datasets/iris/rows", rows="0") == {"columns": [], "cells": []}
