"""DUALIST and tandem learning: asking about a fixed number of words with each document."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Query
from askwell.core.state import State
from askwell.core.uncertainty import entropy
from askwell.learners.text.tandem_svm import WORD_SCALING, TandemSvm
from askwell.learners.text.word_bayes import WORD_PRIORS, DualistBayes
from askwell.learners.text.word_statistics import (
    WordsByClass,
    one_hot,
    presence,
    soft_labels_of,
    word_totals,
)
from askwell.oracles.words import WORD_SHARE_OF_LABEL_COST
from askwell.strategies.text.word_queries import (
    WordStrategy,
    affordable,
    best_unasked_words,
    word_query,
)
from askwell.strategies.uncertainty.hyperplane import MinHyperplane

WordsPerDocument = Annotated[int, Field(ge=0, le=1000)]

_STOP_WORD_SHARE = 0.1
"""A word in more of the documents than this is seldom worth a question at a cold start."""


class WordsWithEachDocument(WordStrategy):
    """Base class of strategies that ask about `words` words with each document."""

    words: WordsPerDocument

    def cost_of_a_pick(self) -> float:
        return 1 + WORD_SHARE_OF_LABEL_COST * self.words

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 8 * shape.rows * shape.row_values + 48.0 * shape.dimensions * shape.outputs


class Dualist(WordsWithEachDocument):
    """Ask about the most uncertain documents and the most informative words (Settles, 2011).

    A round asks about `batch_size` documents of highest entropy and, for each, `words` words of
    highest information gain over the labelled and softly labelled documents; the paper's round is
    a batch of 2. Until two classes are known, it asks about random documents and frequent words.

    It runs with `dualist_bayes`, to which `naive_bayes` is extended, or `pooling_multinomials`. A
    round costs two passes over every stored count for each class.
    """

    name: Literal["dualist"] = "dualist"
    uses_model = False
    own_learner = DualistBayes
    learner_needs = WORD_PRIORS
    extends = "naive_bayes"

    words: WordsPerDocument = 5
    """How many words are asked about with each document."""

    def ask(self, state: State, count: int) -> list[Query]:
        if not len(state.pool):
            return []
        ask = self._ask_informed if state.has_model else self._ask_cold
        return affordable(state, ask(state, count))

    def _ask_informed(self, state: State, count: int) -> list[Query]:
        soft_labels = soft_labels_of(state.model)
        documents = state.best(state.pool, entropy(state.pool.pick_from(soft_labels)), count)
        table = WordsByClass.of(state.problem.points, soft_labels)
        gains = table.information_gain
        words = best_unasked_words(state, gains, self.words * len(documents))
        return documents + [
            replace(
                word_query(word, gains[word]), note={"suggested": np.flatnonzero(classes).tolist()}
            )
            for word, classes in zip(words, table.suggests(words), strict=True)
        ]

    def _ask_cold(self, state: State, count: int) -> list[Query]:
        points, documents = state.problem.points, state.plan.scenario.draw(state, count)
        shares = word_totals(presence(points)) / len(points)
        scores = shares + (shares <= _STOP_WORD_SHARE) * (shares > 0)
        words = best_unasked_words(state, scores, self.words * len(documents))
        queries = documents + [word_query(word, shares[word]) for word in words]
        return [replace(query, cold_start=True) for query in queries]


class Tandem(WordsWithEachDocument):
    """Ask about the document nearest an SVM's boundary, and whether words are relevant (Raghavan
    and others, 2006).

    A round asks about `batch_size` documents and, for each, `words` words of highest information
    gain over the labelled documents. This is our reading; the original's details were not
    available.

    It runs with `tandem_svm`, to which `svm` is extended. A round costs one prediction for each
    pool row, and words × classes.
    """

    name: Literal["tandem"] = "tandem"
    own_learner = TandemSvm
    learner_needs = WORD_SCALING
    extends = "svm"

    words: WordsPerDocument = 10
    """How many words are asked about with each document."""

    def ask(self, state: State, count: int) -> list[Query]:
        documents, evidence = MinHyperplane().ask(state, count), state.evidence
        table = WordsByClass.of(evidence.examples, one_hot(evidence.labels, evidence.class_count))
        gains = table.information_gain
        words = best_unasked_words(state, gains, self.words * len(documents))
        return affordable(state, documents + [word_query(word, gains[word]) for word in words])
