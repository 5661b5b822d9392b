"""The log-likelihood of the labels under pooling multinomials, after one more answer."""

import numpy as np
from scipy import sparse

from askwell.core.points import Points
from askwell.learners.text.pooling import OTHERS, OWN, UNLABELLED, Pooling, PoolingModel
from askwell.numerics.arrays import Floats, Indices, Mask
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import log
from askwell.numerics.sparse_rows import CsrArrays, row_lists


class LabelLikelihood:
    """`Σ ln p(label | document)` over some labelled documents, now and after hypothetical answers.

    With `held_out`, each document is predicted by the model without that document. An *entry* is
    one word of one of the documents; arrays have a column for each known class.
    """

    def __init__(self, model: PoolingModel, positions: Indices, held_out: bool) -> None:
        self._model = model
        matrix = sparse.csr_array(model.evidence.examples[positions].matrix)
        self._documents = row_lists(matrix)
        self._words, self._counts = matrix.indices, matrix.data[:, None]
        self._owners = np.repeat(np.arange(len(positions)), np.diff(matrix.indptr))
        entries = matrix.data, np.arange(matrix.nnz), matrix.indptr
        self._summing = sparse.csr_array(entries, shape=(len(positions), matrix.nnz))
        self._labels = model.classes.searchsorted(model.evidence.labels[positions])

        is_removed = held_out * (self._labels[:, None] == np.arange(len(model.classes)))
        own_counts = is_removed[self._owners] * self._counts
        self._numerators = model.word_counts[self._words] - own_counts
        self._denominators = model.totals - is_removed * matrix.sum(axis=1)[:, None]
        self._estimates = self._numerators / self._denominators[self._owners]
        self._class_counts = model.class_counts - is_removed
        self._relations = model.relations(self._words)
        self._joint = self._joint_under(model.pooling)
        self.now = float(self._value(self._joint[None])[0])

    def after_documents(self, candidates: Points, is_wanted: Mask) -> Floats:
        """The log-likelihood after each candidate gets each class, as `(candidates, classes)`.

        Where `is_wanted` is false, it is the current value.
        """
        pooling, added = self._model.pooling, candidates.row_lists
        floors, scratch = pooling.floors_of(self._relations), np.zeros(candidates.dimensions)
        values = np.full(is_wanted.shape, self.now)
        for label in range(is_wanted.shape[1]):
            wanted = np.flatnonzero(is_wanted[:, label])
            tables = (self._numerators, self._denominators, floors)
            numerators, denominators, floor = (np.array(table[:, label]) for table in tables)
            joint = np.tile(self._joint, (len(wanted), 1, 1))
            joint[:, :, label] = np.log(self._class_counts[:, label] + 1) + _likelihoods(
                *(self._documents, numerators, denominators, pooling.scale, floor),
                *(added, wanted, scratch),
            )
            values[wanted, label] = self._value(joint)
        return values

    def after_words(self, words: Indices) -> Floats:
        """The log-likelihood after each of the sorted `words` gets each class: `(words,
        classes)`."""
        gaining = self._joint_with(words, self._model.pooling_with_word(is_own=True), OWN)
        losing = self._joint_with(words, self._model.pooling_with_word(is_own=False), OTHERS)
        values = np.empty((len(words), losing.shape[2]))
        for label in range(losing.shape[2]):
            joint = losing.copy()
            joint[:, :, label] = gaining[:, :, label]
            values[:, label] = self._value(joint)
        return values

    def _joint_under(self, pooling: Pooling) -> Floats:
        probabilities = pooling.scale * self._estimates + pooling.floors_of(self._relations)
        joint: Floats = self._summing @ np.log(probabilities) + np.log(self._class_counts)
        return joint

    def _joint_with(self, words: Indices, pooling: Pooling, relation: int) -> Floats:
        """Shaped `(words, documents, classes)`: each word in turn has `relation` to all classes."""
        joint = np.tile(self._joint_under(pooling), (len(words), 1, 1))
        entries = np.flatnonzero(np.isin(self._words, words))
        scaled = pooling.scale * self._estimates[entries]
        ratios = (scaled + pooling.floors[:, relation]) / (scaled + pooling.floors[:, UNLABELLED])
        places = words.searchsorted(self._words[entries]), self._owners[entries]
        joint[places] += self._counts[entries] * np.log(ratios)
        return joint

    def _value(self, joints: Floats) -> Floats:
        return _label_log_likelihoods(joints, self._labels)


@compiled
def _likelihoods(
    documents: CsrArrays,
    numerators: Floats,
    denominators: Floats,
    scale: float,
    floors: Floats,
    added: CsrArrays,
    wanted: Indices,
    scratch: Floats,
) -> Floats:
    """One class's log-likelihood of each document, once it gains each `wanted` row of `added`."""
    likelihoods = np.empty((len(wanted), len(denominators)))
    for position in range(len(wanted)):
        first, end = added.starts[wanted[position]], added.starts[wanted[position] + 1]
        length = 0.0
        for at in range(first, end):
            scratch[added.indices[at]] = added.values[at]
            length += added.values[at]
        for document in range(len(denominators)):
            factor, total = scale / (denominators[document] + length), 0.0
            for at in range(documents.starts[document], documents.starts[document + 1]):
                count = numerators[at] + scratch[documents.indices[at]]
                total += documents.values[at] * log(factor * count + floors[at])
            likelihoods[position, document] = total
        for at in range(first, end):
            scratch[added.indices[at]] = 0.0
    return likelihoods


@compiled
def _label_log_likelihoods(joints: Floats, labels: Indices) -> Floats:
    """`Σ ln p(label | document)` for each table of joint log probabilities."""
    fits = np.zeros(len(joints))
    for table in range(len(joints)):
        for document in range(len(labels)):
            joint, best, total = joints[table, document], -np.inf, 0.0
            for value in joint:
                best = max(best, value)
            for value in joint:
                if value > best - 40:
                    total += np.exp(value - best)
            fits[table] += joint[labels[document]] - best - np.log(total)
    return fits
