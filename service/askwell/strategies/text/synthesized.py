"""Ranking real documents together with documents synthesized from words."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, cast

import numpy as np
from pydantic import Field
from scipy import sparse

from askwell.core.learner import NEGLIGIBLE, Reduction
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Kind, Query
from askwell.core.state import State
from askwell.core.strategy import SampleSize
from askwell.geometry.ward import Tree, ward_bytes, ward_tree
from askwell.learners.bayes.naive_bayes import NaiveBayesModel
from askwell.learners.text.word_answers import unasked_words
from askwell.learners.text.word_bayes import SYNTHESIZED_ANSWERS, SynthesizedBayes
from askwell.learners.text.word_statistics import (
    WordsByClass,
    presence,
    soft_labels_of,
    word_totals,
)
from askwell.numerics.arrays import Floats, Indices
from askwell.strategies.look_ahead.expected_error import OutputChange
from askwell.strategies.text.word_queries import WordStrategy, best_value

_CACHED_CLUSTERS = 128
_SMOOTHING_DOCUMENTS = 20
"""Keeps out rare words, such as those of a signature, which nobody could give a class."""


class SynthesizedFeatures(WordStrategy):
    """Let documents synthesized from the words of pure clusters compete with real ones
    (Chriswanto, 2017).

    The clusters are those of Ward's tree, and their purity comes from the model's predictions.
    Synthesized and real documents are ranked together, by the expected change in predictions for
    their price, allowing for how often the oracle has abstained. No word is asked about twice.
    This is our reading; the original's details were not available.

    It runs with `synthesized_bayes`, to which `naive_bayes` is extended. The tree is built once,
    and is exact up to 4,096 rows. A round costs one pass over every stored count for each class,
    and that of `output_change` on `clusters + shortlist` candidates.
    """

    name: Literal["synthesized_features"] = "synthesized_features"
    kinds = frozenset({Kind.ROW, Kind.SYNTHESIZED})
    own_learner = SynthesizedBayes
    learner_needs = SYNTHESIZED_ANSWERS
    extends = "naive_bayes"

    clusters: int = Field(30, ge=1, le=1000)
    """How many clusters, of largest `purity × ln(size)`, each give a document every round."""
    min_size: int = Field(10, ge=1, le=10**9)
    """The fewest documents in such a cluster. The most is half of all."""
    min_purity: float = Field(0.85, ge=0, le=1)
    """The least share of such a cluster that its main class is expected to have."""
    words: int = Field(20, ge=1, le=1000)
    """How many words a synthesized document has."""
    shortlist: SampleSize = 20
    """How many real documents of smallest margin compete each round."""
    targets: SampleSize = 2048
    """Pool rows on which the change is measured."""

    @property
    def _on_documents(self) -> OutputChange:
        return OutputChange(shortlist=self.shortlist, targets=self.targets)

    def ask(self, state: State, count: int) -> list[Query]:
        if not len(state.pool):
            return []
        real, synthesized = self._on_documents.offer(state, count), self.synthesize(state)
        queries = [Query(row) for row in real.rows.tolist()]
        queries += [Query(kind=Kind.SYNTHESIZED, features=words) for words in synthesized]
        of_synthesized = _answer_rate(state) * self.changes(state, synthesized)
        changes = np.append(state.score(self._on_documents, real), of_synthesized)
        return best_value(state, queries, changes, count)

    def synthesize(self, state: State) -> list[tuple[int, ...]]:
        """The words of each synthesized document, best first."""
        problem, probabilities = state.problem, soft_labels_of(state.model)
        table = WordsByClass.of(problem.points, probabilities)
        priors = table.totals / len(probabilities)
        excess = table.containing.T - np.outer(priors, table.frequencies)
        related = excess / (table.frequencies + _SMOOTHING_DOCUMENTS)
        related = np.ascontiguousarray(np.maximum(related, 0) ** 2 * unasked_words(state.evidence))
        common_in = state.remember("cluster words", lambda: _common_words(problem))
        synthesized: dict[frozenset[int], tuple[int, ...]] = {}
        for node, label in self._pure_clusters(ward_tree(problem), probabilities):
            words, common = common_in(node)
            scores = common * related[label].take(words)
            best = state.top(scores, self.words, "word ties")
            chosen = words[best[scores[best] > 1e-12]].tolist()
            if chosen:
                synthesized.setdefault(frozenset(chosen), tuple(chosen))
        return list(synthesized.values())

    def _pure_clusters(self, tree: Tree, probabilities: Floats) -> list[tuple[int, int]]:
        """Nodes of the tree, each with its main class."""
        nodes = np.flatnonzero(
            (tree.sizes >= self.min_size) & (2 * tree.sizes <= len(probabilities))
        )
        running = np.vstack(
            [np.zeros(probabilities.shape[1]), probabilities[tree.order].cumsum(axis=0)]
        )
        starts, sizes = tree.starts[nodes], tree.sizes[nodes]
        means = (running[starts + sizes] - running[starts]) / sizes[:, None]
        purities = means.max(axis=1)
        pure = np.flatnonzero(purities >= self.min_purity - 1e-9)
        best = pure[np.argsort(-(purities * np.log(sizes))[pure], kind="stable")[: self.clusters]]
        return list(zip(nodes[best].tolist(), means[best].argmax(axis=1).tolist(), strict=True))

    def changes(self, state: State, synthesized: list[tuple[int, ...]]) -> Floats:
        """How far the answer about each synthesized document is expected to move predictions."""
        model, learner = cast(NaiveBayesModel, state.model), cast(SynthesizedBayes, state.learner)
        if not synthesized:
            return np.empty(0)
        starts = np.cumsum([0, *map(len, synthesized)])
        arrays = (
            np.ones(starts[-1]),
            np.concatenate([sorted(words) for words in synthesized]),
            starts,
        )
        matrix = sparse.csr_array(arrays, shape=(len(synthesized), state.pool.dimensions))
        probabilities = model.predict_proba(Points(matrix))
        targets = state.sample_pool(self.targets, "targets")
        counts, is_possible = matrix * learner.word_weight, probabilities > NEGLIGIBLE
        after = model.look_ahead_from(counts, is_possible, targets, Reduction.CHANGE, weight=0)
        changes: Floats = (probabilities * after).sum(axis=1)
        return changes

    def memory_bytes(self, shape: ProblemSize) -> float:
        words = shape.dimensions * (32.0 * shape.outputs + 8 * _CACHED_CLUSTERS)
        return ward_bytes(shape) + words + self._on_documents.memory_bytes(shape)


def _answer_rate(state: State) -> float:
    """How likely the oracle is to answer about a synthesized document, by its record."""
    answers = [a for a in state.evidence.feature_answers if a.query.kind is Kind.SYNTHESIZED]
    return (sum(answer.label is not None for answer in answers) + 1) / (len(answers) + 1)


def _common_words(problem: Problem) -> Callable[[int], tuple[Indices, Floats]]:
    """For a node of the tree: the words commoner there than overall, and their shares there."""
    tree, documents = ward_tree(problem), presence(problem.points)
    overall = word_totals(documents) / len(documents)

    @lru_cache(_CACHED_CLUSTERS)
    def of_node(node: int) -> tuple[Indices, Floats]:
        counts = np.bincount(documents.matrix[tree.members(node)].indices, minlength=len(overall))
        shares = counts / tree.sizes[node]
        words = np.flatnonzero(shares > overall)
        return words, shares[words]

    return of_node
