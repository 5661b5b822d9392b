"""Counting a text's word pairs and the words of its title, by their hashes."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askwell.numerics.arrays import Indices, Matrix
from askwell.numerics.compiled import compiled

_Hashes: TypeAlias = NDArray[np.uint64]
_Int32s: TypeAlias = NDArray[np.int32]

TITLE_WORDS = 30
"""A text's title is its first line, up to this many words."""

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class TermCounts(NamedTuple):
    """Sparse counts, each shaped `(texts, buckets)`."""

    pairs: Matrix
    title: Matrix


def count_terms(texts: Sequence[str], bits: int) -> TermCounts:
    """Count terms in `2**bits` buckets. It takes about 10 ns a character."""
    encoded = [text.lower().lstrip().encode(errors="replace") for text in texts]
    ends = np.cumsum([len(text) + 1 for text in encoded])
    characters = np.frombuffer(b"\n".join([*encoded, b""]), np.uint8)
    hashes = np.empty(len(characters) // 2 + 1, np.uint64)
    starts, title_ends = np.zeros(len(texts) + 1, np.int64), np.zeros(len(texts), np.int64)
    _hash_words(characters, ends, hashes, starts, title_ends)
    words = hashes[: starts[-1]]
    pairs = (words[:-1] * _MULTIPLIER + (words[1:] >> np.uint64(7))) * _MULTIPLIER
    return TermCounts(
        _counted(pairs, starts[:-1], starts[1:] - 1, bits),
        _counted(words, starts[:-1], title_ends, bits),
    )


def _counted(hashes: _Hashes, starts: Indices, ends: Indices, bits: int) -> Matrix:
    most = int(np.maximum(ends - starts, 0).sum())
    counts, buckets = np.zeros(most, np.float32), np.empty(most, np.int32)
    bounds, latest = np.zeros(len(starts) + 1, np.int32), np.zeros(2**bits, np.int32)
    _count(hashes, starts, ends, np.uint64(64 - bits), latest, counts, buckets, bounds)
    return sparse.csr_array((counts, buckets, bounds), shape=(len(starts), 2**bits))


@compiled
def _hash_words(
    characters: NDArray[np.uint8],
    ends: Indices,
    hashes: _Hashes,
    starts: Indices,
    title_ends: Indices,
) -> None:
    """Fill in the hash of each run of letters and digits, and where each text's words lie."""
    count = at = 0
    for text in range(len(ends)):
        word, title_end = np.uint64(0), -1
        while at < ends[text]:
            byte = characters[at]
            at += 1
            if byte == 0xC2 or byte == 0xE2:  # In UTF-8 these lead most signs and punctuation.
                at += 1 + (byte == 0xE2)
            elif 97 <= byte <= 122 or 48 <= byte <= 57 or byte >= 0x80:
                word = (word + np.uint64(byte)) * _MULTIPLIER
                continue
            if word:
                hashes[count], word = word, np.uint64(0)
                count += 1
            if byte == 10 and title_end < 0:
                title_end = count
        starts[text + 1], title_ends[text] = count, min(title_end, starts[text] + TITLE_WORDS)


@compiled
def _count(
    hashes: _Hashes,
    starts: Indices,
    ends: Indices,
    shift: np.uint64,
    latest: _Int32s,
    counts: NDArray[np.float32],
    buckets: _Int32s,
    bounds: _Int32s,
) -> None:
    """Fill in CSR arrays. `latest` is each bucket's last entry, counted from 1."""
    entries = 0
    for text in range(len(starts)):
        for at in range(starts[text], ends[text]):
            bucket = hashes[at] >> shift
            if latest[bucket] <= bounds[text]:
                buckets[entries] = bucket
                entries += 1
                latest[bucket] = entries
            counts[latest[bucket] - 1] += 1
        bounds[text + 1] = entries
