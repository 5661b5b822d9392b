"""Growing an experiment by repeats, arms, data sets or budget, and running only what is new."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, model_validator
from sqlalchemy import Connection, Row
from sqlalchemy.exc import IntegrityError

from askwell.core.dataset import Dataset
from askwell.errors import Conflict, FieldError, InvalidInput
from askwell.spec import DEFAULT_MAX_REPEATS, Arm, ExperimentSpec, Repeats, grids
from askwell.spec.arm_grids import missing_baselines
from askwell.store import experiments as store
from askwell.store.tables import Status
from askwell.trials.check import check
from askwell.trials.encoder_choice import named_models
from askwell.trials.identity import arm_codes, arm_settings
from askwell.trials.planning import plan_for, with_budget
from askwell.usecases import code_changes, datasets, encodings, experiments, openml, submission
from askwell.usecases.replies import found
from askwell.usecases.service import Service
from askwell.validation import Strict, parse, refuse

Json = dict[str, Any]


class Extension(Strict):
    """What to add to an experiment. Give any of these."""

    repeats: Repeats | None = None
    """The new total."""
    strategies: list[str | Json] = Field(default_factory=list, max_length=100)
    """Arms to add, written as in a specification."""
    datasets: list[str | Json] = Field(default_factory=list, max_length=200)
    """Data sets to add, written as in a specification."""
    budget: StrictInt | StrictFloat | str | None = None
    """The new, larger budget."""
    rerun: StrictBool = False
    """Whether arms whose code has changed may run again from the start, replacing their results."""

    @model_validator(mode="after")
    def _adds_something(self) -> Self:
        is_given = self.repeats or self.strategies or self.datasets or self.budget is not None
        if not (is_given or self.rerun):
            refuse({"repeats": "give `repeats`, `strategies`, `datasets` or `budget`"})
        return self


def extend(service: Service, experiment_id: str, extension: Extension) -> experiments.Experiment:
    """Grow an experiment, keeping what is done. Cancelled trials run too."""
    with service.database.read() as connection:
        row = found(store.get(connection, experiment_id), "experiment", experiment_id)
    if extension.repeats and extension.repeats < row.repeats:
        raise InvalidInput.at("repeats", f"it has {row.repeats} already; give a higher total")
    if (extension.repeats or 0) > row.repeats and isinstance(row.spec["split"], list):
        message = "its `split` lists one a repeat; submit a new experiment with more"
        raise InvalidInput.at("repeats", message)
    given, spec, loaded = _grown(service, row, extension)
    _check_budget(row, spec, loaded)
    codes = arm_codes(spec)
    if (changed := code_changes.changed_arms(row, codes)) and not extension.rerun:
        raise Conflict(
            f"the code of {', '.join(spec.labels[at] for at in changed)} has changed since this "
            "experiment ran. Extend with `rerun` to replace those results, or submit a new "
            "experiment, which leaves this one as it is"
        )
    kept = len(row.provenance["datasets"])
    added = [datasets.resolve(service, one, "datasets") for one in spec.datasets[kept:]]
    used = [*row.provenance["datasets"], *map(submission.used_dataset, added)]
    try:
        with service.database.write() as connection:
            store.lock(connection, experiment_id)
            now = found(store.get(connection, experiment_id), "experiment", experiment_id)
            if now.spec != row.spec or now.provenance.get("code") != row.provenance.get("code"):
                raise Conflict("the experiment was changed meanwhile; look at it and try again")
            if _grow(connection, now, given, spec, used, codes, extension.repeats):
                # Falling back now would change the inputs of trials that have run.
                earlier = {one["model"] for one in now.provenance.get("encoders", ())}
                data = zip((one["id"] for one in used), loaded, strict=True)
                owner: encodings.Owner = {"experiment_id": experiment_id}
                named = named_models(given) | earlier
                encodings.request(service, connection, owner, spec, data, named)
    except IntegrityError:
        raise Conflict("a data set was deleted while the experiment was extended") from None
    experiments.send_tasks(service, experiment_id)
    return experiments.get(service, experiment_id)


def _grown(
    service: Service, row: Row[Any], extension: Extension
) -> tuple[ExperimentSpec, ExperimentSpec, list[Dataset]]:
    """The larger specification as if it were submitted whole, the same filled in, and its data.

    Where that would change a default that earlier trials ran with, the stored defaults stay.
    """
    old = parse(ExperimentSpec, row.spec)
    refusal = Conflict("that would change the settings of earlier trials; submit a new experiment")
    loaded: list[Dataset] = []
    for base in _starting_points(row):
        try:
            given = _with_baselines(_merged(base, row, extension), old, extension)
            openml.wait_for(service, given.datasets[len(old.datasets) :])
            loaded = loaded or datasets.load_all(service, given.datasets)
            spec = check(given, loaded, service.settings).spec
        except InvalidInput as error:
            raise InvalidInput(_in_extension(one, old) for one in error.errors) from None
        if all(
            arm_settings(old, before, dataset) == arm_settings(spec, after, dataset)
            for dataset in loaded[: len(old.datasets)]
            for before, after in zip(old.strategies, spec.strategies, strict=False)
        ):
            named = (*old.datasets, *spec.datasets[len(old.datasets) :])
            name = spec.name if extension.strategies else old.name
            return given, spec.model_copy(update={"datasets": named, "name": name}), loaded
    raise refusal


def _starting_points(row: Row[Any]) -> Iterator[Json]:
    """The specification with ever more of its defaults fixed. Each keeps the shared grids."""
    submitted = row.submitted or {}
    if submitted:
        yield submitted
        yield submitted | {"metric": row.spec["metric"]}
    yield row.spec | {key: one for key, one in submitted.items() if grids.has_grid(one)}


def _merged(base: Json, row: Row[Any], extension: Extension) -> Json:
    # An upload goes by its id, as its name may since have been given to another.
    own = zip(row.spec["datasets"], row.provenance["datasets"], strict=True)
    earlier = [used["id"] if isinstance(given, str) else given for given, used in own]
    merged = base | {
        "datasets": [*earlier, *extension.datasets],
        "strategies": [*base["strategies"], *(_new_in(one, base) for one in extension.strategies)],
    }
    if extension.repeats and extension.repeats > row.repeats:
        merged |= {"repeats": extension.repeats, "max_repeats": DEFAULT_MAX_REPEATS}
    return merged if extension.budget is None else merged | {"budget": extension.budget}


def _with_baselines(merged: Json, old: ExperimentSpec, extension: Extension) -> ExperimentSpec:
    """Parse `merged`. An added `random` or grid brings a baseline for each learner compared."""
    spec = parse(ExperimentSpec, merged)
    adds_random = any(arm.strategy.name == "random" for arm in spec.strategies[len(old.labels) :])
    if not (adds_random or grids.has_grid(extension.strategies)):
        return spec
    missing = missing_baselines(spec.strategies, {"learner": spec.learner, "encoder": spec.encoder})
    added = [arm.model_dump(mode="json") for arm in missing]
    return parse(ExperimentSpec, merged | {"strategies": [*merged["strategies"], *added]})


def _new_in(entry: str | Json, base: Json) -> str | Json:
    """An added grid, less the settings that `base` has already. A bad one is refused later."""
    if not grids.has_grid(entry):
        return entry
    try:
        arms = [(one, parse(Arm, one)) for one in grids.expanded(entry)]
    except (ValueError, InvalidInput):
        return entry
    earlier = [parse(Arm, one) for one in base["strategies"]]
    shared = [key for key in ("learner", "encoder") if grids.has_grid(base.get(key))]

    def is_new(arm: Arm) -> bool:
        left_open = ["label", *(key for key in shared if getattr(arm, key) is None)]
        return all(old.model_copy(update=dict.fromkeys(left_open)) != arm for old in earlier)

    new = [one for one, arm in arms if is_new(arm)]
    return {"grid": new} if 0 < len(new) < len(arms) else entry


def _in_extension(error: FieldError, old: ExperimentSpec) -> FieldError:
    """Count positions in the request's own lists. What was there before is named instead."""
    key, _, rest = error.field.partition(".")
    position, dot, within = rest.partition(".")
    if key not in ("strategies", "datasets") or not position.isdigit():
        return error
    if (added := int(position) - len(getattr(old, key))) >= 0:
        return FieldError(f"{key}.{added}{dot}{within}", error.message)
    label = f"{old.labels[int(position)]}: " if key == "strategies" else ""
    return FieldError("", label + error.message)


def _check_budget(row: Row[Any], spec: ExperimentSpec, loaded: Sequence[Dataset]) -> None:
    """Refuse a budget that buys less on any earlier data set, whether it is a number or a share."""
    if (old := row.spec["budget"]) == spec.budget:
        return
    if old is None:
        raise InvalidInput.at("budget", "it is the whole pool already")
    specs = spec.model_copy(update={"budget": old}), spec
    for used, dataset in zip(row.provenance["datasets"], loaded, strict=False):
        split = spec.draw_split(dataset, 0)
        before, after = (
            with_budget(one, plan_for(one, one.strategies[0]), dataset, split).budget
            for one in specs
        )
        if after < before:
            message = f"on {used['name']} it is {before:,g} already; give a larger one"
            raise InvalidInput.at("budget", message)


def _grow(
    connection: Connection,
    row: Row[Any],
    given: ExperimentSpec,
    spec: ExperimentSpec,
    used: Sequence[Json],
    codes: list[str],
    repeats: int | None,
) -> bool:
    """Store the larger experiment, and queue its new trials. False if nothing is new."""
    filled, repeats = spec.model_dump(mode="json"), max(repeats or 0, row.repeats)
    arm_count, dataset_count = len(row.spec["strategies"]), len(row.spec["datasets"])
    is_longer = filled["budget"] != row.spec["budget"]
    has_new_code = bool(code_changes.changed_arms(row, codes))
    if not (is_longer or has_new_code or repeats * len(used) * len(codes) > row.total):
        return False
    if is_longer or codes != row.provenance.get("code") or len(used) > dataset_count:
        code_changes.adopt_code(connection, row, codes)
    again = (Status.SUCCEEDED, Status.FAILED) if is_longer else ()
    store.requeue(connection, row.id, (Status.CANCELLED, *again))
    new_ids = [one["id"] for one in used[dataset_count:]]
    store.grow(connection, row.id, repeats, new_ids, submission.arm_rows(spec)[arm_count:])
    store.recount(connection, row.id)
    provenance = found(store.get(connection, row.id), "experiment", row.id).provenance
    store.reopen(
        connection,
        row.id,
        name=spec.name,
        spec=filled,
        submitted=given.as_submitted(),
        provenance=provenance | {"datasets": used},
        # What `repeats: auto` has seen so far still counts against the level.
        looks=row.looks + (row.looks > 1 and repeats > row.repeats),
    )
    return True
