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
    """Re-estimate every answer's label from all votes, shaped `(answers, tasks)`.

    A tie keeps the answer's own label.
    """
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
    for task, task_votes in enumerate(np.array(said).reshape(len(said), -1).T):
        votes = np.array(items), np.array(annotators), task_votes.copy()
        posteriors = class_beliefs(*votes, problem.class_counts[task])
        posteriors[np.arange(len(labels)), labels[:, task]] += 1e-9
        labels[:, task] = posteriors.argmax(axis=1)
    return labels


def class_beliefs(
    items: Indices, annotators: Indices, said: Indices, classes: int, iterations: int = 100
) -> Floats:
    """Each item's posterior class probabilities by EM, shaped `(items, classes)`.

    Vote `i` is `annotators[i]` giving `items[i]` the class `said[i]`. Every item needs a vote.
    """
    posteriors = np.zeros((items.max() + 1, classes))
    np.add.at(posteriors, (items, said), 1)
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    # Only answers that someone gave need a column of their confusion matrix.
    pairs, pair_of_vote = np.unique(annotators * classes + said, return_inverse=True)
    _run_em(items, pair_of_vote, pairs // classes, posteriors, iterations)
    return posteriors


@compiled
def _run_em(
    items: Indices,
    pair_of_vote: Indices,
    annotator_of_pair: Indices,
    posteriors: Floats,
    iterations: int,
) -> None:
    count, classes = posteriors.shape
    for _ in range(iterations):
        priors = np.full(classes, SMOOTHING)
        for item in range(count):
            for label in range(classes):
                priors[label] += posteriors[item, label]
        log_confusion = np.full((len(annotator_of_pair), classes), SMOOTHING)
        totals = np.full((annotator_of_pair[-1] + 1, classes), SMOOTHING * classes)
        for vote, pair in enumerate(pair_of_vote):
            for label in range(classes):
                log_confusion[pair, label] += posteriors[items[vote], label]
                totals[annotator_of_pair[pair], label] += posteriors[items[vote], label]
        for pair, annotator in enumerate(annotator_of_pair):
            for label in range(classes):
                log_confusion[pair, label] = np.log(
                    log_confusion[pair, label] / totals[annotator, label]
                )

        likelihoods = np.zeros((count, classes))
        for vote, pair in enumerate(pair_of_vote):
            for label in range(classes):
                likelihoods[items[vote], label] += log_confusion[pair, label]
        change = 0.0
        for item in range(count):
            joint, largest, total = likelihoods[item], -np.inf, 0.0
            for label in range(classes):
                largest = max(largest, joint[label])
            for label in range(classes):
                joint[label] = priors[label] * np.exp(joint[label] - largest)
                total += joint[label]
            for label in range(classes):
                change = max(change, abs(joint[label] / total - posteriors[item, label]))
                posteriors[item, label] = joint[label] / total
        if change < _TOLERANCE:
            break
