"""Tiny experiments on made-up files, which import, compile and load what real ones will need.

Each rehearsal is a generator that yields between its short steps, so that it can be paused.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from askwell.catalog import catalog
from askwell.core.dataset import Dataset, Encoding, Modality
from askwell.datasets import archive
from askwell.ingest.hints import Hints
from askwell.results.replies import Dashboard
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.temporary import temporary_folder
from askwell.trials.check import check
from askwell.trials.pairings import Draft, pairings
from askwell.trials.reference import whole_pool_scores
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.usecases.estimates import Estimate
from askwell.usecases.experiments import Experiment
from askwell.usecases.uploads import read_file
from askwell.validation import parse

Steps = Iterator[None]

_ROWS = 700
_DIMENSIONS = 16
_SPEC: dict[str, Any] = {
    "datasets": ["rehearsal"],
    "strategies": ["random", "margin", "recommended"],
    "budget": 12,
    "split": {"test": 0.8},  # Large test sets are scored by code of their own.
}
_FOR_READING = ("pyarrow.compute", "pandas", "duckdb")
_DEFAULT_SETTINGS = Settings.model_construct()


def _requests() -> Steps:
    yield from _imports(*_FOR_READING)
    with _uploaded(_mixed_columns, classes=2) as dataset:
        yield
        pairings(parse(Draft, _SPEC), [dataset])
    yield
    catalog()
    for reply in (Experiment, Estimate, Dashboard):
        yield
        reply.model_rebuild()


def _tables() -> Steps:
    yield from _imports(*_FOR_READING)
    yield from _experiment(_numbers, classes=3)
    yield from _experiment(_mixed_columns, classes=2)
    # With the usual split, as a larger pool has code of its own.
    yield from _experiment(_numbers, classes=0, strategies=["random", "recommended"], split={})
    yield from _imports("scipy.spatial")


def _texts() -> Steps:
    yield from _experiment(_sentences, classes=3)
    yield from _experiment(_sentences, classes=2)
    yield from _imports("onnxruntime", "tokenizers", "huggingface_hub.hf_api", "joblib")


def _logistic() -> Steps:
    for columns in (_numbers, _sentences):
        for classes in (2, 3):
            yield from _experiment(columns, classes, learner="logistic")


def _search() -> Steps:
    yield from _experiment(_sentences, 2, find="class 0", strategies=["recommended"], split={})


REHEARSALS: dict[str, Callable[[], Steps]] = {
    "requests": _requests,
    "tables": _tables,
    "texts": _texts,
    "logistic": _logistic,
    "search": _search,
}
FOR_THE_API = ("requests",)
FOR_A_WORKER = ("tables", "texts", "logistic", "search")
"""The likeliest need comes first."""


def rehearse(name: str) -> None:
    """Run one rehearsal without a pause."""
    for _ in REHEARSALS[name]():
        pass


_Columns = Callable[[np.ndarray, np.random.Generator], dict[str, Sequence[Any]]]


def _imports(*libraries: str) -> Steps:
    for library in libraries:
        import_module(library)
        yield


def _numbers(labels: np.ndarray, generator: np.random.Generator) -> dict[str, Sequence[Any]]:
    return {name: generator.normal(labels).round(2).tolist() for name in "abcd"}


def _mixed_columns(labels: np.ndarray, generator: np.random.Generator) -> dict[str, Sequence[Any]]:
    colours = generator.choice(["red", "green", "blue", ""], len(labels)).tolist()
    return _numbers(labels, generator) | {"colour": colours}


def _sentences(labels: np.ndarray, generator: np.random.Generator) -> dict[str, Sequence[Any]]:
    numbers = generator.integers(300, size=(len(labels), 9)) + 100 * labels[:, None]
    return {"text": [" ".join(f"word{number}" for number in row) for row in numbers]}


@contextmanager
def _uploaded(columns: _Columns, classes: int) -> Iterator[Dataset]:
    """A made-up file, read as an upload is. With no `classes`, its label is a number."""
    generator = np.random.default_rng(0)
    codes = generator.integers(classes or 10, size=_ROWS)
    labels = [f"class {code}" for code in codes] if classes else generator.normal(codes).tolist()
    table = columns(codes, generator) | {"label": labels}
    with temporary_folder() as scratch:
        path = scratch / "rehearsal.csv"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([table, *zip(*table.values(), strict=True)])
        read_file(path, path.name, Hints(), _DEFAULT_SETTINGS, scratch / "read")
        yield archive.load(scratch / "read")


def _experiment(columns: _Columns, classes: int, **changes: Any) -> Steps:
    """A few rounds of each usual arm. `changes` are keys of the specification."""
    with _uploaded(columns, classes) as dataset:
        yield
        spec = check(parse(ExperimentSpec, _SPEC | changes), [dataset], _DEFAULT_SETTINGS).spec
        if "learner" not in changes and dataset.modality is Modality.TEXT:
            dataset = replace(dataset, encoding=_made_up_encoding(classes))
        repeat = Repeat(spec, dataset, 0)
        for arm in spec.strategies:
            simulation = Simulation(repeat, arm)
            while simulation.step():
                yield
        whole_pool_scores(repeat, 0)


def _made_up_encoding(classes: int) -> Encoding:
    """No model is downloaded before a user asks for it."""
    generator = np.random.default_rng(0)
    views = generator.normal(size=(3, _ROWS, _DIMENSIONS)).astype(np.float16)
    views.flags.writeable = False
    class_vectors = generator.normal(size=(classes, _DIMENSIONS))
    return Encoding(dict(zip(("mean", "first", "max"), views, strict=True)), (class_vectors,))
