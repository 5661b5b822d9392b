"""What a fitted `auto` model's predictions rest on."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from askwell.core.reliance import SUGGESTIONS
from askwell.learners.auto.features import Features
from askwell.learners.auto.predictor import Predictor
from askwell.learners.auto.priors import PSEUDO_LABELS, Linear
from askwell.numerics.arrays import Float32s

_SOURCES = {
    "linear effects of the features": ("columns", "ranks"),
    "nonlinear effects of the features": ("radial",),
    "the words": ("words", "topics", "wording"),
    "the encoder's vectors": ("mean", "max"),
    "how the texts begin": ("first",),
    "clusters among the unlabelled rows": ("graph",),
    "the classes' names": ("names", "named clusters"),
    SUGGESTIONS: ("suggestions", "smoothed suggestions"),
}
_SOURCE_OF = {term: source for source, terms in _SOURCES.items() for term in terms}


def shares(predictor: Predictor, rows: Features) -> dict[str, float]:
    """Each source's share of the variance of the predictions for `rows`, which it adds to."""
    parts: dict[str, Float32s] = defaultdict(lambda: np.zeros((1, 1), np.float32))
    for term, values in _terms(predictor, rows):
        parts[_SOURCE_OF[term]] = parts[_SOURCE_OF[term]] + values - values.mean(axis=0)
    total = sum(parts.values())
    covariances = {source: max(float(np.sum(part * total)), 0) for source, part in parts.items()}
    whole = sum(covariances.values())
    return {source: value / whole for source, value in covariances.items()} if whole > 1e-6 else {}


def _terms(predictor: Predictor, rows: Features) -> Iterator[tuple[str, Float32s]]:
    weights = predictor.linear.weights
    for name, (weight, guess) in predictor.prior.terms.items():
        if name == PSEUDO_LABELS and isinstance(guess, Linear):
            weights = weights + weight * guess.weights
        else:
            yield name, weight * guess(rows)
    for name, span in predictor.kernel.spans.items():
        yield name, rows.dense[:, span] @ weights[span]
    if len(predictor.word_weights):
        yield "words", rows.words.matrix @ predictor.word_weights
    if not predictor.kernel.is_linear:
        values = predictor.kernel.radial(rows.position, predictor.positions) @ predictor.duals
        yield "radial" if "columns" in predictor.kernel.spans else "mean", values
