"""One zip file that holds an experiment's specification, versions, hashes and results."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import BaseModel
from pydantic_core import to_json
from sqlalchemy import Row

from askwell.errors import Conflict
from askwell.results.report import markdown
from askwell.store import datasets, experiments, results
from askwell.store.tables import ACTIVE
from askwell.store.trials import unpack
from askwell.usecases import dashboard, generated
from askwell.usecases.experiments import Provenance
from askwell.usecases.replies import found
from askwell.usecases.service import Service
from askwell.validation import Strict, quoted

MANIFEST = "bundle.json"
TRIALS = "trials.jsonl"

_ROUNDS_AT_ONCE = 20_000


class BundleQuery(Strict):
    """What a bundle holds beside the results."""

    data: bool = False
    """Whether to include the uploaded files."""


class BundledFile(BaseModel):
    """The file that an upload was read from."""

    name: str
    hints: dict[str, Any]
    member: str | None
    """Where the bundle holds it, if it does."""


class Manifest(BaseModel):
    """The content of `bundle.json`."""

    format: Literal[1] = 1
    experiment: str
    spec: dict[str, Any]
    repeats: int
    """How many were run, which `repeats: auto` does not say."""
    provenance: Provenance
    files: list[BundledFile | None]
    """For each data set. Null for one that is built in."""


def stream(service: Service, experiment_id: str, query: BundleQuery) -> Iterator[bytes]:
    """The bundle of an experiment that has ended. Any refusal is raised before the first byte."""
    with service.database.read() as connection:
        row = found(experiments.get(connection, experiment_id), "experiment", experiment_id)
        if row.status in ACTIVE:
            raise Conflict("the experiment is still running; wait for its end, or cancel it")
        provenance = Provenance.model_validate(generated.with_hashes(connection, row.provenance))
        used = [
            found(datasets.get(connection, one.id), "data set", one.id)
            for one in provenance.datasets
        ]
        for one in used:
            if query.data and not (one.built_in or datasets.has_original(connection, one.id)):
                raise Conflict(
                    f"the file of {quoted(one.name)} was not kept, as happens with 0.1.0 and with "
                    "`askwell.run` without a `store`; leave the data out, and send the file apart"
                )
    files = [_file(one, position, query.data) for position, one in enumerate(used)]
    manifest = Manifest(
        experiment=row.id, spec=row.spec, repeats=row.repeats, provenance=provenance, files=files
    )
    board = dashboard.get(service, experiment_id, dashboard.DashboardQuery())
    members: dict[str, Iterable[bytes]] = {
        MANIFEST: [manifest.model_dump_json(indent=2).encode()],
        "results.md": [markdown(board).encode()],
        TRIALS: _trial_lines(service, row),
    }
    for one, file in zip(used, files, strict=True):
        if file and file.member:
            members[file.member] = _original(service, one.id)
    return _zipped(members)


def _file(dataset: Row[Any], position: int, is_included: bool) -> BundledFile | None:
    if dataset.built_in:
        return None
    name = dataset.file_name or dataset.name
    plain = "".join(one if one.isalnum() or one in "._-" else "_" for one in name)
    member = f"data/{position}-{plain[-100:]}" if is_included else None
    return BundledFile(name=name, hints=dataset.hints or {}, member=member)


def _original(service: Service, dataset_id: str) -> Iterator[bytes]:
    part = 0
    while True:
        with service.database.read() as connection:
            content = datasets.original_part(connection, dataset_id, part)
        if content is None:
            return
        yield content
        part += 1


def _trial_lines(service: Service, experiment: Row[Any]) -> Iterator[bytes]:
    """A line of JSON for each trial, by repeat, data set and arm."""
    names = {one["id"]: one["name"] for one in experiment.provenance["datasets"]}
    with service.database.read() as connection:
        listed = results.trials_of(connection, experiment.id)
    for batch in results.in_batches(listed, _ROUNDS_AT_ONCE):
        queries: dict[int, list[Any]] = defaultdict(list)
        curves: dict[int, dict[str, list[float]]] = defaultdict(dict)
        with service.database.read() as connection:
            for log in results.logs_of(connection, experiment.id, batch):
                queries[log.position] += log.queries
            series = results.series_of(connection, experiment.id, batch, "points")
        for one in series:
            curves[one.position][one.series] = unpack(one.points).tolist()
        for position, trial in batch.items():
            line = {
                "dataset": names[trial.dataset_id],
                "strategy": experiment.spec["strategies"][trial.arm]["label"],
                **{
                    key: getattr(trial, key) for key in ("repeat", "status", "stop_reason", "error")
                },
                "queries": queries[position],
                "curve": dict(sorted(curves[position].items())),
            }
            yield to_json(line, inf_nan_mode="null") + b"\n"


class _Pipe(io.RawIOBase):
    """Cannot seek, so `ZipFile` never goes back to bytes that have been sent."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, content: Any) -> int:
        self._chunks.append(bytes(content))
        return len(content)

    def take(self) -> bytes:
        taken, self._chunks = b"".join(self._chunks), []
        return taken


def _zipped(members: dict[str, Iterable[bytes]]) -> Iterator[bytes]:
    pipe = _Pipe()
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    if ready := pipe.take():
                        yield ready
    yield pipe.take()
