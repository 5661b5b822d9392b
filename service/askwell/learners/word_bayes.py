"""Forms of naive Bayes that also learn from answers about words."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.arrays import Floats
from askwell.core.capabilities import CLASSES, COUNTS, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.log import Kind
from askwell.core.points import Points
from askwell.core.shape import Shape
from askwell.learners.naive_bayes import Alpha, NaiveBayes, NaiveBayesModel
from askwell.learners.naive_bayes_counts import WordCounts, with_documents
from askwell.learners.naive_bayes_em import (
    Parameters,
    TableModel,
    UnlabelledWeight,
    iteration_seconds,
    labelled_counts,
)
from askwell.learners.word_answers import known_classes, labelled_words, latest_answers
from askwell.learners.word_statistics import presence

Pseudocount = Annotated[float, Field(ge=1e-6, le=1e9)]


class WordLabelBayes(Learner):
    """Learns from the classes given to single words, and so can start without any document."""

    needs = frozenset({CLASSES, COUNTS})
    provides = frozenset({PROBABILITIES})
    view = View.COUNTS

    alpha: Alpha = 1.0
    """The count that every word starts with in every class."""

    def can_fit(self, evidence: Evidence) -> bool:
        return len(known_classes(evidence, Kind.FEATURE)) >= 2

    def predict_seconds(self, shape: Shape) -> float:
        return 1e-8 * shape.outputs + shape.row_values * (2e-9 + 3e-10 * shape.outputs)

    def memory_bytes(self, shape: Shape) -> float:
        return 2 * super().memory_bytes(shape)


class DualistBayes(WordLabelBayes):
    """Naive Bayes with large priors on labelled words and one step of EM (Settles, 2011).

    The priors alone label the pool softly; the model is then fitted once on the priors, the
    labelled documents and those soft labels. A fit costs two passes over every stored count for
    each class. Look-ahead refits, so it is slow.
    """

    name: Literal["dualist_bayes"] = "dualist_bayes"

    word_weight: Pseudocount = 50.0
    """The count that a word gains in each class that it was given."""
    class_weight: Pseudocount = 5.0
    """The number of documents that every class starts with."""
    unlabelled_weight: UnlabelledWeight = 0.1
    """What an unlabelled document counts for, beside a labelled one."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        classes, documents = known_classes(evidence, Kind.FEATURE), evidence.problem.points.matrix
        words, suggests = labelled_words(evidence)
        word_counts = np.full((documents.shape[1], len(classes)), self.alpha)
        word_counts[words] += self.word_weight * suggests[:, classes]
        class_counts: Floats = np.full(len(classes), self.class_weight)
        if self.unlabelled_weight:
            beliefs = Parameters.of(word_counts, class_counts).beliefs(documents)
            beliefs *= self.unlabelled_weight
            beliefs[evidence.rows] = 0
            word_counts += documents.T @ beliefs
            class_counts += beliefs.sum(axis=0)
        from_labels = labelled_counts(evidence, classes)
        parameters = Parameters.of(word_counts + from_labels[0], class_counts + from_labels[1])
        return TableModel(self, evidence, parameters, classes)

    def fit_seconds(self, shape: Shape) -> float:
        return 1.5 * iteration_seconds(shape)


class SynthesizedBayes(NaiveBayes):
    """Naive Bayes that also learns from labelled documents synthesized from words.

    Such a document adds to its class's count of each of its words, and leaves the class prior
    alone. Costs and look-ahead are those of `naive_bayes`. This is our reading of Chriswanto
    (2017); the original's details were not available.
    """

    name: Literal["synthesized_bayes"] = "synthesized_bayes"  # type: ignore[assignment]

    word_weight: Pseudocount = 10.0
    """The count that each word of a synthesized document gains."""
    presence: bool = True
    """Count a word once in a document, however often it occurs there."""

    def can_fit(self, evidence: Evidence) -> bool:
        return len(known_classes(evidence, Kind.SYNTHESIZED)) >= 2

    def fit(self, evidence: Evidence, previous: Model | None = None) -> NaiveBayesModel:
        documents = presence(evidence.examples) if self.presence else evidence.examples
        by_class = with_documents([WordCounts()] * evidence.class_count, documents, evidence.labels)
        given: dict[int, list[int]] = {}
        for words, classes in latest_answers(evidence, Kind.SYNTHESIZED).items():
            for label in classes:
                given.setdefault(label, []).extend(words)
        weights = evidence.label_counts.astype(np.float64)
        for label, all_words in given.items():
            gains = np.full(len(all_words), self.word_weight)
            by_class[label] = by_class[label].plus(np.array(all_words), gains)
            weights[label] = max(weights[label], 1)
        model = _PresenceModel if self.presence else NaiveBayesModel
        return model(self, evidence, self.alpha, by_class, weights, previous)

    def fit_seconds(self, shape: Shape) -> float:
        return super().fit_seconds(shape) + 4e-8 * shape.labelled * shape.row_values


class _PresenceModel(NaiveBayesModel):
    def counted(self, points: Points) -> Points:
        return presence(points)
