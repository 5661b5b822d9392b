"""Stores that release 0.1.0 wrote open whole, and their work goes on. See `write_stores.py`."""

import io
import json
import lzma
import re
import sqlite3
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
import pytest
from sqlalchemy import inspect

import askwell
from askwell.catalog import load_components
from askwell.core import component
from askwell.settings import Settings
from askwell.store.database import Database
from askwell.store.schema import migrate
from askwell.usecases.service import Service
from tests.support.campaigns import Annotator
from tests.support.services import InProcessApi

STORES = Path(__file__).with_name("stores_0.1.0.json.xz")
PASSING = {"expected_finish", "preparing"}
"""Fields about work under way."""
CHANGED = {"repeats_needed", "more_repeats"}
"""Fields whose values differ on purpose. The changelog says how."""


@cache
def stores():
    return json.loads(lzma.decompress(STORES.read_bytes()))


@pytest.fixture
def store(database_url):
    return stores()["postgres" if database_url else "sqlite"]


@pytest.fixture
def upgraded(store, database_url, tmp_path, auto_by_default, monkeypatch):
    """The API on the migrated store, with its owner's token."""
    if database_url:
        with psycopg.connect(database_url) as connection:
            connection.execute(store["sql"])
    else:
        with closing(sqlite3.connect(tmp_path / "askwell.db")) as connection:
            connection.executescript(store["sql"])
    settings = Settings(home=tmp_path, database_url=database_url)
    database = Database(settings, connections=8)
    with database.write() as connection:  # However long ago the store was written.
        connection.exec_driver_sql("UPDATE campaign_answers SET held_until = held_until + 1e9")
    migrate(database)
    api = InProcessApi(Service(settings, database))
    api.headers.update(bearer(store["tokens"]["owner"]))
    yield api
    database.engine.dispose()


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def differences(then, now, path):
    """Where `now` lacks or changes a value of `then`. It may have more fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        if "/export" in path and [key for key in now if key in then] != [*then]:
            yield f"{path}: the columns {[*then]} became {[*now]}"
        for key in then.keys() - PASSING - CHANGED:
            # The summary's `labels_saved` held the cost saved, which is now `saved`.
            renamed = key.replace("labels_saved", "saved") if "table=summary" in path else key
            yield from differences(then[key], now.get(renamed, "absent"), f"{path}.{key}")
    elif path.endswith(".headline"):
        # It now begins with the label column, and may quote `more_repeats`.
        then, now = (re.sub(r"^Predicting .*?: |about \d+ more", "", one) for one in (then, now))
        yield from differences(then, now, f"{path} text")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for at, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{path}[{at}]")
    elif now != (pytest.approx(then, abs=1e-4) if isinstance(then, float) else then):
        yield f"{path}: {then!r:.200} became {now!r:.200}"


def schema_of(database):
    inspector = inspect(database.engine)
    schema = {name: inspector.get_view_definition(name) for name in inspector.get_view_names()}
    for name in inspector.get_table_names():
        schema[name] = [
            [column | {"type": str(column["type"])} for column in inspector.get_columns(name)],
            inspector.get_pk_constraint(name),
            inspector.get_foreign_keys(name),
            inspector.get_unique_constraints(name),
            sorted(json.dumps(index, default=str) for index in inspector.get_indexes(name)),
        ]
    return schema


def test_the_schema_is_that_of_a_new_store(upgraded, make_api, database_url, request):
    url = database_url and request.getfixturevalue("postgres").new_database()
    new = make_api(database_url=url)
    assert schema_of(upgraded.service.database) == schema_of(new.service.database)


def test_every_stored_component_keeps_its_parameters():
    load_components()
    for family, components in stores()["sqlite"]["components"].items():
        for name, stored in components.items():
            if name == "skactiveml" and not find_spec(name):  # It comes with an extra.
                continue
            parsed = component._registry[family][name].model_validate_json(json.dumps(stored))
            assert not [*differences(stored, parsed.model_dump(mode="json"), name)]


def test_tokens_keep_their_rights(upgraded, store):
    reader, revoked = (bearer(store["tokens"][name]) for name in ("reader", "revoked"))
    path = f"/experiments/{store['finished']['defaults']}"
    assert upgraded.get(path, headers=reader).status_code == 200
    assert upgraded.delete(path, headers=reader).status_code == 403
    assert upgraded.get(path, headers=revoked).status_code == 401
    del upgraded.headers["Authorization"]
    assert upgraded.get(path).status_code == 401


def test_replies_exports_and_views_are_as_they_were(upgraded, store):
    with upgraded.service.database.read() as connection:
        for view, then in store["views"].items():
            now = connection.exec_driver_sql(f"SELECT * FROM {view}")
            assert [*now.keys()][: len(then["columns"])] == then["columns"]
            assert len(now.all()) == then["rows"]
    found = []
    for path, then in store["replies"].items():
        found += differences(then, upgraded.get(path).json(), path)
    assert not found, "\n".join(found)


def test_unfinished_work_ends_as_it_would_have(upgraded, store):
    upgraded.post(f"/experiments/{store['unfinished']['cancelled']}/retry").raise_for_status()
    whole = upgraded.results(store["finished"]["whole"])
    for name, experiment in store["unfinished"].items():
        assert upgraded.wait(experiment)["status"] == "succeeded"
        assert not [*differences(whole[:4], upgraded.results(experiment), name)]
    (unread,) = (one for one in upgraded.fetch("/datasets")["items"] if one["name"] == "unread.csv")
    types = {column["name"]: column["type"] for column in unread["columns"]}
    assert (unread["rows"], types["weight"], types["size"]) == (72, "ignored", "number")


def up_to_a_tie(then, now):
    """Both trials, until they ask about two rows that score the same within a fit's tolerance."""
    for at, (old, new) in enumerate(zip(then["queries"], now["queries"], strict=False)):
        if old["row"] != new["row"] and old["score"] and abs(old["score"] - new["score"]) < 1e-6:
            return [
                trial
                | {"queries": trial["queries"][:at]}
                | {"curve": {key: one[: old["round"]] for key, one in trial["curve"].items()}}
                for trial in (then, now)
            ]
    return then, now


def test_finished_experiments_extend_and_run_again_alike(upgraded, store):
    found = []
    for name, experiment in store["finished"].items():
        before, spec = upgraded.results(experiment), upgraded.experiment(experiment)["spec"]
        repeats = {"repeats": spec["repeats"] + 1}
        upgraded.post(f"/experiments/{experiment}/extend", json=repeats).raise_for_status()
        assert upgraded.wait(experiment)["status"] == "succeeded", name
        after = upgraded.results(experiment)
        assert after[: len(before)] == before and len(after) > len(before)
        assert upgraded.fetch(f"/experiments/{experiment}/dashboard")["headline"]
        if name == "vectors":  # The changelog's step for the old fit, at a width of 16.
            spec["learner"]["C"] *= 1.6
        again = upgraded.results(upgraded.finish(**spec))
        for at, pair in enumerate(zip(before, again, strict=True)):
            found += differences(*up_to_a_tie(*pair), f"{name}[{at}]")
    assert not found, "\n".join(found)


@pytest.mark.parametrize("name", ["table", "text", "words", "numbers"])
def test_a_campaign_goes_on(upgraded, store, name, tmp_path):
    campaign = store["campaigns"][name]
    path, truth = f"/campaigns/{campaign['id']}", campaign["truth"]
    before = store["replies"][path]

    def answer(person, query):
        return person.tell(query, truth[query["row"]] if query["kind"] == "row" else [])

    for who, held in campaign["held"].items():
        person = Annotator(upgraded, campaign["id"], who)
        assert person.ask()[0]["id"] == held["id"]
        answer(person, held)
    invitation = upgraded.post(f"{path}/invitations", json={"name": "guest"}).raise_for_status()
    guest = InProcessApi(upgraded.service)
    guest.headers.update(bearer(invitation.json()["token"]))
    guest = Annotator(guest, campaign["id"], "guest")
    answer(guest, guest.ask()[0])

    batch = person.post("batches", count=4, wait=0).raise_for_status().json()
    upgraded.work()
    sheet = pd.read_csv(io.StringIO(upgraded.get(f"{path}/batches/{batch['id']}").text))
    filled = sheet.assign(label=[truth[row] for row in sheet["row"]]).to_csv(index=False)
    form = {"data": {"annotator": person.name}, "files": {"file": ("batch.csv", filled)}}
    assert upgraded.post(f"{path}/answers", **form).raise_for_status().json()["added"] == 4
    status = person.campaign()
    assert (status["answered"], status["error"]) == (before["answered"] + 7, None)
    assert {one["name"] for one in upgraded.fetch(f"{path}/team")["annotators"]} == {
        "first",
        "second",
        "guest",
    }
    upgraded.get(f"{path}/review").raise_for_status()

    more_rows, model_file = tmp_path / "more.csv", tmp_path / "model.askwell"
    more_rows.write_text(campaign["more_rows"])
    model_file.write_bytes(upgraded.get(f"{path}/model").raise_for_status().content)
    predicted = askwell.load_model(model_file).predict(more_rows)
    if name == "numbers":
        assert np.corrcoef(predicted, truth[60:])[0, 1] > 0.5
    else:
        assert np.mean(predicted == truth[60:]) > 0.7

    added = upgraded.post(f"{path}/rows", files={"file": ("more.csv", more_rows.read_bytes())})
    assert added.raise_for_status().json()["added"] == 12
    answer(person, person.ask()[0])
    assert len(upgraded.fetch(f"{path}/export", table="predictions", format="json")) == 72
    assert person.campaign()["error"] is None
