"""Density-weighted query by committee, with naive Bayes members and EM."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from askwell.core.capabilities import CLASSES, COUNTS, POOL
from askwell.core.learner import Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.learners.bayes.naive_bayes_em import (
    Iterations,
    NaiveBayesEm,
    Parameters,
    UnlabelledWeight,
    smoothed_counts,
)
from askwell.learners.views import evidence_as, rows_as
from askwell.numerics.arrays import Floats, Matrix
from askwell.strategies.uncertainty.committee import Size, mean_divergence


class BayesCommittee(Strategy):
    """Prefer typical documents on which naive Bayes models disagree (McCallum and Nigam, 1998).

    Each member draws its word probabilities from their Dirichlet posterior and runs EM from
    there. The score is the members' mean KL divergence times the document's density, which is 1
    for the densest. It works with any learner. A round costs one `naive_bayes_em` fit for each
    member.

    This is our reading; the original's details were not available.
    """

    name: Literal["bayes_committee"] = "bayes_committee"
    needs = frozenset({POOL, CLASSES, COUNTS})

    members: Size = 3
    """How many models are drawn."""
    beta: float = Field(3.0, ge=0, le=20)
    """How sharply density falls with a document's mean divergence from the others."""
    own_share: float = Field(0.5, gt=0, le=0.999)
    """The share of a document's own word frequencies when they are mixed with the corpus's."""
    unlabelled_weight: UnlabelledWeight = 0.1
    """What an unlabelled document counts for in EM, beside a labelled one."""
    iterations: Iterations = 20
    """The most rounds of EM for each member."""

    @property
    def _member(self) -> NaiveBayesEm:
        weight, iterations = self.unlabelled_weight, self.iterations
        return NaiveBayesEm(unlabelled_weight=weight, iterations=iterations, balanced=False)

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        problem, candidates = (
            state.problem.seen_as(View.COUNTS),
            rows_as(View.COUNTS, state, candidates),
        )
        models = state.this_round(self, lambda: self._draw_members(state))
        divergences = problem.shared(
            ("mean divergences", self.own_share),
            lambda: mean_divergences(problem.points.matrix, self.own_share),
        )
        is_empty = np.isinf(own := divergences[candidates.rows])
        densities = np.zeros(len(own))
        densities[~is_empty] = np.exp(-self.beta * (own[~is_empty] - divergences.min()))
        probabilities = np.array([model.predict_proba(candidates) for model in models])
        return mean_divergence(probabilities) * densities

    def _draw_members(self, state: State) -> list[Model]:
        generator, evidence = state.generator("bayes committee"), evidence_as(View.COUNTS, state)
        word_counts, class_counts = smoothed_counts(evidence)
        starts = (
            Parameters.of(generator.standard_gamma(word_counts), class_counts)
            for _ in range(self.members)
        )
        return [self._member.fit_from(evidence, start) for start in starts]

    def memory_bytes(self, shape: ProblemSize) -> float:
        kept = 24 * self.members * (shape.rows + shape.dimensions) * shape.classes
        return self._member.memory_bytes(shape) + kept + 40 * shape.rows * shape.row_values


def mean_divergences(counts: Matrix, own_share: float) -> Floats:
    """For each document `x`, `mean_z KL(q_z || share·q_x + (1 - share)·q)`; infinite if empty.

    The mean is linear in `q_z`, so one pass over the stored counts gives it for every document.
    """
    entries = sparse.coo_array(counts, copy=True)
    entries.eliminate_zeros()
    (rows, words), (row_count, word_count) = entries.coords, entries.shape
    lengths = np.bincount(rows, entries.data, row_count)
    frequencies = entries.data / lengths[rows]
    background = (1 - own_share) * np.bincount(words, entries.data)[words] / lengths.sum()
    documents = max(np.count_nonzero(lengths), 1)
    mean_frequencies = np.bincount(words, frequencies, word_count)[words] / documents
    from_background = frequencies @ np.log(frequencies / background) / documents
    gains = mean_frequencies * np.log1p(own_share * frequencies / background)
    return np.where(lengths > 0, from_background - np.bincount(rows, gains, row_count), np.inf)
