"""Specifications and data, in the forms that people have them."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from askwell.client.files import reporting_file_errors
from askwell.client.folders import write_zip
from askwell.errors import AskwellError, InvalidInput
from askwell.temporary import temporary_folder

Json: TypeAlias = dict[str, Any]
SpecSource: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]


def read_spec(source: SpecSource) -> tuple[Json, Path]:
    """A specification, and the folder that its files' paths start from."""
    if isinstance(source, Mapping):
        return plain(source), Path()
    if not isinstance(source, str | os.PathLike):
        raise InvalidInput.at("spec", "give a dict, or the path of a JSON or YAML file")
    path = Path(source).expanduser()
    with reporting_file_errors(path):
        return parse_spec(path.read_bytes(), str(path)), path.parent


def parse_spec(content: bytes, origin: str) -> Json:
    """Parse a specification from JSON or YAML. `origin` names its source in errors."""
    import yaml

    try:
        # YAML would read most JSON, but not one indented with tabs.
        is_json = origin.lower().endswith(".json")
        spec = json.loads(content) if is_json else yaml.safe_load(content)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise AskwellError(f"{origin} is not valid JSON or YAML: {error}") from None
    if not isinstance(spec, dict):
        raise AskwellError(f"{origin} must hold an object with `datasets` and `strategies`")
    return spec


def plain(value: Any) -> Any:
    """A value with NumPy's arrays and numbers as Python's, except under a `file` key."""
    if isinstance(value, Mapping):
        return {key: item if key == "file" else plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def given_hints(hints: Json) -> Json:
    """The hints that are not None, as plain values."""
    return {key: value for key, value in plain(hints).items() if value is not None}


@contextmanager
def as_file(data: Any, hints: Json) -> Iterator[tuple[Path, Json]]:
    """A file as it is, or a folder, DataFrame or arrays written to one, and the hints for it."""
    hints = given_hints(hints)
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        if not os.path.isdir(path):  # noqa: PTH112  (never raises)
            yield path, hints
            return
        with temporary_folder() as scratch:
            with reporting_file_errors(path):
                packed = write_zip(path, scratch)
            yield packed, {"name": packed.stem} | hints
        return
    from askwell.ingest import in_memory

    with temporary_folder() as scratch:
        path, implied = in_memory.write(data, scratch)
        yield path, {"name": "data"} | implied | hints


def with_uploads(spec: Json, folder: Path, upload: Callable[..., Json]) -> Json:
    """Upload each data set given as a `Path` or as `{"file": ..., hints}`, and name it by id."""

    def resolved(entry: Any) -> Any:
        if isinstance(entry, os.PathLike):
            entry = {"file": entry}
        if isinstance(entry, dict) and "file" in entry:
            hints = {str(key): value for key, value in entry.items() if key != "file"}
            data = entry["file"]
            is_path = isinstance(data, str | os.PathLike)
            entry = upload(located(data, folder) if is_path else data, **hints)
        is_reply = isinstance(entry, dict) and {"id", "status"} <= entry.keys()
        return entry["id"] if is_reply else entry

    entries = spec.get("datasets")
    return spec | {"datasets": list(map(resolved, entries))} if isinstance(entries, list) else spec


def located(name: str | os.PathLike[str], folder: Path) -> Path:
    """Beside the specification or, if it is not there, in the working folder."""
    path = Path(name).expanduser()
    return folder / path if os.path.exists(folder / path) else path  # noqa: PTH110  (never raises)


def with_data(spec: Json, data: Any, hints: Json, is_known: Callable[[str], bool]) -> Json:
    """Put `data`, or each entry of a dict of it, in `datasets`: at its name, or else at the end."""
    entries = spec.get("datasets", [])
    if data is None and hints:
        raise InvalidInput.at(next(iter(hints)), "a hint needs `data`; settings go in the spec")
    if data is None or not isinstance(entries, list):
        return spec
    entries = list(entries)
    unknown = [entry for entry in entries if isinstance(entry, str) and not is_known(entry)]
    named = (
        data if isinstance(data, Mapping) else {hints.get("name", next(iter(unknown), None)): data}
    )
    for name, one in named.items():
        entry = {"file": one, **hints, "name": name}
        if name is not None and name in entries:
            entries[entries.index(name)] = entry
        else:
            entries.append(entry)
    return spec | {"datasets": entries}


def as_answers(labels: Mapping[str, Any]) -> list[Json]:
    """Labels by query id, as the API takes them. NaN and its like are refused by name."""
    answers = [{"query": query, "label": plain(label)} for query, label in labels.items()]
    for answer in answers:
        try:
            json.dumps(answer["label"], allow_nan=False)
        except (TypeError, ValueError):
            advice = "give a class or a finite number, or None to skip"
            raise InvalidInput.at(
                answer["query"], f"{answer['label']!r} is no label; {advice}"
            ) from None
    return answers
