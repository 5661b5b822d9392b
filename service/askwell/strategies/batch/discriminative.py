"""Discriminative batch mode active learning: batches chosen with guessed labels."""

from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.points import Points
from askwell.core.queries import Query
from askwell.core.sharing import count_blocks
from askwell.core.state import State
from askwell.core.strategy import SampleSize, Strategy, sample_size
from askwell.core.uncertainty import entropy
from askwell.numerics.arrays import Floats, Indices, blocks

_BLOCK_VALUES = 2**20


class DiscriminativeBatch(Strategy):
    """Pick rows whose guessed labels fit well and settle the pool (Guo and Schuurmans, 2008).

    Each pick maximizes the log-likelihood of the labelled and picked rows, less `alpha` times the
    entropy of the rest, under a model refitted with the guesses. Only real answers are learned
    from, and a round with a wrong guess is followed by one of entropy sampling. A pick costs
    `shortlist` × `guesses` refits.

    This is our reading; the original's details were not available. It picks greedily where the
    original optimizes continuously.
    """

    name: Literal["discriminative_batch"] = "discriminative_batch"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    alpha: float = Field(1.0, ge=0, le=1e6)
    """The weight of the pool's entropy."""
    shortlist: SampleSize = 50
    """How many rows of highest entropy are tried; at least twice the batch."""
    guesses: SampleSize = 2
    """How many of each row's likeliest labels are tried."""
    targets: SampleSize = 1024
    """Pool rows, beside the shortlist, from which the pool's entropy is estimated."""

    def ask(self, state: State, count: int) -> list[Query]:
        pool = state.pool
        entropies = entropy(state.model.predict_proba(pool))
        if _guessed_wrong(state):
            return state.best(pool, entropies, count)
        shortlist = pool.rows[state.top(entropies, self._shortlisted(len(pool), count))].tolist()
        picks: dict[int, int] = {}
        queries = []
        while shortlist and len(picks) < count:
            step = _NextPick(name=self.name, method=self, picks=picks, shortlist=shortlist)
            candidates = state.problem.points[np.array(shortlist)]
            scores = state.score(step, candidates)
            best = state.top(scores)[0]
            objectives = step.objectives(state, candidates[best : best + 1])
            row, guess = shortlist.pop(best), int(objectives.argmax())
            picks[row] = guess
            queries.append(Query(row, float(scores[best]), note=guess))
        return queries

    def _shortlisted(self, rows: int, count: int) -> int:
        return max(sample_size(self.shortlist, rows), min(2 * count, rows))


def _guessed_wrong(state: State) -> bool:
    """Whether an answer in the last round differed from the guess in its query's note."""
    return any(
        answer.query.note is not None
        and answer.label is not None
        and np.ravel(answer.label)[state.task] != answer.query.note
        for answer in (state.log[-1] if state.log else ())
    )


class _NextPick(Strategy):
    """One greedy step, as a row-wise score that workers can share."""

    method: DiscriminativeBatch
    picks: dict[int, int]
    """The guessed label of each row in the batch so far."""
    shortlist: list[int]

    def block_count(self, state: State, candidates: int) -> int:
        targets = sample_size(self.method.targets, len(state.pool)) + len(state.evidence)
        guesses = sample_size(self.method.guesses, state.evidence.class_count)
        return count_blocks(candidates, guesses * state.model.look_ahead_values(targets))

    def score(self, state: State, candidates: Points) -> Floats:
        best: Floats = self.objectives(state, candidates).max(axis=1)
        return best

    def objectives(self, state: State, candidates: Points) -> Floats:
        """Shaped `(candidates, classes)`; `-inf` for a label that is not tried."""
        guessed = state.this_round(
            ("guessed", *self.picks.items()), lambda: _GuessedModel(state, self)
        )
        probabilities = guessed.model.predict_proba(candidates)
        tried = np.argsort(-probabilities, kind="stable")[
            :, : sample_size(self.method.guesses, probabilities.shape[1])
        ]
        places, ranks = np.nonzero(np.take_along_axis(probabilities, tried, axis=1))
        labels = tried[places, ranks]
        objectives = np.full(probabilities.shape, -np.inf)
        size = max(1, _BLOCK_VALUES // (len(guessed.targets) * probabilities.shape[1]))
        for block in blocks(len(places), size):
            fit, pool_entropy = guessed.measure(candidates[places[block]], labels[block])
            objectives[places[block], labels[block]] = fit - self.method.alpha * pool_entropy
        return objectives


class _GuessedModel:
    """The model fitted with the batch's guessed labels, and the rows that it is evaluated on."""

    def __init__(self, state: State, step: _NextPick) -> None:
        evidence = state.evidence
        for row, guess in step.picks.items():
            evidence = evidence.plus(row, guess)
        self.model = state.learner.fit(evidence) if step.picks else state.model
        self._labels = evidence.labels
        self._shortlist = np.sort(step.shortlist)
        sampled = state.sample_pool(step.method.targets, "targets").rows
        others = np.setdiff1d(sampled, [*step.picks, *step.shortlist], assume_unique=True)
        rows = np.concatenate([evidence.rows, self._shortlist, others])
        self.targets = state.problem.points[rows]
        rest = len(state.pool) - len(step.picks) - len(step.shortlist)
        self._weights = np.ones(len(step.shortlist) + len(others))
        self._weights[len(step.shortlist) :] = rest / max(len(others), 1)

    def measure(self, candidates: Points, labels: Indices) -> tuple[Floats, Floats]:
        """The log-likelihood of known rows and the entropy of the rest, after each addition."""
        after = self.model.predict_proba_after(candidates, labels, self.targets)
        known, each = len(self._labels), np.arange(len(labels))
        places = self._shortlist.searchsorted(candidates.rows)
        likelihoods = np.column_stack(
            [after[:, np.arange(known), self._labels], after[each, known + places, labels]]
        )
        entropies = entropy(after[:, known:])
        entropies[each, places] = 0
        fit = np.log(np.maximum(likelihoods, np.finfo(float).tiny)).sum(axis=1)
        return fit, entropies @ self._weights
