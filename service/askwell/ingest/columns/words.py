"""Counting the words of texts in any script."""

import re
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askwell.ingest.columns.spellings import normalized
from askwell.numerics.arrays import Matrix

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
)
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese, which put no spaces between words."""

_RUNS = re.compile(f"([{UNSPACED}]+)")
_BYTES_AT_ONCE = 2**23
_LONGEST_WORD = 64


def count_words(texts: pa.Array) -> tuple[Matrix, list[str]]:
    """A row of counts for each text, and the words in alphabetical order.

    A word is a run of letters and digits in lower case, an emoji or a currency sign. Scripts
    without spaces give each character and each pair of neighbours.
    """
    ends = np.cumsum(pc.binary_length(texts).to_numpy()) // _BYTES_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(ends)) + 1), len(texts)]
    parts = [_count_part(texts[start:stop]) for start, stop in pairwise(cuts)]
    words = pa.chunked_array([found for _, found in parts]).unique().sort()
    columns = pc.index_in(pa.concat_arrays([found for _, found in parts]), words).to_numpy()
    matrices, start = [], 0
    for counts, found in parts:
        arrays = counts.data, columns[start : start + len(found)][counts.indices], counts.indptr
        matrices.append(sparse.csr_array(arrays, shape=(counts.shape[0], len(words))))
        start += len(found)
    matrix = sparse.vstack(matrices, "csr")
    matrix.sort_indices()
    return matrix, words.to_pylist()


def _count_part(texts: pa.Array) -> tuple[Matrix, pa.Array]:
    # Splitting at spaces is cheap, and leaves the costly steps few distinct pieces to work on.
    pieces_of_texts, pieces = _incidence(pc.utf8_split_whitespace(texts))
    pieces = pc.utf8_lower(normalized(pieces, loosely=True))
    pieces = pc.replace_substring_regex(pieces, r"[^\pL\pM\pN\p{So}\p{Sc}]+|\x{FE0F}", " ")
    pieces = pc.replace_substring_regex(pieces, r"[\p{So}\p{Sc}]", r" \0 ")
    is_unspaced = pc.match_substring_regex(pieces, f"[{UNSPACED}]")
    spaced = pa.array(map(_spaced, pieces.filter(is_unspaced).to_pylist()), pieces.type)
    pieces = pc.replace_with_mask(pieces, is_unspaced, spaced)
    words_of_pieces, words = _incidence(pc.ascii_split_whitespace(pieces))
    lengths = pc.utf8_length(words).to_numpy()
    kept = np.flatnonzero((lengths > 0) & (lengths <= _LONGEST_WORD))
    return pieces_of_texts @ words_of_pieces[:, kept], words.take(kept)


def _incidence(lists: pa.ListArray) -> tuple[Matrix, pa.Array]:
    """A matrix with a 1 for each item of each list, and the distinct items."""
    items = lists.flatten().dictionary_encode()
    arrays = np.ones(len(items)), items.indices.to_numpy(), lists.offsets.to_numpy()
    return sparse.csr_array(arrays, shape=(len(lists), len(items.dictionary))), items.dictionary


def _spaced(piece: str) -> str:
    parts = _RUNS.split(piece)
    words = parts[::2]
    for run in parts[1::2]:
        words += run
        words += map(str.__add__, run, run[1:])
    return " ".join(words)
