"""Forms of naive Bayes that also learn from answers about words."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, COUNTS, PROBABILITIES, Capability
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Kind
from askwell.core.validation_context import ValidationContext
from askwell.learners.bayes.naive_bayes import Alpha, NaiveBayes, NaiveBayesModel
from askwell.learners.bayes.naive_bayes_counts import WordCounts
from askwell.learners.bayes.naive_bayes_em import (
    DenseBayesModel,
    Parameters,
    UnlabelledWeight,
    labelled_counts,
)
from askwell.learners.bayes.soft_labels import equalize_class_totals, match_class_totals
from askwell.learners.text.word_answers import known_classes, labelled_words, latest_answers
from askwell.learners.text.word_statistics import presence, word_totals
from askwell.numerics.arrays import Floats, Matrix, dense

Pseudocount = Annotated[float, Field(ge=1e-6, le=1e9)]

_MAX_DENSITY = 0.9
_SAMPLE_ROWS = 200

WORD_PRIORS = Capability("word_priors", "a model that takes labelled words as priors")

SYNTHESIZED_ANSWERS = Capability(
    "synthesized_answers", "a model that learns from synthesized documents"
)


class WordLabelBayes(Learner):
    """Base class of naive Bayes learners that use labelled words, and can start with no
    document."""

    needs = frozenset({CLASSES, COUNTS})
    provides = frozenset({PROBABILITIES, WORD_PRIORS})
    view = View.COUNTS

    alpha: Alpha = 1.0
    """The count that every word starts with in every class."""

    def can_fit(self, evidence: Evidence) -> bool:
        return len(known_classes(evidence, Kind.FEATURE)) >= 2

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 2 * super().memory_bytes(shape)


class DualistBayes(WordLabelBayes):
    """Naive Bayes with large priors on labelled words and one step of EM (Settles, 2011).

    The priors alone label the pool softly; the model is then fitted once on the priors, the
    labelled documents and those soft labels. The paper's model is `word_weight: 50` with neither
    `presence` nor `balanced`; on uneven classes that one can give the whole pool to a rare class.

    A fit costs two passes over every stored count for each class. Look-ahead refits, so it is slow.
    """

    name: Literal["dualist_bayes"] = "dualist_bayes"

    word_weight: Pseudocount = 10.0
    """The count that a word gains in each class that it was given."""
    class_weight: Pseudocount = 5.0
    """The number of documents that every class starts with."""
    unlabelled_weight: UnlabelledWeight = 0.1
    """What an unlabelled document counts for, beside a labelled one."""
    presence: bool = True
    """Count a word once in a document, however often it occurs there."""
    balanced: bool = True
    """Rescale the soft labels to the labelled documents' class frequencies, and add the pool's
    average words to each class until all have the same total count."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        model = _DensePresenceModel if self.presence else DenseBayesModel
        classes = known_classes(evidence, Kind.FEATURE)
        words, word_classes = labelled_words(evidence)
        word_counts = np.full((evidence.problem.points.dimensions, len(classes)), self.alpha)
        word_counts[words] += self.word_weight * word_classes[:, classes]
        class_counts: Floats = np.full(len(classes), self.class_weight)
        examples = model.word_features(evidence.examples)
        from_labels, label_counts = labelled_counts(examples, evidence.labels, classes)
        if self.unlabelled_weight:
            documents = model.word_features(evidence.problem.points).matrix
            start = Parameters.of(word_counts, class_counts)
            shares = label_counts + 1 if self.balanced else None
            soft = _expected_counts(evidence, documents, start, self.unlabelled_weight, shares)
            word_counts, class_counts = word_counts + soft[0], class_counts + soft[1]
        parameters = Parameters.of(word_counts + from_labels, class_counts + label_counts)
        return model(self, evidence, parameters, classes)

    def incompatibility(self, context: ValidationContext) -> str | None:
        return _too_dense_for_presence(self, context) if self.presence else None


def _too_dense_for_presence(learner: Learner, context: ValidationContext) -> str | None:
    """Refuse dense measurements: they are hardly ever 0, so by presence all rows look alike."""
    if context.shape.sparse:
        return None
    step = 1 + context.dataset.rows // _SAMPLE_ROWS
    sample = np.hstack([dense(block.matrix[::step]) for block in context.dataset.blocks])
    if np.count_nonzero(sample) <= _MAX_DENSITY * sample.size:
        return None
    return (
        f"{learner.name} sees only which words a row has, and here nearly every row has every "
        "column; use it on text, or set its `presence` to false"
    )


def _expected_counts(
    evidence: Evidence, documents: Matrix, start: Parameters, weight: float, shares: Floats | None
) -> tuple[Floats, Floats]:
    """Counts of words and classes from soft labels, which are balanced if `shares` are given."""
    soft_labels = start.predict_proba(documents)
    if shares is not None:
        match_class_totals(soft_labels, shares)
    soft_labels *= weight
    soft_labels[evidence.rows] = 0
    words = documents.T @ soft_labels
    return words if shares is None else equalize_class_totals(
        words, words.sum(axis=1)
    ), soft_labels.sum(axis=0)


class _DensePresenceModel(DenseBayesModel):
    word_features = staticmethod(presence)


class SynthesizedBayes(NaiveBayes):
    """Naive Bayes that also learns from labelled documents synthesized from words.

    Such a document adds to its class's count of each of its words, and leaves the class prior
    alone. One balanced step of EM follows, as in `dualist_bayes`, at a cost of three passes over
    every stored count for each class. The look-ahead is that of `naive_bayes` and holds the soft
    labels fixed, so it equals a refit only without them. This is our reading of Chriswanto (2017);
    the original's details were not available.
    """

    name: Literal["synthesized_bayes"] = "synthesized_bayes"  # type: ignore[assignment]
    provides = NaiveBayes.provides | {SYNTHESIZED_ANSWERS}

    word_weight: Pseudocount = 4.0
    """The count that each word of a synthesized document gains."""
    unlabelled_weight: UnlabelledWeight = 0.1
    """What an unlabelled document counts for, beside a labelled one."""
    presence: bool = True
    """Count a word once in a document, however often it occurs there."""

    def can_fit(self, evidence: Evidence) -> bool:
        return len(known_classes(evidence, Kind.SYNTHESIZED)) >= 2

    def incompatibility(self, context: ValidationContext) -> str | None:
        return _too_dense_for_presence(self, context) if self.presence else None

    def fit(self, evidence: Evidence, previous: Model | None = None) -> NaiveBayesModel:
        model = _PresenceModel if self.presence else NaiveBayesModel
        known = known_classes(evidence, Kind.SYNTHESIZED)
        counts, sizes = labelled_counts(
            model.word_features(evidence.examples), evidence.labels, known
        )
        for words, classes in latest_answers(evidence, Kind.SYNTHESIZED).items():
            counts[np.ix_(np.array(words), known.searchsorted(classes))] += self.word_weight
        sizes = np.maximum(sizes, 1)
        if self.unlabelled_weight:
            documents = model.word_features(evidence.problem.points)
            even = equalize_class_totals(counts, word_totals(documents))
            start = Parameters.of(even + self.alpha, sizes + 1)
            soft = _expected_counts(
                evidence, documents.matrix, start, self.unlabelled_weight, sizes + 1
            )
            counts, sizes = counts + soft[0], sizes + soft[1]
        by_class, weights = [WordCounts()] * evidence.class_count, np.zeros(evidence.class_count)
        weights[known] = sizes
        for label, class_word_counts in zip(known, counts.T, strict=True):
            by_class[label] = WordCounts.of(class_word_counts)
        return model(self, evidence, self.alpha, by_class, weights, previous)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return super().memory_bytes(shape) + 96.0 * shape.dimensions * shape.outputs


class _PresenceModel(NaiveBayesModel):
    word_features = staticmethod(presence)
