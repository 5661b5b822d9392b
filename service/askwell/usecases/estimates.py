"""What an experiment would cost. Its time is measured by a worker, never in the request."""

import hashlib
import json
import time
from statistics import fmean
from typing import Any, NamedTuple

from askwell.results import notes
from askwell.spec import DEFAULT_QUEUE, ExperimentSpec
from askwell.store import probes, workers
from askwell.store.tasks import INTERACTIVE_QUEUE, Job, JobKind
from askwell.trials.check import check
from askwell.trials.encoder_choice import fine_tuned_models
from askwell.trials.planning import first_repeats
from askwell.trials.probe import probed_trials
from askwell.usecases import datasets, encodings
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service
from askwell.versions import engine_version

_ANSWER_SECONDS = 0.9
_POLL_SECONDS = 0.02
_NO_EFFECT_ON_A_TRIAL = ("name", "repeats", "max_repeats", "priority", "reuse")


class Estimate(Reply):
    """What an experiment would take in trials, CPU time and memory."""

    trials: int
    """With `repeats: auto`, those of the first repeats."""
    cpu_seconds: float | None
    """For all trials, as a worker timed them on samples. Null while `measuring`, or with the
    reason in `notes`."""
    measuring: bool
    """Whether a worker is still timing it. If so, send the same request again."""
    memory_bytes: int
    """For the largest trial."""
    notes: list[str]
    """What this design cannot decide, whatever its trials find; and why it has no time."""
    spec: dict[str, Any]
    """With every default filled in."""


class Timing(NamedTuple):
    """The mean CPU seconds of a trial, or why there are none. Neither is set while it is timed."""

    trial_seconds: float | None = None
    failure: str | None = None


def estimate(service: Service, spec: ExperimentSpec) -> Estimate:
    """Check a specification and say what it would cost, waiting under a second for its time."""
    deadline = time.monotonic() + _ANSWER_SECONDS
    loaded = datasets.load_all(service, spec.datasets)
    spec, memory_bytes = check(spec, loaded, service.settings)
    timing = _measure(service, spec, memory_bytes, deadline)
    filled, repeats = spec.model_dump(mode="json"), first_repeats(spec)
    trials = repeats * len(spec.datasets) * len(spec.strategies)
    untimed = [f"The CPU time is unknown: {timing.failure}."] if timing.failure else []
    untimed += encodings.estimate_notes(service, spec, loaded)
    return Estimate(
        trials=trials,
        cpu_seconds=timing.trial_seconds and trials * timing.trial_seconds,
        measuring=timing == Timing(),
        memory_bytes=int(memory_bytes),
        notes=notes.of_design(filled, repeats) + untimed,
        spec=filled,
    )


def known_trial_seconds(service: Service, spec: ExperimentSpec) -> float | None:
    """The mean time of a checked specification's trials, if it was estimated lately."""
    return _stored(service, spec, _probe_id(service, spec)).trial_seconds


def _measure(service: Service, spec: ExperimentSpec, memory_bytes: float, until: float) -> Timing:
    if any(fine_tuned_models(spec, arm) for arm in spec.strategies):
        return Timing(failure="fine-tuning is too slow to time beforehand")
    probe_id = _probe_id(service, spec)
    if (timing := _stored(service, spec, probe_id)) != Timing():
        return timing
    # Only the workers of its own queue may have the plug-ins, memory or GPU that it needs.
    queue = INTERACTIVE_QUEUE if spec.queue == DEFAULT_QUEUE else spec.queue
    with service.database.read() as connection:
        if not workers.capacity(connection, queue).slots:
            return Timing(failure=f"no worker is alive for the queue '{queue}'")
    with service.database.write() as connection:
        probes.ask(connection, probe_id)
    payload = {"spec": spec.model_dump(mode="json"), "memory_bytes": memory_bytes}
    service.enqueue(Job(JobKind.TIME_TRIALS, probe_id, queue, payload=payload))
    while (timing := _stored(service, spec, probe_id)) == Timing() and time.monotonic() < until:
        time.sleep(_POLL_SECONDS)
    return timing


def _stored(service: Service, spec: ExperimentSpec, probe_id: str) -> Timing:
    with service.database.read() as connection:
        probe = probes.get(connection, probe_id)
    if probe and probe.error and not probe.is_abandoned:
        return Timing(failure=f"a few rounds on a sample failed with {probe.error}")
    is_complete = probe is not None and len(probe.seconds) == len(probed_trials(spec))
    return Timing(fmean(probe.seconds)) if probe and is_complete else Timing()


def _probe_id(service: Service, spec: ExperimentSpec) -> str:
    given = spec.model_dump(mode="json", exclude=set(_NO_EFFECT_ON_A_TRIAL))
    uploads = [one for one in spec.datasets if isinstance(one, str)]
    ids = [datasets.resolve(service, name, "datasets").id for name in uploads]
    return hashlib.sha256(json.dumps([given, ids, engine_version()]).encode()).hexdigest()[:32]
