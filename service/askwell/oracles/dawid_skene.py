"""Inferring labels and annotators' reliability together (Dawid and Skene, 1979)."""

from collections.abc import Sequence

import numpy as np

from askwell.core.problem import Problem
from askwell.core.queries import Answer, Vote
from askwell.numerics.arrays import Floats, Indices, Labels
from askwell.numerics.compiled import compiled

SMOOTHING = 0.01
_TOLERANCE = 1e-6


def revised_labels(answers: Sequence[Answer], problem: Problem) -> Labels:
    """The likeliest label of each answer, task by task. A tie leaves the answer's own label."""
    codes: dict[str, int] = {}
    items, annotators, said = zip(
        *(
            (item, codes.setdefault(vote.annotator, len(codes)), vote.label)
            for item, answer in enumerate(answers)
            for vote in answer.votes or (Vote("", answer.label),)
            if vote.label is not None
        ),
        strict=True,
    )
    labels = np.array([answer.label for answer in answers]).reshape(len(answers), -1)
    for task, told in enumerate(np.array(said).reshape(len(said), -1).T):
        votes = np.array(items), np.array(annotators), told.copy()
        beliefs = class_beliefs(*votes, problem.class_counts[task])
        beliefs[np.arange(len(labels)), labels[:, task]] += 1e-9
        labels[:, task] = beliefs.argmax(axis=1)
    return labels


def class_beliefs(
    items: Indices, annotators: Indices, said: Indices, classes: int, iterations: int = 100
) -> Floats:
    """Each item's class probabilities. The arrays hold a vote each, and every item has one."""
    beliefs = np.zeros((items.max() + 1, classes))
    np.add.at(beliefs, (items, said), 1)
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    # Only answers that someone gave need a column of their confusion matrix.
    pairs, pair_of_vote = np.unique(annotators * classes + said, return_inverse=True)
    _alternate(items, pair_of_vote, pairs // classes, beliefs, iterations)
    return beliefs


@compiled
def _alternate(
    items: Indices, pair_of_vote: Indices, annotator_of_pair: Indices, beliefs: Floats, most: int
) -> None:
    count, classes = beliefs.shape
    for _ in range(most):
        priors = np.full(classes, SMOOTHING)
        for item in range(count):
            for label in range(classes):
                priors[label] += beliefs[item, label]
        chances = np.full((len(annotator_of_pair), classes), SMOOTHING)
        totals = np.full((annotator_of_pair[-1] + 1, classes), SMOOTHING * classes)
        for vote, pair in enumerate(pair_of_vote):
            for label in range(classes):
                chances[pair, label] += beliefs[items[vote], label]
                totals[annotator_of_pair[pair], label] += beliefs[items[vote], label]
        for pair, annotator in enumerate(annotator_of_pair):
            for label in range(classes):
                chances[pair, label] = np.log(chances[pair, label] / totals[annotator, label])

        likelihoods = np.zeros((count, classes))
        for vote, pair in enumerate(pair_of_vote):
            for label in range(classes):
                likelihoods[items[vote], label] += chances[pair, label]
        change = 0.0
        for item in range(count):
            joint, largest, total = likelihoods[item], -np.inf, 0.0
            for label in range(classes):
                largest = max(largest, joint[label])
            for label in range(classes):
                joint[label] = priors[label] * np.exp(joint[label] - largest)
                total += joint[label]
            for label in range(classes):
                change = max(change, abs(joint[label] / total - beliefs[item, label]))
                beliefs[item, label] = joint[label] / total
        if change < _TOLERANCE:
            break
