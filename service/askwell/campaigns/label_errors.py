"""Scoring labels by how strongly a model contradicts them when they are held out."""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from askwell.core.capabilities import PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.learners.auto.features import features_of
from askwell.learners.auto.learner import Auto
from askwell.learners.auto.model import AutoModel
from askwell.numerics.arrays import Floats, Indices, Labels, Mask, Matrix

MOST_LABELS_AT_ONCE = 4000
"""More are scored in random parts, so that time grows linearly and each part takes seconds."""
_FOLDS = 5
_SMALLEST_CHANCE = 1e-3
_SUSPECT = 0.75
_SUSPECT_DEVIATIONS = 4.0


class LabelScores(NamedTuple):
    """For each labelled row, what a model of the other rows says of it."""

    predicted: Labels
    doubt: Floats
    """From 0 to 1. Above 0.5, the model contradicts the label."""


def parts_of(evidence: Evidence) -> list[Indices]:
    """Split the positions in `evidence` into parts to score. A row keeps its part over time."""
    count = max(ceil(len(evidence.rows) / MOST_LABELS_AT_ONCE), 1)
    draws = evidence.problem.randomness.generator("review").random(len(evidence.problem.points))
    order = np.argsort(draws[evidence.rows])
    numbers = (count * draws[evidence.rows[order]]).astype(int)
    return [order[numbers == number] for number in range(count)]


def score_labels(learner: Learner, evidence: Evidence) -> LabelScores | None:
    """Score each labelled row of one part; None if there are too few to learn from.

    Wrong labels also mislead the model about their neighbours, so a second pass leaves out the
    first one's suspects. Classes are judged by the geometric mean of both passes' probabilities
    and a forest's, which errs in other places.
    """
    if len(evidence) < _FOLDS or not learner.can_fit(evidence):
        return None
    first = second = _held_out(learner, evidence, np.ones(len(evidence), bool))
    is_trusted = _suspicion(evidence, first) < _SUSPECT
    is_trusted |= _is_of_doubted_class(evidence, is_trusted)
    if not is_trusted.all():
        second = _held_out(learner, evidence, is_trusted)
    if not evidence.class_count:
        return LabelScores(second[:, 0], _suspicion(evidence, second))
    opinions = [first, second]
    if not evidence.examples.is_sparse:
        opinions.append(_out_of_bag(evidence.examples.matrix, evidence))
    elif isinstance(learner, Auto):
        features = features_of(evidence.problem).of(evidence.examples)
        opinions.append(_out_of_bag(features.dense, evidence))
    probabilities = softmax(np.log(np.array(opinions) + _SMALLEST_CHANCE).mean(axis=0), axis=1)
    predicted, of_label = (
        probabilities.argmax(axis=1),
        probabilities[np.arange(len(evidence)), evidence.labels],
    )
    return LabelScores(predicted, ((predicted != evidence.labels) + 1 - of_label) / 2)


def _out_of_bag(features: Matrix, evidence: Evidence) -> Floats:
    """Each row's class probabilities from the randomized trees that did not see it."""
    from sklearn.ensemble import ExtraTreesClassifier  # It takes a while to import.

    forest = ExtraTreesClassifier(
        min_samples_leaf=2, bootstrap=True, oob_score=True, random_state=0
    )
    probabilities = np.zeros((len(evidence), evidence.class_count))
    probabilities[:, evidence.seen_classes] = forest.fit(
        features, evidence.labels
    ).oob_decision_function_
    return probabilities


def _is_of_doubted_class(evidence: Evidence, is_trusted: Mask) -> Mask:
    """Where most of a class is suspect, the model is more likely at fault than the labels."""
    if not evidence.class_count:
        return np.zeros(len(evidence), bool)
    trusted = np.bincount(evidence.labels[is_trusted], minlength=evidence.class_count)
    is_doubted: Mask = (3 * trusted < evidence.label_counts)[evidence.labels]
    return is_doubted


def _held_out(learner: Learner, evidence: Evidence, is_trusted: Mask) -> Floats:
    """Each row's `_outputs` from a model of the other trusted rows."""
    outputs = np.empty((len(evidence), evidence.class_count or 1))
    trusted = np.flatnonzero(is_trusted)
    model = learner.fit_or_guess(evidence.subset(trusted))
    if not is_trusted.all():
        outputs[~is_trusted] = _outputs(model, evidence.examples[np.flatnonzero(~is_trusted)])
    if isinstance(model, AutoModel):
        means = model.left_out_means()
        if evidence.class_count:
            outputs[trusted] = softmax(model.sharpness * means, axis=1)
        else:
            outputs[trusted] = model.tuning.centre + model.tuning.scale * means
        return outputs
    # Dealing in order of label gives every fold the same mix.
    dealt = trusted[np.argsort(evidence.labels[trusted], kind="stable")]
    for fold in range(min(_FOLDS, len(dealt))):
        held = dealt[fold::_FOLDS]
        model = learner.fit_or_guess(evidence.subset(np.setdiff1d(trusted, held)))
        outputs[held] = _outputs(model, evidence.examples[held])
    return outputs


def _outputs(model: Model, points: Points) -> Floats:
    """Class probabilities, or one column of real predictions."""
    if not (classes := model.evidence.class_count):
        return np.asarray(model.predict(points), np.float64)[:, None]
    if PROBABILITIES in model.learner.provides:
        return model.predict_proba(points)
    return np.asarray(model.predict(points)[:, None] == np.arange(classes), np.float64)


def _suspicion(evidence: Evidence, outputs: Floats) -> Floats:
    """From 0 to 1: how much likelier than the label `outputs` make another answer."""
    if not evidence.class_count:
        errors = np.abs(outputs[:, 0] - evidence.labels)
        deviation = 1.48 * np.median(errors) or errors.mean() or 1.0
        odds = (errors / (_SUSPECT_DEVIATIONS * deviation)) ** 2
        return np.asarray(odds / (1 + odds))
    is_given = evidence.labels[:, None] == np.arange(evidence.class_count)
    rival = np.where(is_given, 0, outputs).max(axis=1)
    return np.asarray(rival / (rival + outputs[is_given]))
