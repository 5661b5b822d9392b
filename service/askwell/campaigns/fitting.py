"""Fitting a campaign's model for use outside it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from askwell.campaigns.labelling import Labelling
from askwell.campaigns.spec import CampaignSpec
from askwell.core.capabilities import TEXTS
from askwell.core.evidence import Evidence
from askwell.core.exported import ExportedModel, ModelOutputs
from askwell.core.input_schema import InputSchema
from askwell.core.learner import Learner, Model
from askwell.encoders.models import PinnedModel
from askwell.encoders.text import Views
from askwell.features.matrix import fit_preprocessor
from askwell.learners.refitted import Refitted, outputs_of
from askwell.models.pipeline import COVERAGE, Pipeline, Vocabulary
from askwell.numerics.arrays import Floats
from askwell.versions import engine_version

_FEWEST_FOR_A_QUANTILE = 19
_FOLDS = 5
_CHECKED_ROWS = 200


class FittedModel(NamedTuple):
    """A campaign's exported model, and its predictions."""

    pipeline: Pipeline | None
    """None for a plug-in whose model no file can reproduce."""
    outputs: ModelOutputs
    """For every row of the data set."""


def fit(
    labelling: Labelling,
    spec: CampaignSpec,
    schema: InputSchema,
    encoder: PinnedModel | None,
    label_is_feature: bool,
    half_width: float | None,
) -> FittedModel:
    """Export the final model of a run that has one, and predict for every row."""
    model, split, dataset = labelling.final.model, labelling.split, labelling.dataset
    learner, pool = model.learner, model.evidence.problem.points
    own_blocks = dataset.blocks[: len(dataset.blocks) - label_is_feature]
    has_vocabulary = [block.discovered for block in own_blocks]
    has_vocabulary[-1] &= schema.matrix is None
    checked = pool[np.arange(len(pool))[:: ceil(len(pool) / _CHECKED_ROWS)]]
    expected = outputs_of(model, checked)
    preprocessor = fit_preprocessor(dataset, split.train_rows, spec.preprocess, learner.view)

    def predict(pipeline: Pipeline, rows: Any = None) -> ModelOutputs:
        some = dataset if rows is None else replace(dataset, images=()).take(rows)
        reads_texts = learner.uses_texts or TEXTS in learner.requirements()
        texts = some.texts.rows if some.texts and reads_texts else ()

        def encode(part: slice) -> Views:
            return (
                {name: at[part] for name, at in some.encoding.views.items()}
                if some.encoding
                else {}
            )

        matrices = [block.matrix for block in some.blocks]
        return pipeline.predict_blocks(matrices, texts, encode, some.suggestions)

    for exported in _exports(model, spec.seed):
        pipeline = Pipeline(
            schema,
            tuple(
                Vocabulary.of(block.names) if has_one else None
                for block, has_one in zip(own_blocks, has_vocabulary, strict=True)
            ),
            label_is_feature,
            encoder,
            preprocessor,
            exported,
            labelling.target.classes,
            expected.probabilities is not None,
            half_width,
            {"learner": learner.name, "labels": len(model.evidence), "askwell": engine_version()},
        )
        is_refit = isinstance(exported, Refitted)
        # A refit fails if it needs what the file has left out, such as unlabelled rows.
        with suppress(*[Exception] * is_refit):
            if _agree(predict(pipeline, split.train_rows[checked.rows]), expected, is_refit):
                return FittedModel(pipeline, predict(pipeline))
    return FittedModel(None, own_outputs(labelling))


def _exports(model: Model, seed: int) -> Iterator[ExportedModel]:
    """Ways to export a model, those that keep the least of the data first."""
    if exported := model.export():
        yield exported
    yield Refitted.of(model, seed, with_pool=False)
    yield Refitted.of(model, seed, with_pool=True)


def _agree(found: ModelOutputs, expected: ModelOutputs, is_refit: bool) -> bool:
    """Whether an export predicts as its model does, but for rounding and a few ties."""
    ours, theirs = (
        one.predicted[:, None] if expected.probabilities is None else one.probabilities
        for one in (found, expected)
    )
    if ours is None or theirs is None:
        return False
    is_close = np.isclose(ours, theirs, rtol=1e-5, atol=1e-3 * (np.ptp(theirs) or 1))
    return bool(is_close.all(axis=1).mean() >= (1 if is_refit else 0.9))


def own_outputs(labelling: Labelling) -> ModelOutputs:
    """The final model's predictions for every row, where it cannot be exported."""
    model, split = labelling.final.model, labelling.split
    sides = [model.evidence.problem.points, labelling.final_held_out]
    parts = zip(*(outputs_of(model, points) for points in sides if len(points)), strict=True)
    order = np.concatenate([split.train_rows, split.test_rows]).argsort()
    predicted, probabilities = (
        None if one[0] is None else np.concatenate(one)[order] for one in parts
    )
    return ModelOutputs(np.asarray(predicted), probabilities)


def interval_half_width(labelling: Labelling, audited: Mapping[int, float]) -> float | None:
    """How far a real target may lie from its prediction, by split conformal prediction.

    The errors are the audit's, or while that is too small, those of cross-validation. None if
    there are too few labels for either.
    """
    state = labelling.final
    if len(audited) >= _FEWEST_FOR_A_QUANTILE:
        points = labelling.final_held_out[labelling.split.test_rows.searchsorted(list(audited))]
        errors = state.model.predict(points) - list(audited.values())
    elif len(state.evidence) > 2:
        errors = _cross_validated_errors(state.learner, state.evidence)
    else:
        return None
    if len(errors) < _FEWEST_FOR_A_QUANTILE:
        return float(stdtrit(len(errors) - 1, (1 + COVERAGE) / 2) * np.sqrt(np.mean(errors**2)))
    return float(np.sort(np.abs(errors))[ceil(COVERAGE * (len(errors) + 1) - 1e-9) - 1])


def _cross_validated_errors(learner: Learner, evidence: Evidence) -> Floats:
    folds, errors = np.arange(len(evidence)) % _FOLDS, np.empty(len(evidence))
    for fold in np.unique(folds):
        held_out = np.flatnonzero(folds == fold)
        model = learner.fit_or_guess(evidence.subset(np.flatnonzero(folds != fold)))
        errors[held_out] = model.predict(evidence.examples[held_out]) - evidence.labels[held_out]
    return errors
