"""Keeping a campaign's audit a random sample of all its rows, as rows are appended."""

from collections.abc import Sequence

import numpy as np

from askwell.numerics.arrays import Indices

_USUAL_SIZE = 200


def merged_audit(
    audit: Sequence[int], open_before: int, new_rows: Indices, generator: np.random.Generator
) -> list[int]:
    """The audit's rows in their new order, once `new_rows` join the `open_before` unlabelled ones.

    The audit keeps its share of the rows, but grows past neither its own size nor 200, whichever
    is more; its last rows make room. The earlier and the new rows are mixed evenly, in proportion
    to their numbers, so each opening part of the order is a stratified random sample.
    """
    if not audit or not len(new_rows):
        return list(audit)
    total = open_before + len(new_rows)
    size = min(len(audit) * total / open_before, max(len(audit), _USUAL_SIZE))
    rate, offsets = size / total, generator.random(2)
    # A stratum's `i`th row stands at `(i + offset) / its rows`; the audit is those below `rate`.
    strata = [(np.array(audit), open_before), (generator.permutation(new_rows), len(new_rows))]
    places = np.concatenate(
        [
            (np.arange(len(rows)) + at) / count
            for (rows, count), at in zip(strata, offsets, strict=True)
        ]
    )
    order = places.argsort()
    rows = np.concatenate([rows for rows, _ in strata])
    return list(rows[order[places[order] < rate]].tolist())
