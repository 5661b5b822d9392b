"""Every route and command, timed in the order in which a user would meet them."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from typer.main import get_command

from askwell.settings import Settings
from askwell.store.database import Database
from askwell.usecases.service import Service
from askwell_api.app import create_app
from askwell_cli.main import app as commands
from benchmarks.service import embedded
from benchmarks.sweep.inputs import KINDS, SIZES, table, texts
from benchmarks.sweep.report import LINEAR_GROWTH, print_head, print_row, times, verdict
from benchmarks.timing import duration
from tests.support.processes import wait_until

API = "/api/v1"
_ROWS_A_REPEAT = 250
_QUERIES = {f"{API}/datasets/<id>/rows": {"rows": "0,500,999"}, "/docs/<name>": None}
_NOT_TIMED = {"askwell demo", "askwell scheduler", "askwell serve", "askwell worker"}
"""`limits` times the demo and the start of a service; `benchmarks.cluster` has the others."""


def write_input(folder: Path, kind: str, rows: int, seed: int) -> Path:
    if kind == "dense":
        features, labels = table(rows, seed)
        frame = pd.DataFrame(features.round(6)).add_prefix("x")
    else:
        (block,), (target,) = (corpus := texts(rows, seed)).blocks, corpus.targets
        words = np.array(block.names)[block.matrix.indices.repeat(block.matrix.data.astype(int))]
        documents, labels = np.split(words, corpus.text_lengths.cumsum()[:-1]), target.values
        frame = pd.DataFrame({"text": map(" ".join, documents)})
    path = folder / f"{kind}-{rows}.csv"
    # A campaign needs some rows without a label.
    spelled = [f"class {label}" if row % 10 else None for row, label in enumerate(labels)]
    frame.assign(label=spelled).to_csv(path, index=False)
    return path


class Journey:
    """One user's visit with one file. The experiment's repeats grow with the file's rows."""

    def __init__(self, deployment, file: Path, rows: int) -> None:
        self.deployment, self.api, self.file = deployment, deployment.api, file
        self.seconds: dict[str, float] = {}
        self.ids: dict[str, str] = {}
        arms = {"strategies": ["random", "margin"], "repeats": rows // _ROWS_A_REPEAT}
        self.spec = {"datasets": [file.name], "learner": "logistic", "budget": 50, **arms}

    def time(self, name: str, work: Callable, runs: int = 1):
        taken = []
        for _ in range(runs):
            started = perf_counter()
            result = work()
            taken.append(perf_counter() - started)
        self.seconds[name] = median(taken)
        return result

    def request(self, method: str, route: str, runs: int = 1, **content):
        holder = route.partition("/<id>")[0].rpartition("/")[2]
        url = self.api.url + route.replace("<id>", self.ids.get(holder, ""))
        send = partial(self.api.request, method, url, **content)
        reply = self.time(f"{method} {route}", send, runs)
        assert not reply.is_error, f"{method} {route}: {reply.text}"
        return reply

    def post(self, route: str, runs: int = 1, **body):
        return self.request("POST", API + route, runs, json=body).json()

    def command(self, name: str, *arguments) -> None:
        self.time(f"askwell {name}", partial(self.deployment.run, *name.split(), *arguments))

    def run(self, routes: list[str]) -> dict[str, float]:
        self._experiment()
        if f"POST {API}/campaigns" in routes:
            self._campaign()
        for method, route in map(str.split, routes):
            if method == "GET" and (query := _QUERIES.get(route, {})) is not None:
                self.request(method, route, runs=3, params=query)
        self._commands()
        for action in ("cancel", "retry"):
            self.post(f"/experiments/<id>/{action}")
        self.post("/experiments/<id>/extend", repeats=self.spec["repeats"] + 2)
        self.api.wait(self.ids["experiments"])
        for route in ("/login", "/logout"):
            self.time(f"POST {route}", partial(self.api.post, self.api.url + route))
        for one in self.api.fetch("/experiments")["items"]:
            if one["id"] != self.ids["experiments"]:
                self.api.delete(f"/experiments/{one['id']}")
        for holder in ("campaigns", "experiments", "datasets"):
            if holder in self.ids:
                self.request("DELETE", f"{API}/{holder}/<id>")
        return self.seconds

    def _experiment(self) -> None:
        files = {"file": (self.file.name, self.file.read_bytes())}

        def upload() -> None:
            self.ids["datasets"] = self.request("POST", f"{API}/datasets", files=files).json()["id"]
            path = f"/datasets/{self.ids['datasets']}"
            wait_until(lambda: self.api.fetch(path)["status"] != "processing", every=0.01)

        self.time("an upload, until it is ready", upload)
        self.post("/pairings", runs=3, **self.spec)
        self.post("/estimates", runs=3, **self.spec)
        self.ids["experiments"] = experiment = self.post("/experiments", **self.spec)["id"]
        assert self.api.wait(experiment)["status"] == "succeeded"
        self.ids["trials"] = self.api.summaries(experiment)[-1]["id"]

    def _campaign(self) -> None:
        classes = list(self.api.fetch(f"/datasets/{self.ids['datasets']}")["classes"])
        campaign = self.post("/campaigns", dataset=self.file.name, classes=classes)
        self.ids["campaigns"] = campaign["id"]
        for label in classes:
            asked = self.post("/campaigns/<id>/ask", annotator="a", fresh=True, wait=30)
            answers = [{"query": query["id"], "label": label} for query in asked["queries"]]
            self.post("/campaigns/<id>/tell", annotator="a", answers=answers)
        self.post("/campaigns/<id>/undo", annotator="a")
        self.post("/campaigns/<id>/classes", classes=["another"])

    def _commands(self) -> None:
        experiment, spec = self.ids["experiments"], self.file.with_suffix(".json")
        spec.write_text(json.dumps(self.spec | {"repeats": 1}))
        self.command("upload", self.file)
        self.command("list")
        for name in ("estimate", "submit"):
            self.command(name, spec)
        for name in ("status", "results", "export", "cancel", "retry"):
            self.command(name, experiment)
        self.command("extend", experiment, "--repeats", self.spec["repeats"] + 1)
        self.api.wait(experiment)
        spec.write_text(json.dumps(self.spec | {"repeats": 1, "datasets": [str(self.file)]}))
        self.command("run", spec)


def _routes(folder: Path) -> list[str]:
    settings = Settings(home=folder)
    rules = create_app(Service(settings, Database(settings)), True).url_map.iter_rules()
    return [
        f"{method} {rule.rule}"
        for rule in rules
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
        if "<path:" not in rule.rule
    ]


def _commands(group, prefix: str = "askwell") -> Iterator[str]:
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        yield from _commands(command, f"{prefix} {name}") if is_group else [f"{prefix} {name}"]


def time_routes_and_commands(seed: int) -> int:
    """Prints wall times, the slowest first. Returns 1 if one grows too fast or was left out."""
    with TemporaryDirectory() as scratch, embedded() as deployment:
        folder = Path(scratch)
        routes = _routes(folder)

        def journey(kind: str, rows: int) -> Journey:
            return Journey(deployment, write_input(folder, kind, rows, seed), rows)

        for kind in KINDS:  # A warm-up, of which the commands have no need.
            first = journey(kind, SIZES[0])
            first.command = lambda *_: None
            first.run(routes)
        columns = [journey(kind, rows).run(routes) for kind in KINDS for rows in SIZES]
        # Last, as a token closes the service to requests without one.
        operator = journey(KINDS[0], SIZES[0])
        for command in (["migrate"], ["token create", "a"], ["token list"], ["token revoke", "a"]):
            operator.command(*command)

    measures = [*(f"{rows:,} rows" for rows in SIZES), "growth"]
    headings = [f"{kind}, {measure}" for kind in KINDS for measure in measures]
    print_head("Routes and commands", "Wall time of", *headings)
    steepest = 0.0
    for name in sorted(columns[-1], key=lambda name: -max(column[name] for column in columns)):
        cells = []
        for small, large in zip(columns[::2], columns[1::2], strict=True):
            steepest = max(steepest, growth := large[name] / small[name])
            cells += duration(small[name]), duration(large[name]), times(growth)
        print_row(f"`{name}`", *cells)
    for name, seconds in operator.seconds.items():
        print_row(f"`{name}`", duration(seconds), *[""] * (len(headings) - 1))
    known = {*routes, *_commands(get_command(commands))}
    missing = known - {*operator.seconds, *columns[-1], *_NOT_TIMED, "GET /docs/<name>"}
    print()
    status = verdict(f"Steepest growth: {times(steepest)}.", steepest <= LINEAR_GROWTH)
    return status | verdict(f"Not timed: {', '.join(sorted(missing)) or 'nothing'}.", not missing)
