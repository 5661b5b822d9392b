"""Checking a specification against its data, and accepting it."""

from typing import Any

import structlog
from sqlalchemy import Row
from sqlalchemy.exc import IntegrityError

from askwell.errors import Conflict
from askwell.evaluation.sequential import count_looks
from askwell.spec import ExperimentSpec
from askwell.store import experiments as store
from askwell.store.database import new_id
from askwell.trials.check import Checked, check
from askwell.trials.encoder_choice import named_models
from askwell.trials.identity import arm_codes
from askwell.trials.planning import first_repeats, plan_for
from askwell.usecases import datasets, encodings, estimates, experiments, openml
from askwell.usecases.idempotency import hash_of, made_before
from askwell.usecases.service import Service
from askwell.versions import library_versions

log = structlog.get_logger()


def submit(
    service: Service,
    spec: ExperimentSpec,
    idempotency_key: str | None = None,
    pinned: Checked | None = None,
) -> experiments.Experiment:
    """`pinned` is `accept`'s result. This process then keeps it, so it may hold Python objects."""
    request_hash = hash_of(spec)
    if earlier := _submitted_before(service, idempotency_key, request_hash):
        return earlier
    openml.wait_for(service, spec.datasets)
    given, spec = spec, (pinned or accept(service, spec)).spec
    loaded = datasets.load_all(service, spec.datasets)
    dataset_rows = [datasets.resolve(service, one, "datasets") for one in spec.datasets]
    trial_seconds = estimates.known_trial_seconds(service, spec)
    experiment_id, repeats = new_id(), first_repeats(spec)
    if pinned:
        service.cache.pinned[experiment_id] = spec
    provenance = {
        "datasets": list(map(used_dataset, dataset_rows)),
        "versions": library_versions(),
        "code": arm_codes(spec),
    }
    try:
        with service.database.write() as connection:
            is_new = store.add(
                connection,
                id=experiment_id,
                name=spec.name,
                spec=spec.model_dump(mode="json"),
                submitted=given.as_submitted(),
                provenance=provenance,
                estimated_trial_seconds=trial_seconds or 0.0,
                looks=count_looks(repeats, spec.max_repeats) if spec.repeats == "auto" else 1,
                idempotency_key=idempotency_key,
                request_hash=request_hash,
            )
            if is_new:
                dataset_ids = [row.id for row in dataset_rows]
                store.grow(connection, experiment_id, repeats, dataset_ids, arm_rows(spec))
                data = zip(dataset_ids, loaded, strict=True)
                owner: encodings.Owner = {"experiment_id": experiment_id}
                encodings.request(service, connection, owner, spec, data, named_models(given))
    except IntegrityError:
        raise Conflict("a data set was deleted while the experiment was submitted") from None
    if not is_new and (earlier := _submitted_before(service, idempotency_key, request_hash)):
        return earlier
    experiment = experiments.get(service, experiment_id)
    log.info("experiment submitted", experiment=experiment_id, trials=experiment.progress.total)
    experiments.send_tasks(service, experiment_id)
    return experiment


def arm_rows(spec: ExperimentSpec) -> list[dict[str, str]]:
    """What is stored of each arm of a filled-in specification, for lists and searches."""
    return [
        {"label": label, "strategy": arm.strategy.name, "learner": plan_for(spec, arm).learner.name}
        for label, arm in zip(spec.labels, spec.strategies, strict=True)
    ]


def used_dataset(row: Row[Any]) -> dict[str, Any]:
    """A data set's entry in an experiment's provenance."""
    return {"id": row.id, "name": row.name, "hash": row.content_hash}


def _submitted_before(
    service: Service, idempotency_key: str | None, request_hash: str
) -> experiments.Experiment | None:
    earlier = made_before(service, store.with_idempotency_key, idempotency_key, request_hash)
    return experiments.get(service, earlier) if earlier else None


def accept(service: Service, spec: ExperimentSpec) -> Checked:
    """The specification with its defaults, and its memory. Raises `InvalidInput` if it is bad."""
    return check(spec, datasets.load_all(service, spec.datasets), service.settings)
