"""Write the stores that `test_released_stores.py` opens, with the code of release 0.1.0.

    python tests/upgrade/write_stores.py [FOLDER]

The release is unpacked from git, unless FOLDER holds it already. For SQLite and for Postgres, the
result is an SQL dump, taken in the middle of a trial, and what the release's API said of it.
All data is made up. Every `askwell` and `tests` import here is the release's.
"""

import io
import json
import lzma
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

RELEASE = "b9eb306"
HERE = Path(__file__).resolve().parent
ROWS, MORE_ROWS = 60, 12
KINDS = np.array(["ant", "bee", "cow"])
SUBJECTS = {"sport": "goal match coach league", "food": "oven spice flour dinner"}
FILLER = "today after small again people never later around seven green table early"
TABLES = ("curves", "queries", "trials", "summary")


def customers():
    """A table with gaps, units, a decimal comma and two spellings of a category."""
    generator, row = np.random.default_rng(0), np.arange(ROWS + MORE_ROWS)
    size = generator.normal(size=len(row)) + 2 * (row % 3)
    table = {
        "customer_id": [f"C{1000 + at}" for at in row],
        "size": [f"{value:.2f}".replace(".", ",") for value in size],
        "weight": [f"{value} kg" for value in generator.integers(10, 99, len(row))],
        "region": generator.choice(["north", "North", "south", "east", ""], len(row)),
        "joined": [f"{1 + at * 5 % 28:02}/{1 + at % 12:02}/2024" for at in row],
        "kind": KINDS[row % 3],
    }
    return pd.DataFrame(table).assign(size=lambda table: table["size"].mask(row % 17 == 5, "NA"))


def posts():
    generator, subjects = np.random.default_rng(1), [*SUBJECTS] * ((ROWS + MORE_ROWS) // 2)
    texts = [
        " ".join([*generator.choice(FILLER.split(), 6), *generator.choice(words.split(), 3)])
        for words in map(SUBJECTS.get, subjects)
    ]
    return pd.DataFrame({"text": texts, "label": subjects})


def samples():
    """The remaining column types, and a real-valued label."""
    generator, row = np.random.default_rng(2), np.arange(ROWS + MORE_ROWS)
    vectors = generator.normal(size=(len(row), 16)).round(2)
    table = {
        "embedding": [str(vector.tolist()) for vector in vectors],
        "protein": ["".join(generator.choice([*"ACDEFGHIKL"], 12)) for _ in row],
        "labelling cost": 1 + row % 2,
        "split": np.where(row % 4, "train", "test"),
        "target": (vectors[:, 0] + 0.5 * vectors[:, 1]).round(3),
    }
    return pd.DataFrame(table)


def csv(table, **options):
    return table.to_csv(index=False, **options).encode()


def unlabelled(table, known):
    """The first `ROWS` rows, with the label, which is the last column, in the first `known`."""
    label = table.columns[-1]
    return table.assign(**{label: table[label].where(table.index < known)})[:ROWS]


def uploads():
    """Each file's content and hints, by its name."""
    generator, row = np.random.default_rng(3), np.arange(ROWS)
    matrix = (generator.normal(size=(ROWS, 4)) + (row % 2)[:, None]).round(2)
    numbers, arrays = pd.DataFrame(matrix, columns=[*"uvwx"]), io.BytesIO()
    np.savez(arrays, X=matrix, y=row % 2)
    sparse = "".join(f"{at % 2} {1 + at % 2}:1 {3 + at % 37}:2\n" for at in row)
    tags = numbers.assign(tags=[["a", "b", "a;b"][at % 3] for at in row])
    bags = numbers.assign(bag=[f"bag{at // 3}" for at in row], label=row // 3 % 2)
    vectors = samples().assign(target=lambda table: np.where(table["target"] > 0, "up", "down"))
    return {
        "customers.csv": (csv(customers()[:ROWS], sep=";"), {}),
        "posts.csv": (csv(posts()[:ROWS]), {}),
        "samples.csv": (csv(samples()[:ROWS]), {"sequence": "protein"}),
        "vectors.csv": (csv(vectors[["embedding", "target"]][:ROWS]), {}),
        "tags.csv": (csv(tags), {"label": "tags", "task": "multilabel"}),
        "bags.csv": (csv(bags), {"group": "bag"}),
        "matrix.npz": (arrays.getvalue(), {}),
        "sparse.svm": (sparse.encode(), {}),
        "new customers.csv": (csv(unlabelled(customers(), 6), sep=";"), {"label": "kind"}),
        "new posts.csv": (csv(posts()[["text"]][:ROWS]), {"label": "none"}),
        "new samples.csv": (csv(unlabelled(samples(), 6)), {"sequence": "protein"}),
    }


BRIEF = {"strategies": ["random", "margin"], "budget": 4, "repeats": 2}
FINISHED = {
    "defaults": BRIEF | {"datasets": ["customers.csv", "posts.csv", "matrix.npz", "sparse.svm"]},
    "rules": BRIEF
    | {
        "datasets": ["two_moons"],
        "learner": "parzen",
        "oracle": {"name": "crowd", "annotators": [{"flip": 0.1}] * 3},
        "budget": 24,
        "watch": ["overall_uncertainty", {"name": "classification_change", "every": 2}],
    },
    "vectors": BRIEF | {"datasets": ["vectors.csv"]},
    "regression": BRIEF
    | {"datasets": ["samples.csv"], "strategies": ["random", "greedy_sampling"]},
    "tags": BRIEF | {"datasets": ["tags.csv"], "strategies": ["random", "alternating"]},
    "bags": BRIEF
    | {"datasets": ["bags.csv"], "scenario": "bags", "strategies": ["random", "mi_uncertainty"]},
    "words": BRIEF | {"datasets": ["posts.csv"], "strategies": ["dualist"]},
    "stream": BRIEF
    | {"datasets": ["two_moons"], "scenario": "stream", "strategies": ["variable_uncertainty"]},
}
UNFINISHED = BRIEF | {"datasets": ["customers.csv"], "learner": "parzen", "budget": 8}
CAMPAIGNS = {
    "table": (customers, {"dataset": "new customers.csv"}),
    "text": (posts, {"dataset": "new posts.csv", "classes": [*SUBJECTS], "strategy": "margin"}),
    "words": (posts, {"dataset": "new posts.csv", "classes": [*SUBJECTS], "strategy": "dualist"}),
    "numbers": (samples, {"dataset": "new samples.csv", "strategy": "greedy_sampling"}),
}


def answer(query, truth):
    if query["kind"] == "row":
        return truth[query["row"]]
    return [name for name, words in SUBJECTS.items() if set(query["words"]) & set(words.split())]


def write_campaign(api, make_table, spec):
    """Two people answer. There is a skip, a correction and an undo, and each holds a query."""
    from tests.support.campaigns import Annotator

    table = make_table()
    campaign = api.post("/campaigns", json=spec | {"expire_seconds": 86400}).raise_for_status()
    campaign_id, truth = campaign.json()["id"], table.iloc[:, -1].tolist()
    people = [Annotator(api, campaign_id, name) for name in ("first", "second")]
    for turn in range(24):
        person = people[turn // 12]
        (query,) = person.ask()
        if turn == 7:
            person.tell(query, None)
        person.tell(query, None if turn == 9 else answer(query, truth))
        if turn == 11:
            person.post("undo").raise_for_status()
    held = {person.name: person.ask()[0] for person in people}
    api.work()
    more = table.iloc[ROWS:, :-1].to_csv(index=False, sep=";")
    return {"id": campaign_id, "truth": truth, "held": held, "more_rows": more}


def record_replies(api, datasets, experiments, campaigns):
    """What each GET route says, by its path."""
    # Not `/datasets`, which would add every built-in data set to the store.
    paths = ["/experiments", "/results", "/campaigns"]
    for dataset_id in datasets:
        paths += [f"/datasets/{dataset_id}", f"/datasets/{dataset_id}/rows?rows=0,5"]
    for experiment_id in experiments:
        path = f"/experiments/{experiment_id}"
        paths += [path, f"{path}/dashboard", f"{path}/trials"]
        paths += [f"{path}/export?table={table}&format=json" for table in TABLES]
        paths += [f"/trials/{trial['id']}" for trial in api.summaries(experiment_id)[:2]]
    for campaign in campaigns.values():
        path = f"/campaigns/{campaign['id']}"
        paths += [
            path,
            *(f"{path}/export?table={one}&format=json" for one in ("labels", "predictions")),
        ]
    return {path: api.get(path).raise_for_status().json() for path in paths}


def record_views(database):
    views = ("trial_overview", "trial_results", "arm_results", "curve_points", "query_log")
    with database.read() as connection:
        found = {view: connection.exec_driver_sql(f"SELECT * FROM {view}") for view in views}
        return {
            view: {"columns": [*rows.keys()], "rows": len(rows.all())}
            for view, rows in found.items()
        }


def component_defaults():
    """Every component as a stored specification spells it: with all of its defaults."""
    from askwell.catalog import load_components
    from askwell.core.component import _registry

    load_components()
    spelled = {}
    for family, components in _registry.items():
        for name, component in components.items():
            with suppress(ValueError):  # It has a parameter with no default.
                spelled.setdefault(family, {})[name] = component().model_dump(mode="json")
    return spelled


class Dumped(BaseException):
    pass


def write_store(settings, dump):
    from askwell.jobs import access, advance
    from askwell.jobs.service import Service

    from askwell.store.database import Database
    from askwell.store.schema import migrate
    from tests.support.services import InProcessApi

    database = Database(settings, connections=8)
    migrate(database)
    api = InProcessApi(Service(settings, database))
    tokens = {
        name: access.create(database, name, name == "reader")
        for name in ("owner", "reader", "revoked")
    }
    access.revoke(database, "revoked")
    api.headers["Authorization"] = f"Bearer {tokens['owner']}"

    datasets = [
        api.upload(name, content, **hints).raise_for_status().json()["id"]
        for name, (content, hints) in uploads().items()
    ]
    finished = {name: api.finish(name=name, **spec) for name, spec in FINISHED.items()}
    finished["whole"] = api.finish(name="whole", **UNFINISHED | {"repeats": 3})
    campaigns = {name: write_campaign(api, *parts) for name, parts in CAMPAIGNS.items()}
    unfinished = {"cancelled": api.submit(name="cancelled", **UNFINISHED)}
    api.post(f"/experiments/{unfinished['cancelled']}/cancel").raise_for_status()
    unfinished["running"] = api.submit(name="running", **UNFINISHED)
    store = {
        "tokens": tokens,
        "finished": finished,
        "unfinished": unfinished,
        "campaigns": campaigns,
    }

    def save_then_dump(turn, trial):
        turn._save(trial)
        if (trial.row.repeat, trial.simulation.rounds) != (1, 3):
            return
        try:
            dump_mid_trial()
        except Exception as error:  # The worker would take it for the trial's failure.
            raise SystemExit(repr(error)) from error
        raise Dumped

    def dump_mid_trial():
        unfinished["queued"] = api.submit(name="queued", **UNFINISHED)
        with patch("askwell.jobs.uploads.READ_AT_ONCE_BYTES", 0):
            content = csv(customers(), sep=";")
            api.upload("unread.csv", content, ignore="weight").raise_for_status()
        store["replies"] = record_replies(api, datasets, finished.values(), campaigns)
        store["views"] = record_views(database)
        store["components"] = component_defaults()
        store["sql"] = dump()

    with patch.object(advance._Turn, "_attend", save_then_dump), suppress(Dumped):
        api.work()
    database.engine.dispose()
    assert "sql" in store
    return store


def dump_sqlite(home):
    with closing(sqlite3.connect(home / "askwell.db")) as connection:
        return "\n".join(connection.iterdump())


def dump_postgres(url):
    from tests.support.processes import find_program

    command = [find_program("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    # Without psql's own commands, comments, and settings that an older server would not know.
    return "\n".join(line for line in lines if not line.startswith(("\\", "--", "SET ")))


def write_stores(home):
    from askwell.settings import Settings
    from tests.support.processes import Postgres

    stores = {"sqlite": write_store(Settings(home=home), lambda: dump_sqlite(home))}
    with closing(Postgres()) as postgres:
        url = postgres.new_database()
        settings = Settings(home=home / "postgres", database_url=url)
        stores["postgres"] = write_store(settings, lambda: dump_postgres(url))
    (HERE / "stores_0.1.0.json.xz").write_bytes(lzma.compress(json.dumps(stores).encode()))


def main():
    with TemporaryDirectory() as scratch:
        release = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not sys.argv[1:]:
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parents[1])
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(release, filter="data")
        sys.path[:0] = [str(release / part) for part in ("", "service", "api", "workers")]
        for name in [name for name in os.environ if name.startswith("ASKWELL_")]:
            del os.environ[name]
        with (
            patch("socket.gethostname", lambda: "host"),
            patch("askwell.jobs.campaigns.preparing.LINGER_SECONDS", 0),
        ):
            write_stores(Path(scratch, "home"))


if __name__ == "__main__":
    main()
