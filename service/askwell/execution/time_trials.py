"""The task that times a specification's arms on samples of its data, for an estimate."""

from dataclasses import replace

import structlog

from askwell.core.dataset import Modality, Texts
from askwell.errors import Unavailable
from askwell.execution.resuming import make_room
from askwell.execution.task import Task, describe_failure
from askwell.spec import ExperimentSpec
from askwell.store import probes
from askwell.trials.encoder_choice import reads_texts
from askwell.trials.probe import PROBE_SECONDS, probed_trials, trial_seconds
from askwell.usecases import datasets
from askwell.usecases.encodings import texts_of
from askwell.validation import parse

log = structlog.get_logger()


def time_trials(task: Task) -> None:
    """Time the arms of the probe `task.subject`, and store the timings or the failure."""
    try:
        _time_remaining(task)
    except Unavailable:
        raise
    except Exception as error:
        log.exception("timing failed")
        with task.write() as connection:
            probes.give_up(connection, task.subject, describe_failure(error))


def _time_remaining(task: Task) -> None:
    spec = parse(ExperimentSpec, task.payload["spec"])
    loaded, trials = datasets.load_all(task.service, spec.datasets), probed_trials(spec)
    make_room(task, task.payload["memory_bytes"])
    while True:
        with task.service.database.read() as connection:
            probe = probes.get(connection, task.subject)
        if probe is None or probe.is_abandoned or len(probe.seconds) == len(trials):
            return
        task.yield_if_due()
        position, arm = trials[len(probe.seconds)]
        dataset, reference = loaded[position], spec.datasets[position]
        if reads_texts(spec, arm) and dataset.modality is Modality.TEXT:
            dataset_id = datasets.resolve(task.service, reference, "datasets").id
            dataset = replace(dataset, texts=Texts(texts_of(task.service, dataset_id)))
        seconds = trial_seconds(spec, dataset, arm, PROBE_SECONDS / len(trials))
        with task.write() as connection:
            probes.save(connection, task.subject, [*probe.seconds, seconds])
