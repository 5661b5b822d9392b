"""Active dual supervision: ranking documents and words together by expected utility."""

from typing import Literal, cast

import numpy as np
from pydantic import Field

from askwell.core.learner import NEGLIGIBLE
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Kind, Query
from askwell.core.state import State
from askwell.core.uncertainty import entropy
from askwell.learners.text.pooling import POOLED_MODELS, PoolingModel, PoolingMultinomials
from askwell.learners.text.pooling_look_ahead import LabelLikelihood
from askwell.learners.text.word_answers import latest_answers
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.fast_math import softmax_in_place
from askwell.strategies.text.word_queries import (
    WordStrategy,
    best_unasked_words,
    best_value,
    word_query,
)

_MAX_EVALUATED = 500


class ExpectedUtility(WordStrategy):
    """Ask about the document or word expected to improve the fit most for its price (Attenberg and
    others, 2010).

    The fit is the log probability of the labels already bought, or of 500 of them. This is our
    reading; the original's details were not available.

    It runs with `pooling_multinomials`, to which `naive_bayes` is extended. A round costs one
    prediction for each pool row, and candidates × classes × the words of the labelled documents.
    """

    name: Literal["expected_utility"] = "expected_utility"
    own_learner = PoolingMultinomials
    learner_needs = POOLED_MODELS
    extends = "naive_bayes"

    documents: int = Field(100, ge=1, le=5000)
    """How many documents of highest entropy are scored each round."""
    words: int = Field(100, ge=0, le=5000)
    """How many words are scored: those whose probability differs most between classes."""
    held_out: bool = True
    """Predict each labelled document without its own counts. With them, naive Bayes is so sure of
    its training data that every answer seems worthless."""

    def ask(self, state: State, count: int) -> list[Query]:
        model, pool = cast(PoolingModel, state.model), state.pool
        if not len(pool):
            return []
        evaluated = np.sort(
            state.generator("judged").permutation(len(state.evidence))[:_MAX_EVALUATED]
        )
        fit = LabelLikelihood(model, evaluated, self.held_out)

        probabilities = model.predict_proba(pool)[:, model.classes]
        listed = np.sort(state.top(entropy(probabilities), max(self.documents, count), "shortlist"))
        after = fit.after_documents(pool[listed], probabilities[listed] > NEGLIGIBLE)
        gains = (probabilities[listed] * (after - fit.now)).sum(axis=1)

        table = model.parameters.words.T.copy()
        words = np.sort(best_unasked_words(state, np.ptp(table, axis=0), self.words))
        queries = [Query(row) for row in pool.rows[listed].tolist()]
        queries += [word_query(word, 0) for word in words]
        return best_value(state, queries, np.append(gains, _word_gains(model, fit, words)), count)

    def memory_bytes(self, shape: ProblemSize) -> float:
        listed = max(self.documents, shape.batch_size) + 3 * self.words
        each = (64 * shape.row_values + 8 * listed) * shape.outputs
        return min(shape.labelled, _MAX_EVALUATED) * each


def _word_gains(model: PoolingModel, fit: LabelLikelihood, words: Indices) -> Floats:
    """The expected gain in label log-likelihood from asking about each of `words`."""
    after = fit.after_words(words)
    answered = len(latest_answers(model.evidence, Kind.FEATURE))
    answer_probabilities = model.parameters.words[words]
    softmax_in_place(answer_probabilities)
    answer_probabilities *= (len(model.words) + 1) / (answered + 2)
    gains: Floats = (answer_probabilities * (after - fit.now)).sum(axis=1)
    return gains
