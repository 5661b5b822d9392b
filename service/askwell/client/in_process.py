"""Running an experiment with no service: the same use cases, on a temporary database."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from askwell import collector
from askwell.client import inputs
from askwell.client.files import reporting_file_errors
from askwell.client.inputs import Json, SpecSource
from askwell.client.label_choices import printing_label_choices
from askwell.client.progress import follow
from askwell.client.result import Result
from askwell.client.scratch import Snapshot, opened, scratch_settings, silenced
from askwell.core.component import registered
from askwell.core.learner import Learner
from askwell.core.source import DataSource
from askwell.errors import InvalidInput
from askwell.execution.local_pool import LocalPool
from askwell.execution.process import usable_cores
from askwell.execution.spawner import Spawner
from askwell.fingerprints import forget_fingerprints
from askwell.learners.estimators import from_estimator
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.store.tables import DatasetStatus, metadata, utc_now
from askwell.usecases import datasets, experiments, openml, submission, uploads
from askwell.usecases.service import Service
from askwell.usecases.waiting import FEW_PLACES, WaitingRoom
from askwell.validation import parse
from askwell.versions import engine_version

_WORTH_A_PROCESS_SECONDS = 1.5
_BYTES_OF_A_PROCESS = 300 * 1024**2


def run(
    spec: SpecSource,
    data: Any = None,
    *,
    workers: int | None = None,
    progress: bool = True,
    store: str | os.PathLike[str] | None = None,
    **hints: Any,
) -> Result:
    """Run an experiment to its end. Warns if some trials failed, and raises if all did.

    `spec` is a dict or the path of a JSON or YAML file. Its data sets may be file paths, and its
    learners scikit-learn estimators. `data` is a path, a DataFrame, `(X, y)`, or a dict of those
    by name; `hints` say how to read it. `workers` is by default one for each core. `store`
    is a folder in which to keep the trials, so that later runs do only what is new.
    """
    return run_unchecked(spec, data, workers, progress, hints, store).checked()


def run_unchecked(
    spec: SpecSource,
    data: Any,
    workers: int | None,
    progress: bool,
    hints: Json,
    store: str | os.PathLike[str] | None = None,
    spawner: Spawner | None = None,
) -> Result:
    """As `run`, whatever became of the trials. `spawner` may have started processes already."""
    if workers is not None and workers < 1:
        raise InvalidInput.at("workers", "give 1 or more")
    given, folder = inputs.read_spec(spec)
    given = _with_estimators(_with_files(given, folder))
    given = inputs.with_data(given, data, hints, is_known=registered(DataSource).__contains__)
    kept = None
    if store:
        from askwell.client.trial_store import TrialStore  # Only a store needs Alembic.

        kept = TrialStore(Path(store).expanduser().resolve())
    engine_version()  # Installed plug-ins are fingerprinted before they have run.
    forget_fingerprints()
    open_service = kept.for_run if kept else _new_service
    with silenced(), scratch_settings() as settings, open_service(settings) as service:
        with LocalPool(service, in_thread=True, spawner=spawner) as pool:
            upload = printing_label_choices(partial(_upload, service), progress)
            given = inputs.with_uploads(given, folder, upload)
            experiment = _finish(service, pool, parse(ExperimentSpec, given), workers, progress)
        return Result(kept or Snapshot.of(service), experiment)


@contextmanager
def _new_service(settings: Settings) -> Iterator[Service]:
    with opened(settings) as service:
        with service.database.write() as connection:
            metadata.create_all(connection, checkfirst=False)  # Much quicker than migrating.
        yield service


def _finish(
    service: Service, pool: LocalPool, spec: ExperimentSpec, workers: int | None, progress: bool
) -> Json:
    openml.wait_for(service, spec.datasets, inf)
    checked = submission.accept(service, spec)
    experiment_id = submission.submit(service, spec, pinned=checked).id
    started, has_grown = time.monotonic(), False
    service.waiting_room = WaitingRoom(FEW_PLACES + 1)  # For `look`.

    def most_processes() -> int:
        fitting = int(_memory_bytes() / 2 / (checked.memory_bytes + _BYTES_OF_A_PROCESS))
        return (workers or max(1, min(usable_cores(), fitting))) - 1

    if pool.spawner.spares:
        pool.processes = min(pool.spawner.spares, most_processes())

    def look(wait: float) -> Json:
        nonlocal has_grown
        experiment = experiments.get(service, experiment_id, wait)
        left = (experiment.expected_finish or utc_now()) - utc_now()
        seconds = max(left.total_seconds(), time.monotonic() - started)
        if not has_grown and seconds > _WORTH_A_PROCESS_SECONDS:
            pool.processes, has_grown = most_processes(), True
        return experiment.model_dump(mode="json")

    with collector.frozen():
        return follow(look, progress)


def _memory_bytes() -> int:
    is_told = hasattr(os, "sysconf")
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if is_told else 8 * 1024**3


def _upload(service: Service, data: Any, /, **hints: Any) -> Json:
    with (
        inputs.as_file(data, hints) as (path, form),
        reporting_file_errors(path),
        path.open("rb") as file,
    ):
        dataset, _ = uploads.upload(service, file, path.name, parse(uploads.UploadOptions, form))
    while dataset.status is DatasetStatus.PROCESSING:
        time.sleep(0.05)
        dataset = datasets.get(service, dataset.id)
    if dataset.error:
        raise InvalidInput.at("", dataset.error)
    return dataset.model_dump()


def _with_files(spec: Json, folder: Path) -> Json:
    """With nothing uploaded beforehand, a name that is not built in can only be a file's."""

    def resolved(entry: Any) -> Any:
        if not isinstance(entry, str) or entry in registered(DataSource):
            return entry
        is_file = os.path.exists(inputs.located(entry, folder))  # noqa: PTH110  (never raises)
        return Path(entry) if is_file else entry

    entries = spec.get("datasets")
    return spec | {"datasets": list(map(resolved, entries))} if isinstance(entries, list) else spec


def _with_estimators(given: Any) -> Any:
    if isinstance(given, dict):
        return {key: _with_estimators(value) for key, value in given.items()}
    if isinstance(given, list):
        return [_with_estimators(item) for item in given]
    is_estimator = hasattr(given, "get_params") and not isinstance(given, Learner)
    return from_estimator(given) if is_estimator else given
