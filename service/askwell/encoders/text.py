"""Encoding texts of any length, whichever runtime holds the model."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Views: TypeAlias = dict[str, NDArray[np.float16]]

WINDOW_TOKENS = 126
"""With its two special tokens, the length on which most sentence encoders were trained."""
MAX_WINDOWS = 4


class WindowOutput(NamedTuple):
    """What a model gives for one window."""

    tokens: NDArray[np.float32]
    """The last layer, (n_tokens, d)."""
    embedding: NDArray[np.float32]
    """The tokens, pooled as the model was trained to be."""


def unit_length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    scaled: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


def window_bounds(tokens: int) -> list[tuple[int, int]]:
    """Where to cut a text: into equal windows, or if it is too long, an even spread of them."""
    count = max(1, ceil(tokens / WINDOW_TOKENS))
    if count <= MAX_WINDOWS:
        return list(pairwise(tokens * at // count for at in range(count + 1)))
    starts = ((tokens - WINDOW_TOKENS) * at // (MAX_WINDOWS - 1) for at in range(MAX_WINDOWS))
    return [(start, start + WINDOW_TOKENS) for start in starts]


class TextEncoder(ABC):
    """Cuts texts into windows of tokens, and pools the model's output for each text."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        settings = json.loads((folder / "tokenizer.json").read_bytes())
        tokenizer: Any = Tokenizer.from_str(
            json.dumps(settings | {"padding": None, "truncation": None})
        )
        # From tokenizers 1.0 only a compiled tokenizer encodes; transformers still needs 0.x.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        wrapped, bare = self._tokenizer.encode("a").ids, self._token_ids("a")
        start = wrapped.index(bare[0])
        self._opening, self._closing = wrapped[:start], wrapped[start + len(bare) :]

    def encode(self, texts: Sequence[str]) -> Views:
        """The views of `Encoding` for one or more texts. No text's depend on the others."""
        windows = [self.windows(text) for text in texts]
        outputs = iter(self._run([window for of_text in windows for window in of_text]))
        pooled = [self._pool(list(islice(outputs, len(of_text)))) for of_text in windows]
        return {name: np.stack([row[name] for row in pooled]) for name in pooled[0]}

    @abstractmethod
    def _run(self, windows: list[list[int]]) -> Iterable[WindowOutput]:
        """The model's output for each window of token ids, in order."""

    def _token_ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def windows(self, text: str) -> list[list[int]]:
        """The token ids of each window that the model reads of a text."""
        ids = self._token_ids(text)
        bounds = window_bounds(len(ids))
        return [self._opening + ids[start:stop] + self._closing for start, stop in bounds]

    def _pool(self, windows: list[WindowOutput]) -> Views:
        states = np.concatenate([window.tokens for window in windows])
        first = states[min(len(self._opening), len(states) - 1)] - states.mean(axis=0)
        embedding = np.add.reduce([window.embedding for window in windows])
        return {
            "mean": unit_length(embedding).astype(np.float16),
            "first": first.astype(np.float16),
            "max": states.max(axis=0).astype(np.float16),
        }
