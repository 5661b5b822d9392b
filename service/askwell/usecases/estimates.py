"""What an experiment would cost."""

from askwell.spec import ExperimentSpec
from askwell.trials.check import prepared
from askwell.trials.probe import trial_seconds
from askwell.usecases import datasets, submission
from askwell.usecases.service import Service
from askwell.usecases.submission import Estimate

_PROBE_SECONDS = 0.5


def estimate(service: Service, spec: ExperimentSpec) -> Estimate:
    reply = submission.estimate(service, spec)
    loaded = datasets.load_all(service, spec.datasets)
    spec, _ = prepared(spec, loaded)
    pairs = [(dataset, arm) for dataset in loaded for arm in spec.strategies]
    seconds = [trial_seconds(spec, *pair, _PROBE_SECONDS / len(pairs)) for pair in pairs]
    return reply.model_copy(update={"cpu_seconds": reply.trials * sum(seconds) / len(pairs)})
