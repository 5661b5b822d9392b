"""Simulated answers about single words, and about documents synthesized from words."""

from math import ceil
from typing import NamedTuple

import numpy as np
from pydantic import Field

from askwell.core.capabilities import Capability
from askwell.core.oracle import Truth
from askwell.core.queries import Answer, Kind, Label, Query
from askwell.learners.text.word_statistics import WordsByClass, one_hot
from askwell.numerics.arrays import Floats, Indices
from askwell.validation import Strict

WORD_ANSWERS = Capability("word_answers", "an oracle that answers questions about words")

WORD_SHARE_OF_LABEL_COST = 0.2
_MAX_RELEVANT_SHARE = 0.25


class _RelevantWord(NamedTuple):
    classes: tuple[int, ...]
    best_class: int
    information_gain: float


class WordOracle(Strict):
    """Knows the words that say most about the true training labels, and calls the rest irrelevant.

    After Raghavan and others (2006) and Druck and others (2009). This is our reading; the
    originals' details were not available.
    """

    cost: float | None = Field(None, ge=1e-6, le=1e9)
    """The price of asking about one word. By default a fifth of a mean document's."""
    synthesized_cost: float | None = Field(None, ge=1e-6, le=1e9)
    """The price of asking about a synthesized document. By default a mean document's."""
    relevant: int = Field(50, ge=1, le=10**6)
    """This many words for each class are relevant, up to a quarter of the vocabulary."""
    agreement: float = Field(0.7, gt=0.5, le=1)
    """The share of a synthesized document's relevant words, by information gain, that must point
    to one class. With less, the oracle abstains."""
    flip: float = Field(0.0, ge=0, le=1)
    """The chance of naming another class, chosen uniformly, in place of the right ones."""
    abstain: float = Field(0.0, ge=0, lt=1)
    """The chance of giving no answer, which is still charged."""

    def prices(self, label_cost: float) -> dict[Kind, float]:
        """The price of each kind of word query, given the mean cost of labelling a document."""
        return {
            Kind.FEATURE: self.cost or WORD_SHARE_OF_LABEL_COST * label_cost,
            Kind.SYNTHESIZED: self.synthesized_cost or label_cost,
        }

    def answer(self, query: Query, truth: Truth, label_cost: float) -> Answer:
        """Answer a `feature` or `synthesized` query."""
        relevant_words = truth.shared(("words", self.relevant), lambda: self._relevant_words(truth))
        known = [relevant_words[word] for word in query.features if word in relevant_words]
        label: Label
        if query.kind is Kind.FEATURE:
            label = known[0].classes if known else ()
        else:
            label = self._vote(known)
        if self.flip or self.abstain:
            label = self._distorted(label, query, truth)
        return Answer(query, label, self.prices(label_cost)[query.kind])

    def _relevant_words(self, truth: Truth) -> dict[int, _RelevantWord]:
        documents, class_count = truth.problem.points, truth.problem.class_counts[0]
        table = WordsByClass.of(documents, one_hot(truth.labels[:, 0], class_count))
        gains: Floats = table.information_gain
        count = min(self.relevant * class_count, ceil(_MAX_RELEVANT_SHARE * len(gains)))
        words: Indices = np.argsort(-gains, kind="stable")[: min(count, np.count_nonzero(gains))]
        return {
            int(word): _RelevantWord(
                tuple(np.flatnonzero(suggests).tolist()), int(best), gains[word]
            )
            for word, suggests, best in zip(
                words, table.suggests(words), table.rates(words).argmax(axis=1), strict=True
            )
        }

    def _vote(self, known: list[_RelevantWord]) -> int | None:
        if not known:
            return None
        _, classes, weights = zip(*known, strict=True)
        votes = np.bincount(classes, weights)
        return int(votes.argmax()) if votes.max() >= self.agreement * votes.sum() else None

    def _distorted(self, label: Label, query: Query, truth: Truth) -> Label:
        generator = truth.problem.randomness.generator("word noise", *sorted(query.features))
        abstaining, flipping = generator.random(2)
        if label is None or abstaining < self.abstain:
            return None
        others = np.setdiff1d(np.arange(truth.problem.class_counts[0]), label)
        if label == () or flipping >= self.flip or not len(others):
            return label
        wrong = int(generator.choice(others))
        return (wrong,) if isinstance(label, tuple) else wrong
