"""Saying what models relied on, from their `Model.reliance`."""

from collections import Counter
from collections.abc import Mapping, Sequence

SUGGESTIONS = "the suggestions"

_LEAST_SHARE = 0.05


def mean_reliance(reliances: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean share of each source over the models that name any, the largest first."""
    totals: Counter[str] = Counter()
    for shares in reliances:
        totals.update(shares)
    count = sum(map(bool, reliances))
    return {source: round(total / count, 3) for source, total in totals.most_common()}


def in_words(reliance: Mapping[str, float]) -> str | None:
    """Such as `the words (70%) and the suggestions (28%)`; None if nothing is named."""
    ranked = sorted(reliance.items(), key=lambda item: -item[1])
    named = [f"{source} ({share:.0%})" for source, share in ranked if share >= _LEAST_SHARE]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]])) or None
