"""Which encoder each arm of an experiment uses on each data set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from askwell.core.capabilities import TEXTS
from askwell.core.component import Component
from askwell.core.dataset import Dataset, Encoding, Modality
from askwell.core.learner import Learner
from askwell.core.view import View
from askwell.encoders.names import AUTO, DEFAULT_ENCODERS, NONE, refusal
from askwell.encoders.phrases import describable
from askwell.errors import FieldError
from askwell.learners.text.setfit import SetFit
from askwell.settings import Settings
from askwell.spec import Arm, ExperimentSpec
from askwell.validation import choices, quoted

_ENCODED_BY_DEFAULT = ("auto", "screening")
_USUAL_WIDTHS = {
    Modality.TEXT: {"mean": 384, "first": 384, "max": 384},
    Modality.IMAGE: {"mean": 384},
}


def with_encoders(spec: ExperimentSpec, datasets: Sequence[Dataset]) -> ExperimentSpec:
    """Name each arm's encoder, once its learner is known.

    `auto` remains only where texts and images share an experiment, as it then means two models.
    """
    modalities = {dataset.modality for dataset in datasets if dataset.modality}

    def filled(given: str | None, learner: Learner | None) -> str:
        if _reads_counts(learner):
            return NONE
        is_wanted = (
            learner and learner.name in _ENCODED_BY_DEFAULT
        ) or Modality.IMAGE in modalities
        chosen = given or (AUTO if is_wanted else NONE)
        if chosen != AUTO or len(modalities) > 1:
            return chosen
        return next((DEFAULT_ENCODERS[modality] for modality in modalities), NONE)

    shared, arms = filled(spec.encoder, spec.learner), []
    for arm in spec.strategies:
        own = filled(arm.encoder or spec.encoder, arm.learner or spec.learner)
        is_stated = arm.encoder or own != shared
        arms.append(arm.model_copy(update={"encoder": own}) if is_stated else arm)
    return spec.model_copy(update={"encoder": shared, "strategies": tuple(arms)})


def _reads_counts(learner: Learner | None) -> bool:
    return learner is not None and learner.view is View.COUNTS


def model_for(encoder: str | None, dataset: Dataset) -> str | None:
    """The model that a filled-in `encoder` means on this data set, if any."""
    if encoder in (None, NONE) or dataset.modality is None:
        return None
    return DEFAULT_ENCODERS[dataset.modality] if encoder == AUTO else encoder


def models_used(spec: ExperimentSpec, dataset: Dataset) -> set[str]:
    """The pretrained models that an experiment encodes with or fine-tunes on `dataset`."""
    models = (model_for(arm.encoder or spec.encoder, dataset) for arm in spec.strategies)
    return {model for model in models if model} | _all_fine_tuned(spec)


def fine_tuned_models(spec: ExperimentSpec, arm: Arm) -> set[str]:
    """The pretrained models that an arm's learners start from."""

    def within(component: Component) -> set[str]:
        own = {component.model} if isinstance(component, SetFit) else set()
        return own.union(*map(within, component.parts()))

    components = (arm.learner or spec.learner, arm.judged_by, arm.strategy)
    return {model for one in components if one for model in within(one)}


def reads_texts(spec: ExperimentSpec, arm: Arm) -> bool:
    """Whether any component of an arm reads the rows' raw texts, where there are any."""
    learners = [one for one in (arm.learner or spec.learner, arm.judged_by) if one]
    needs_them = any(TEXTS in one.requirements() for one in (*learners, arm.strategy))
    return needs_them or any(one.uses_texts for one in learners)


def have_same_inputs(spec: ExperimentSpec, position: int, other: int) -> bool:
    """Whether two arms have the same encoder, and the same models to fine-tune."""
    if max(position, other) >= len(spec.strategies):
        return False
    first, second = (
        (arm.encoder or spec.encoder, fine_tuned_models(spec, arm), reads_texts(spec, arm))
        for arm in (spec.strategies[position], spec.strategies[other])
    )
    return first == second


def _all_fine_tuned(spec: ExperimentSpec) -> set[str]:
    return {model for arm in spec.strategies for model in fine_tuned_models(spec, arm)}


def named_models(spec: ExperimentSpec) -> set[str]:
    """Of a specification as it was submitted: the models that it may not do without."""
    given = [spec.encoder, *(arm.encoder for arm in spec.strategies)]
    return {name for name in given if name and name not in (AUTO, NONE)} | _all_fine_tuned(spec)


def encoder_errors(
    spec: ExperimentSpec, datasets: Sequence[Dataset], settings: Settings
) -> Iterator[FieldError]:
    """What is wrong with the `encoder` and `descriptions` of a specification as submitted."""
    fields = {f"strategies.{at}.encoder": arm.encoder for at, arm in enumerate(spec.strategies)}
    modalities = {dataset.modality for dataset in datasets if dataset.modality}
    for field, name in ({"encoder": spec.encoder} | fields).items():
        if name is None or name in (AUTO, NONE):
            continue
        if not modalities:
            yield FieldError(field, "there is no column of text or images to encode; use `none`")
        elif len(modalities) > 1:
            yield FieldError(field, "one model cannot read both texts and images; use `auto`")
        elif message := refusal(name, settings.encoders):
            yield FieldError(field, message)
    for position, arm in enumerate(spec.strategies):
        learner, encoder = arm.learner or spec.learner, arm.encoder or spec.encoder
        if learner and _reads_counts(learner) and encoder not in (None, NONE):
            message = f"{learner.name} learns from word counts; give this arm `encoder: none`"
            yield FieldError(f"strategies.{position}.encoder", message)
        for name in fine_tuned_models(spec, arm):
            if message := refusal(name, settings.encoders):
                yield FieldError(f"strategies.{position}", message)
    known = {name for dataset in datasets for name in describable(dataset.targets)}
    for name in spec.descriptions:
        if name not in known:
            hint = choices(name, known) if known else "the labels are numbers"
            yield FieldError("descriptions", f"there is no class {quoted(name)}; {hint}")


def with_placeholder_encoding(dataset: Dataset) -> Dataset:
    """For checks and estimates made before any row is encoded: random vectors of the usual size.

    The rows overlap in memory, so that they take next to none.
    """
    assert dataset.modality is not None
    widths = _USUAL_WIDTHS[dataset.modality]
    noise = np.random.default_rng(0).standard_normal(dataset.rows + max(widths.values()))
    scaled = (noise / np.sqrt(widths["mean"])).astype(np.float16)
    views = {name: sliding_window_view(scaled, d)[: dataset.rows] for name, d in widths.items()}
    return replace(dataset, encoding=Encoding(views))
