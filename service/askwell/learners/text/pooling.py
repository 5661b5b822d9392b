"""Pooling multinomials: a mean of what documents and what labelled words say of each class."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from askwell.core.capabilities import Capability
from askwell.core.evidence import Evidence
from askwell.core.learner import Model
from askwell.core.queries import Kind
from askwell.learners.bayes.naive_bayes_em import DenseBayesModel, Parameters, labelled_counts
from askwell.learners.text.word_answers import known_classes, labelled_words
from askwell.learners.text.word_bayes import WordLabelBayes
from askwell.numerics.arrays import Floats, Indices, Mask

UNLABELLED, OWN, OTHERS = range(3)
"""A word's relation to a class: unlabelled, labelled with it, or labelled with others only."""

POOLED_MODELS = Capability("pooled_models", "a model of documents pooled with one of words")


class PoolingMultinomials(WordLabelBayes):
    """Naive Bayes on the mean of two models, one from documents and one from labelled words
    (Melville and others, 2009).

    The paper has two classes; with more, each class sets its own words against all other labelled
    ones. A fit costs words × classes.
    """

    name: Literal["pooling_multinomials"] = "pooling_multinomials"
    provides = WordLabelBayes.provides | {POOLED_MODELS}

    polarity: float = Field(100.0, ge=1, le=1e9)
    """How many times likelier a labelled word is in its own class than in another."""
    word_share: float = Field(0.5, gt=0, lt=1)
    """The weight of the labelled words' model in the mean."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "PoolingModel":
        return PoolingModel(self, evidence)

    def pooling(self, own: Indices, labelled: int, words: int) -> "Pooling":
        """The mixture for `words` words, of which `labelled` have a class and `own` each class."""
        if not labelled:
            return Pooling(1.0, np.zeros((len(own), 3)))
        shares = np.empty((len(own), 3))
        shares[:, OWN], shares[:, OTHERS] = 1, 1 / self.polarity
        left_over = (labelled - own) * (1 - 1 / self.polarity)
        shares[:, UNLABELLED] = left_over / max(words - labelled, 1)
        totals = labelled - left_over[:, None] * (words == labelled)
        return Pooling(1 - self.word_share, self.word_share * shares / totals)


class Pooling(NamedTuple):
    """A mixture: a word's probability is `scale` times its estimate from documents, plus
    a floor."""

    scale: float
    floors: Floats
    """Shaped `(classes, 3)`, indexed by the word's relation to the class."""

    def floors_of(self, relations: Indices) -> Floats:
        """The floor for each entry of `relations`, whose last axis is the classes."""
        return self.floors[np.arange(len(self.floors)), relations]


class PoolingModel(DenseBayesModel):
    """Naive Bayes whose word probabilities mix those from documents and from labelled words."""

    def __init__(self, learner: PoolingMultinomials, evidence: Evidence) -> None:
        classes = known_classes(evidence, Kind.FEATURE)
        word_counts, class_counts = labelled_counts(evidence.examples, evidence.labels, classes)
        self.word_counts, self.class_counts = word_counts + learner.alpha, class_counts + 1
        self.totals: Floats = np.ones(len(word_counts)) @ self.word_counts
        self.words, word_classes = labelled_words(evidence)
        self.word_classes: Mask = word_classes[:, classes]
        self.pooling = learner.pooling(
            self.word_classes.sum(axis=0), len(self.words), len(word_counts)
        )

        table = self.word_counts * (self.pooling.scale / self.totals)
        labelled = table[self.words] + self.pooling.floors_of(self.relations(self.words))
        table += self.pooling.floors[:, UNLABELLED]
        table[self.words] = labelled
        priors = np.log(self.class_counts / self.class_counts.sum())
        super().__init__(learner, evidence, Parameters(np.log(table, out=table), priors), classes)

    def pooling_with_word(self, is_own: bool) -> Pooling:
        """The mixture after one more word is labelled, with each class if `is_own`, else with
        another."""
        assert isinstance(self.learner, PoolingMultinomials)
        own = self.word_classes.sum(axis=0) + is_own
        return self.learner.pooling(own, len(self.words) + 1, len(self.word_counts))

    def relations(self, words: Indices) -> Indices:
        """Each word's relation to each known class, shaped `(words, classes)`."""
        slots = np.zeros(len(self.word_counts), np.int64)
        slots[self.words] = np.arange(1, len(self.words) + 1)
        unlabelled = np.full(len(self.totals), UNLABELLED)
        return np.vstack([unlabelled, np.where(self.word_classes, OWN, OTHERS)])[slots[words]]
