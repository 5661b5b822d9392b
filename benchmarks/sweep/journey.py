"""Every route, command and Python call, timed in the order in which a user would meet them.

Experiments and campaigns have the defaults: `auto`, `recommended`, and an encoder where one is in
this machine's cache. Commands are timed on the table alone.
"""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import httpx
import numpy as np
import pandas as pd
from huggingface_hub import constants as hub
from typer.main import get_command

import askwell
from askwell.core.dataset import Modality
from askwell.encoders import models
from askwell.encoders.names import DEFAULT_ENCODERS
from askwell.settings import Settings
from askwell.store.database import Database
from askwell.usecases.service import Service
from askwell_api.app import create_app
from askwell_cli.main import app as commands
from benchmarks import service
from benchmarks.sweep.inputs import table, texts
from benchmarks.sweep.methods import LINEAR_GROWTH
from benchmarks.sweep.report import print_head, print_row, times, verdict
from benchmarks.timing import duration

API = "/api/v1"
KINDS = ("table", "words", "encoded")
SPEC = {"strategies": ["random", "recommended"], "repeats": 2, "budget": 50, "batch_size": 5}
_ENCODED_WORDS = 6
_NOISE = 0.01
"""Growth is counted from at least so many seconds."""
_NOT_TIMED = ("images/", "openml", "/docs/<name>", "<path:", "askwell image")
_NOT_TIMED += ("askwell demo", "askwell serve", "askwell scheduler", "askwell worker")
"""They need images or the network, or `limits` and `benchmarks.cluster` time them."""


def frame_of(kind: str, rows: int, seed: int) -> pd.DataFrame:
    if kind == "table":
        features, labels = table(rows, seed)
        frame = pd.DataFrame(features.round(6)).add_prefix("x")
    else:
        (block,), (target,) = (corpus := texts(rows, seed)).blocks, corpus.targets
        words = np.array(block.names)[block.matrix.indices.repeat(block.matrix.data.astype(int))]
        documents, labels = np.split(words, corpus.text_lengths.cumsum()[:-1]), target.values
        if kind == "encoded":
            documents = map(
                partial(np.random.default_rng(0).choice, size=_ENCODED_WORDS), documents
            )
        frame = pd.DataFrame({"text": map(" ".join, documents)})
    return frame.assign(label=[f"class {label}" for label in labels])


def has_cached_encoder() -> bool:
    with patch.object(hub, "HF_HUB_OFFLINE", True):
        try:
            return bool(models.pin(DEFAULT_ENCODERS[Modality.TEXT], Modality.TEXT))
        except models.ModelUnavailable:
            return False


class Stopwatch(httpx.HTTPTransport):
    """Keeps wall times by name. As a transport, it times each request under its route."""

    def __init__(self, routes) -> None:
        super().__init__()
        self.routes, self.taken = routes.bind(""), defaultdict(list)

    def time(self, name: str, work: Callable, /, *arguments, **keywords):
        started = perf_counter()
        result = work(*arguments, **keywords)
        self.taken[name].append(perf_counter() - started)
        return result

    def handle_request(self, request):
        def answered():
            reply = super(Stopwatch, self).handle_request(request)
            return httpx.Response(reply.status_code, headers=reply.headers, content=reply.read())

        if "wait" in request.url.params:  # Its time is that of the work that it waits for.
            return answered()
        rule, _ = self.routes.match(request.url.path, request.method, return_rule=True)
        return self.time(f"{request.method} {rule.rule}", answered)


class Journey:
    """One user's visit with one file."""

    def __init__(self, deployment, routes, folder: Path, kind: str, rows: int, seed: int) -> None:
        self.deployment, self.routes, self.watch = deployment, routes, Stopwatch(routes)
        self.client = askwell.Client(deployment.api.url, progress=False, transport=self.watch)
        self.frame, self.folder, self.ids = frame_of(kind, rows, seed), folder, {}
        self.file, self.unlabelled = folder / "rows.csv", folder / "unlabelled.csv"
        self.encoder = {"encoder": "none"} if kind == "words" else {}
        self.spec = SPEC | self.encoder

    def call(self, method: Callable, *arguments, detail: str = "", **keywords):
        name = f"{method.__name__}({detail})"
        return self.watch.time(name, method, *arguments, **keywords)

    def command(self, name: str, *arguments) -> str:
        run = partial(self.deployment.run, *name.split())
        return self.watch.time(f"askwell {name}", run, *arguments).stdout

    def run(self, with_commands: bool) -> dict[str, float]:
        self.frame.to_csv(self.file, index=False)
        self.frame.drop(columns="label").to_csv(self.unlabelled, index=False)
        dataset = self.call(self.client.upload, self.file)
        self.ids["datasets"] = dataset["id"]
        self._experiments(dataset["id"])
        self._campaigns(self.call(self.client.reread, dataset, label="none", ignore=["label"]))
        self._other_routes()
        if with_commands:
            self._commands()
        for holder in ("campaigns", "experiments"):
            self.client.request("DELETE", f"/{holder}/{self.ids[holder]}")
        unused = self.client.upload(self.frame[1:])
        self.client.request("DELETE", f"/datasets/{unused['id']}")
        return {name: median(taken) for name, taken in self.watch.taken.items()}

    def _experiments(self, dataset: str) -> None:
        client, call, spec = self.client, self.call, self.spec | {"datasets": [dataset]}
        client.request("POST", "/pairings", json=spec)
        call(client.estimate, spec)
        result = call(client.run, spec, detail="4 trials of 50 labels")
        trial = next(client.items(f"/experiments/{result.id}/trials"))
        self.ids |= {"experiments": result.id, "trials": trial["id"]}
        call(client.dashboard, result.id, target=0.99, detail="target")
        call(client.extend, result.id, strategies=["margin"], budget=60)
        call(call(client.wait, result.id, detail="extended").save, self.folder / "bundle.zip")
        call(client.cancel, result.id)
        call(client.retry, result.id)
        search = {"strategies": ["recommended"], "find": "class 0", "budget": 100, "repeats": 1}
        call(client.run, {"datasets": [dataset], **search, **self.encoder}, detail="find")

    def _campaigns(self, dataset: dict) -> None:
        call, truth = self.call, self.frame.label
        start = partial(call, self.client.start_campaign, dataset, annotator="a", **self.encoder)
        campaign = start(classes=sorted(set(truth)), audit=10)
        batch = call(campaign.batch, 30)
        call(campaign.save_batch, batch, self.folder / "batch.xlsx")
        answers = truth[[query["row"] for query in batch["queries"]]].rename_axis("row")
        call(campaign.import_answers, answers.to_frame())
        call(campaign.release, campaign.batch(1))
        call(campaign.label, lambda query: truth[query["row"]], 5, detail="5 fresh queries")
        call(campaign.undo)
        call(campaign.add_classes, "another")
        call(campaign.rename_class, "another", "the other")
        call(campaign.remove_class, "the other")
        call(campaign.return_skipped)
        call(campaign.invite, "b")
        call(campaign.revoke, "b")
        call(campaign.review_list)
        call(campaign.review, {one["id"]: one["label"] for one in campaign.answers(1)})
        call(campaign.set_target, 0.5)
        call(campaign.set_target, None)
        call(campaign.fit)
        call(campaign.predictions)
        new = self.frame[: len(self.frame) // 10].drop(columns="label")
        call(campaign.predict, new, detail="a tenth of the rows")
        call(call(campaign.model).predict, new, detail="the same, with the model file")
        call(campaign.append, new[::-1])
        self.ids |= {"campaigns": campaign.id, "batch": batch["id"]}
        search = start(classes=["class 0", "other"], find="class 0", detail="find")
        oracle = truth.where(truth == "class 0", "other")
        call(search.label, lambda query: oracle[query["row"]], 5, detail="find, 5 fresh queries")
        call(search.found)
        numbers = start(strategy="upper_confidence", detail="numbers")
        call(numbers.label, lambda query: query["row"], 3, detail="numbers, 3 fresh queries")
        call(numbers.best)

    def _other_routes(self) -> None:
        queries = {"rows": {"rows": "0,50"}, "answers": {"annotator": "a"}}
        queries["desk"] = queries["answers"]
        http = httpx.Client(base_url=self.client.url, transport=self.watch)
        for method, route in map(str.split, set(_names(self.routes)) - set(self.watch.taken)):
            if method == "GET" or not route.startswith(API):
                holder = route.partition("/<id>")[0].rpartition("/")[2]
                path = route.replace("<id>", self.ids.get(holder, ""))
                query = queries.get(route.rpartition("/")[2]) if API in route else None
                reply = http.request(
                    method, path.replace("<batch>", self.ids["batch"]), params=query
                )
                assert method != "GET" or not reply.is_error, f"{route}: {reply.text}"

    def _commands(self) -> None:
        command, folder = self.command, self.folder
        experiment, spec = self.ids["experiments"], folder / "spec.json"
        spec.write_text(json.dumps(self.spec | {"repeats": 1, "datasets": [{"file": "rows.csv"}]}))
        command("upload", self.file)
        command("reread", self.ids["datasets"], "--ignore", "x0")
        command("list")
        for name in ("estimate", "submit", "run"):
            command(name, spec)
        for name in ("status", "results", "export", "cancel", "retry"):
            command(name, experiment)
        command("bundle", experiment, "--data", "-o", folder / "bundle.zip")
        command("reproduce", folder / "bundle.zip")
        command("extend", experiment, "--repeats", 3, "--wait")

        classes = "--classes", ",".join(sorted(set(self.frame.label)))
        campaign = json.loads(command("campaign start", self.unlabelled, *classes, "--json"))["id"]
        plate, model = folder / "batch.csv", folder / "model.askwell"
        command("campaign batch", campaign, "-n", 20, "-o", plate, "--annotator", "a")
        asked = pd.read_csv(plate)
        asked.assign(label=self.frame.label[asked.row].to_numpy()).to_csv(plate, index=False)
        command("campaign import", campaign, plate, "--annotator", "a")
        (batch,) = self.client.campaign(campaign, "a").batches()
        for name, *arguments in (
            *(["status"], ["answers"], ["classes"], ["return-skipped"], ["team"], ["review"]),
            *(["invite", "b"], ["revoke", "b"], ["target", 0.5], ["release", batch["id"]]),
            *(["export"], ["model", "-o", model], ["append", self.unlabelled]),
        ):
            command(f"campaign {name}", campaign, *arguments)
        command("predict", model, self.unlabelled)
        command("migrate")
        command("token create", "c", "--campaign", campaign)
        command("token list")
        command("token revoke", "c", "--campaign", campaign)


def _names(routes) -> Iterator[str]:
    for rule in routes.iter_rules():
        methods = rule.methods - {"HEAD", "OPTIONS"} if _is_timed(rule.rule) else ()
        yield from (f"{method} {rule.rule}" for method in methods)


def _command_names(group, prefix: str = "askwell") -> Iterator[str]:
    for name, command in group.commands.items():
        name = f"{prefix} {name}"
        yield from _command_names(command, name) if hasattr(command, "commands") else [name]


def _is_timed(name: str) -> bool:
    return not any(part in name for part in _NOT_TIMED)


def time_routes_and_commands(options: Namespace) -> int:
    """Prints wall times, the slowest first. Returns 1 if one grows too fast or was left out."""
    kinds = [kind for kind in KINDS if kind != "encoded" or has_cached_encoder()]
    with TemporaryDirectory() as scratch, service.embedded() as deployment:
        settings = Settings(home=Path(scratch))
        routes = create_app(Service(settings, Database(settings)), True).url_map
        visit = partial(Journey, deployment, routes, Path(scratch))
        for kind in kinds:  # A warm-up, on other rows.
            visit(kind, max(options.rows // 4, 80), options.seed + 1).run(with_commands=False)
        columns = {
            f"{kind}, {rows:,} rows": visit(kind, rows, options.seed).run(kind == "table")
            for kind in kinds
            for rows in options.sizes
        }
    return _report(columns, {*_names(routes), *_command_names(get_command(commands))})


def _report(columns: dict[str, dict[str, float]], known: set[str]) -> int:
    seconds = pd.DataFrame(columns)
    seconds = seconds.loc[seconds.max(axis=1).sort_values(ascending=False).index]
    growths = (seconds.iloc[:, 1::2] / seconds.iloc[:, ::2].clip(_NOISE).to_numpy()).max(axis=1)
    print_head("Routes, commands and Python calls", "Wall time of", *columns, "Steepest growth")
    for name, taken in seconds.iterrows():
        cells = (duration(one) if one > 0 else "" for one in taken)
        print_row(f"`{name}`", *cells, times(growths[name]))
    missing = sorted(filter(_is_timed, known - set(seconds.index)))
    print()
    status = verdict(f"Steepest growth: {times(growths.max())}.", growths.max() <= LINEAR_GROWTH)
    return status | verdict(f"Not timed: {', '.join(missing) or 'nothing'}.", not missing)
