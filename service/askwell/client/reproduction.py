"""Running a bundle's experiment again, and comparing every trial."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import BaseModel, ValidationError

from askwell.client.files import reporting_file_errors
from askwell.client.in_process import run_unchecked
from askwell.client.inputs import Json
from askwell.client.result import Result
from askwell.errors import AskwellError, TooLarge
from askwell.settings import load_settings
from askwell.temporary import temporary_folder
from askwell.usecases.bundles import MANIFEST, TRIALS, BundledFile, Manifest
from askwell.usecases.experiments import Provenance

TOLERANCE = 1e-6
"""Scores that are this close count as equal, since processors round differently."""

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Reproduction:
    """How a new run compares with a bundle."""

    result: Result
    """Of the new run."""
    compared: int
    """The trials that had succeeded in the bundle."""
    differences: list[str]
    """A sentence for each trial that came out otherwise."""
    changes: list[str]
    """What was not as it had been: versions, code, data and encoders."""

    @property
    def is_same(self) -> bool:
        """Whether some trial was compared, and none differed."""
        return self.compared > 0 and not self.differences

    def __str__(self) -> str:
        if not self.compared:
            return "Nothing to compare: no trial in the bundle had succeeded."
        if self.differences:
            return f"Not reproduced: {len(self.differences):,} of {self.compared:,} trials differ."
        return f"Reproduced: all {self.compared:,} trials gave the same queries and scores."


class _Trial(BaseModel):
    dataset: str
    strategy: str
    repeat: int
    status: str
    stop_reason: str | None
    error: str | None
    queries: list[Json]
    curve: dict[str, list[float | None]]


def reproduce(
    bundle: PathLike,
    data: PathLike | Sequence[PathLike] = (),
    *,
    workers: int | None = None,
    progress: bool = True,
) -> Reproduction:
    """Run every trial of a bundle again on this machine, reusing none, and compare.

    `data` gives the files that the bundle leaves out, or folders that hold them.
    """
    path = Path(bundle).expanduser()
    places = [data] if isinstance(data, str | os.PathLike) else data
    with temporary_folder() as scratch:
        with _reading(path) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            archive.getinfo(TRIALS)
            datasets = list(_datasets(manifest, archive, [Path(at) for at in places], scratch))
        spec = manifest.spec | {"datasets": datasets, "repeats": manifest.repeats, "reuse": False}
        spec.pop("max_repeats", None)
        result = run_unchecked(spec, None, workers, progress, {})
        result.save(again := scratch / "again.zip")
        compared, differences = 0, []
        for old, new in zip_longest(_trials(path), _trials(again)):
            if old is None or new is None:
                raise AskwellError(f"{path} does not list the trials of its own specification")
            if old.status == "succeeded":
                compared += 1
                if how := _difference(old, new):
                    differences.append(
                        f"{old.strategy} on {old.dataset}, repeat {old.repeat}: {how}"
                    )
    now = Provenance.model_validate(result.experiment["provenance"])
    labels = [arm["label"] for arm in result.experiment["spec"]["strategies"]]
    return Reproduction(result, compared, differences, list(_changes(manifest, now, labels)))


@contextmanager
def _reading(path: Path) -> Iterator[ZipFile]:
    try:
        with reporting_file_errors(path), ZipFile(path) as archive:
            yield archive
    except (BadZipFile, zlib.error, KeyError, ValidationError):
        message = f"{path} is not a bundle that this askwell can read, or it is damaged"
        raise AskwellError(message) from None


def _trials(path: Path) -> Iterator[_Trial]:
    with _reading(path) as archive, archive.open(TRIALS) as lines:
        yield from map(_Trial.model_validate_json, lines)


def _datasets(
    manifest: Manifest, archive: ZipFile, places: list[Path], scratch: Path
) -> Iterator[Any]:
    """The specification's `datasets`, with a file in place of each upload."""
    listed = zip(
        manifest.spec["datasets"], manifest.provenance.datasets, manifest.files, strict=False
    )
    left_out = [one for one in manifest.files if one and not one.member]
    for position, (given, used, file) in enumerate(listed):
        is_fetched = file and not file.member and isinstance(given, dict)  # From OpenML.
        if file is None or is_fetched:
            yield given
            continue
        if file.member:
            path = _unpacked(archive, file.member, scratch / str(position) / _plain_name(file))
        else:
            path = _located(file, places, is_only=len(left_out) == 1)
        yield file.hints | {"file": path, "name": used.name}


def _plain_name(file: BundledFile) -> str:
    """Its suffix tells the format. A name from a stranger must not lead out of the folder."""
    return "data" + "".join(Path(file.name.replace("\\", "/").replace("\0", "")).suffixes[-3:])


def _unpacked(archive: ZipFile, member: str, path: Path) -> Path:
    limit = load_settings().max_upload_bytes
    if archive.getinfo(member).file_size > limit:
        raise TooLarge(f"{member} is over the limit of {limit:,} bytes (ASKWELL_MAX_UPLOAD_BYTES)")
    path.parent.mkdir()
    with archive.open(member) as packed, path.open("wb") as file:
        shutil.copyfileobj(packed, file)
    return path


def _located(file: BundledFile, places: list[Path], is_only: bool) -> Path:
    name = Path(file.name).name
    for place in map(Path.expanduser, places):
        candidate = place / name if place.is_dir() else place
        if candidate.exists() and (candidate.name == name or (is_only and len(places) == 1)):
            return candidate
    raise AskwellError(f"the bundle leaves out {name}; give that file, or its folder, as `--data`")


def _difference(old: _Trial, new: _Trial) -> str | None:
    if new.status != "succeeded":
        return f"it failed with {new.error}"
    for before, after in zip(old.queries, new.queries, strict=False):
        if not all(_agree(before.get(key), after.get(key)) for key in _QUESTION_AND_ANSWER):
            return f"the queries or their answers part in round {before.get('round')}"
    if (len(old.queries), old.stop_reason) != (len(new.queries), new.stop_reason):
        ends = [f"{len(one.queries):,} queries ({one.stop_reason})" for one in (new, old)]
        return f"it ended after {ends[0]}, not {ends[1]}"
    for name, points in old.curve.items():
        if name not in new.curve:
            return f"it has no {name}"
        for number, (was, now) in enumerate(zip_longest(points, new.curve[name])):
            if not _agree(was, now):
                return f"{name} in round {number} is {json.dumps(now)}, not {json.dumps(was)}"
    return None


_QUESTION_AND_ANSWER = ("round", "kind", "row", "words", "point", "answer", "cost")


def _agree(first: Any, second: Any) -> bool:
    if first == second:
        return True
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_agree, first, second))
    are_real = isinstance(first, float) and isinstance(second, float)
    return are_real and bool(np.isclose(first, second, rtol=TOLERANCE, atol=TOLERANCE))


def _changes(manifest: Manifest, now: Provenance, labels: list[str]) -> Iterator[str]:
    then = manifest.provenance
    for name, version in then.versions.items():
        if now.versions.get(name) != version:
            yield f"{name} was {version}, and is {now.versions.get(name, 'not installed')} here."
    codes = zip(labels, then.code, now.code, strict=False)
    if edited := [label for label, before, after in codes if before != after]:
        yield f"The code of {', '.join(edited)} is not the same."
    for old, new in zip(then.datasets, now.datasets, strict=False):
        if old.hash != new.hash:
            yield f"The data set {old.name} has another hash: its file, or how it is read, differs."
    revisions = {one.model: one.revision for one in now.encoders}
    for model, revision in {
        one.model: one.revision for one in then.encoders if one.revision
    }.items():
        if revisions.get(model) != revision:
            yield f"{model} was at revision {revision}, and is at {revisions.get(model)} here."
