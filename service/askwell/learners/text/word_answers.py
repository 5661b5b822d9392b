"""Reading the answers to word queries out of a run's evidence."""

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.queries import Kind
from askwell.numerics.arrays import Indices, Mask


def latest_answers(evidence: Evidence, kind: Kind) -> dict[tuple[int, ...], tuple[int, ...]]:
    """The classes last given to each word, or group of words. An abstention changes nothing."""
    return {
        answer.query.features: label if isinstance(label, tuple) else (int(label),)
        for answer in evidence.feature_answers
        if answer.query.kind is kind and (label := answer.label) is not None
    }


def labelled_words(evidence: Evidence) -> tuple[Indices, Mask]:
    """The sorted words that were given classes, and a `(words, classes)` mask of which."""
    answers = sorted(item for item in latest_answers(evidence, Kind.FEATURE).items() if item[1])
    word_classes = np.zeros((len(answers), evidence.class_count), bool)
    for position, (_, classes) in enumerate(answers):
        word_classes[position, list(classes)] = True
    return np.array([word for (word,), _ in answers], np.int64), word_classes


def known_classes(evidence: Evidence, *kinds: Kind) -> Indices:
    """The classes that a document has, or that an answer of one of `kinds` names."""
    is_known = evidence.label_counts > 0
    for kind in kinds:
        for classes in latest_answers(evidence, kind).values():
            is_known[list(classes)] = True
    return np.flatnonzero(is_known)


def unasked_words(evidence: Evidence) -> Mask:
    """A mask over the vocabulary, true for the words that no query has included."""
    is_unasked = np.ones(evidence.problem.points.dimensions, bool)
    asked = [word for answer in evidence.feature_answers for word in answer.query.features]
    is_unasked[asked] = False
    return is_unasked
