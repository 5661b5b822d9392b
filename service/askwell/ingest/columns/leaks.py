"""Features that give the label away: recodings are left out, and the others are named."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from askwell.core.dataset import BlockKind, Dataset, Target
from askwell.datasets.description import FEATURE_TYPES, ColumnType
from askwell.ingest.columns import names
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.spellings import NO_CATEGORY, NO_VALUE, without
from askwell.numerics.arrays import Floats, Indices, Labels, is_sparse
from askwell.validation import quoted, quoted_list

RECODING = "it is the label in another coding"

_FEWEST_GROUPS = 20
_SCREENED_ROWS = 1000
_MOST_NAMED = 5
_FEWEST_ERRORS = 8
"""A constant guess must get this many rows wrong, or any column could do better by luck."""
_LEAK_BY_VALUE, _LEAK_BY_GAPS = 0.98, 0.85
"""The share of a constant guess's error that one column must remove. Honest features reach 0.97."""


class _Feature(NamedTuple):
    name: str
    read: Callable[[Indices], Floats]
    """The column's values or category codes in some rows, with NaN for none."""
    is_ordered: bool


def leave_out_recodings(columns: list[Cells], target: Target) -> None:
    """Ignore the columns that only spell the label differently, unless no feature would be left."""
    features = [cells for cells in columns if cells.type in FEATURE_TYPES]
    rows = np.flatnonzero(target.is_labelled)
    screened = _stratified_sample(rows, target)
    open_columns = [cells for cells in features if not cells.hint]
    recodings = [
        cells
        for cells in open_columns
        if all(_is_recoding(cells, some, target, len(features)) for some in (screened, rows))
    ]
    if not target.is_real:
        recodings += _one_hot_coding(open_columns, screened, rows, target)
    if len(set(recodings)) < len(features) or columns[0].table.matrix is not None:
        for cells in recodings:
            cells.type, cells.note = ColumnType.IGNORED, RECODING


def find_groups(columns: list[Cells], target: Target) -> None:
    """Take a column for the rows' group if it names many sets of rows, each with one label.

    It must be called like an identifier, or be a category whose rows are neighbours.
    """
    features = [cells for cells in columns if cells.type in FEATURE_TYPES]
    has_groups = any(cells.type is ColumnType.GROUP for cells in columns)
    if has_groups or len(target.classes) < 2 or len(features) < 2:
        return
    labels = target.values[target.is_labelled]
    for cells in features:
        is_category = cells.type is ColumnType.CATEGORY
        is_named = (is_category or _holds_whole_numbers(cells)) and names.may_be_identifier(
            cells.name
        )
        if cells.hint or not (is_category or is_named) or cells.distinct < _FEWEST_GROUPS:
            continue
        codes, spellings = cells.coded()
        known = codes[target.is_labelled]
        is_in_runs = np.count_nonzero(np.diff(codes)) + 1 == len(spellings)
        is_grouping = is_named or (is_in_runs and len(known) >= 2 * len(spellings))
        if is_grouping and _determines(known + 1, labels):
            cells.type = ColumnType.GROUP
            cells.warn(
                "names groups of rows that share a label, so a split keeps each on one side. "
                "Give it as `keep` to make it a feature."
            )
            return


def _holds_whole_numbers(cells: Cells) -> bool:
    return cells.type is ColumnType.NUMBER and not (cells.numbers.known[:1000] % 1).any()


def describe_leaks(columns: list[Cells], dataset: Dataset) -> list[str]:
    """A sentence for each feature that tells the label alone, or by being empty."""
    if len(dataset.targets) != 1:
        return []
    target, rows = dataset.targets[0], dataset.labelled_rows
    for units in (dataset.copies, dataset.groups):  # A split does not let these be memorized.
        if units is not None:
            rows = rows[np.unique(units[rows], return_index=True)[1]]
    screened = _stratified_sample(rows, target)
    features = list(_features(columns, dataset))
    found = []
    for name, read, is_ordered in features:
        sample, labels = read(screened), target.values[screened]
        for how, explained, threshold in (
            ("by being empty or not", _explained_by_gaps, _LEAK_BY_GAPS),
            ("alone", partial(_explained, is_ordered=is_ordered), _LEAK_BY_VALUE),
        ):
            if explained(sample, labels) >= threshold - 0.2 and (
                explained(read(rows), target.values[rows]) >= threshold
            ):
                found.append((name, how))
                break
    if 2 * len(found) > len(features) > 2 * _MOST_NAMED:
        return []  # The classes are simply far apart.
    remedy = "with it as `ignore`" if dataset.has_table else "without it"
    sentences = [
        f"Column {quoted(name)} {how} gives the label away, so scores may be far too high. "
        f"If it is not known before the label is, upload the file again {remedy}."
        for name, how in found[:_MOST_NAMED]
    ]
    if rest := [name for name, _ in found[_MOST_NAMED:]]:
        sentences.append(f"These columns give the label away too: {quoted_list(rest, 20)}.")
    return sentences


def _features(columns: list[Cells], dataset: Dataset) -> Iterator[_Feature]:
    for block in dataset.blocks:
        if block.kind is BlockKind.NUMBERS and not is_sparse(block.matrix):
            for at, values in enumerate(block.matrix.T):
                name = block.names[at] if block.names else f"features[{at}]"
                yield _Feature(name, values.__getitem__, is_ordered=True)
    for cells in columns:
        if cells.type in (ColumnType.CATEGORY, ColumnType.TEXT):
            yield _Feature(cells.name, partial(_values, cells), is_ordered=False)


def _values(cells: Cells, rows: Indices) -> Floats:
    if cells.type is ColumnType.NUMBER:
        return cells.numbers.values[rows]
    absent = NO_VALUE if cells.strings.null_count else NO_VALUE | NO_CATEGORY
    encoded = without(cells.strings.take(rows), absent).dictionary_encode()
    return np.asarray(encoded.indices.to_numpy(zero_copy_only=False), np.float64)


def _stratified_sample(rows: Indices, target: Target) -> Indices:
    """About `_SCREENED_ROWS` rows with every class among them, to rule most columns out cheaply."""
    if len(rows) <= _SCREENED_ROWS:
        return rows
    share: Floats | float = _SCREENED_ROWS / len(rows)
    if not target.is_real:
        labels = target.values[rows]
        share = np.maximum(share, 20 / np.bincount(labels)[labels])
    return rows[np.random.default_rng(0).random(len(rows)) < share]


def _is_recoding(cells: Cells, rows: Indices, target: Target, rivals: int) -> bool:
    if cells.type not in (ColumnType.NUMBER, ColumnType.CATEGORY, ColumnType.TEXT):
        return False
    values = _values(cells, rows)
    is_known = ~np.isnan(values)
    values, labels = values[is_known], target.values[rows][is_known]
    if 2 * len(values) <= len(rows):
        return False
    if target.is_real:
        return cells.type is ColumnType.NUMBER and _is_rescaled(values, labels)
    distinct, codes = np.unique(values, return_inverse=True)
    counts = np.unique(labels, return_counts=True)[1]
    if not 1 < len(distinct) == len(counts) or not _determines(codes, labels):
        return False
    if names.mentions_label(cells.name):
        return len(values) >= 2 * len(counts)
    # Of all ways to deal these values to the rows, the share that would match the classes.
    log_chance = gammaln(len(counts) + 1) + gammaln(counts + 1).sum() - gammaln(len(values) + 1)
    return bool(log_chance + np.log(rivals) < np.log(1e-4))


def _is_rescaled(values: Floats, labels: Floats) -> bool:
    """Whether one is the other in other units, or its logarithm, but for rounding."""
    if len(values) < 20 or not np.ptp(values) or not np.ptp(labels):
        return False
    with np.errstate(all="ignore"):
        pairs = [(values, labels)]
        for log in (np.log, np.log1p):
            pairs += [(log(values), labels), (values, log(labels))]
        return any(abs(np.corrcoef(*pair)[0, 1]) > 0.99999 for pair in pairs)


def _one_hot_coding(
    columns: list[Cells], screened: Indices, rows: Indices, target: Target
) -> list[Cells]:
    """Columns that each mark one class, if together they mark all classes or all but one."""

    def marked_class(cells: Cells, some: Indices) -> int | None:
        values, labels = _values(cells, some), target.values[some]
        is_first = values == values[0]
        if is_first.all() or np.isnan(values).any() or np.ptp(values[~is_first]):
            return None
        for side in (is_first, ~is_first):
            if (side == (labels == labels[side][0])).all():
                return int(labels[side][0])
        return None

    if len(target.classes) < 3 or len(rows) < 20:
        return []
    flags = [c for c in columns if c.type in (ColumnType.NUMBER, ColumnType.CATEGORY)]
    marks = {c: marked_class(c, rows) for c in flags if marked_class(c, screened) is not None}
    marks = {cells: marked for cells, marked in marks.items() if marked is not None}
    return list(marks) if len(set(marks.values())) >= len(target.classes) - 1 else []


def _determines(codes: Indices, labels: Labels) -> bool:
    label_of_code = np.zeros(codes.max() + 1, labels.dtype)
    label_of_code[codes] = labels
    return bool((label_of_code[codes] == labels).all())


def _explained_by_gaps(values: Floats, labels: Labels) -> float:
    """How well emptiness marks one class, or for a real label how much variance it explains."""
    is_gap = np.isnan(values)
    if min(is_gap.sum(), (~is_gap).sum()) < _FEWEST_ERRORS:
        return 0
    if labels.dtype.kind == "f":
        return _explained(is_gap.astype(np.float64), labels, is_ordered=False)
    sizes = np.bincount(labels)
    gaps = np.bincount(labels[is_gap], minlength=len(sizes))
    errors = sizes - gaps + is_gap.sum() - gaps  # If a gap means this class, and only a gap.
    errors = np.minimum(errors, len(labels) - errors)
    constant = np.minimum(sizes, len(labels) - sizes)
    return float((1 - errors / np.maximum(constant, _FEWEST_ERRORS))[constant > 0].max(initial=0))


def _explained(values: Floats, labels: Labels, *, is_ordered: bool) -> float:
    """The share of a constant guess's error that is saved by guessing from these values.

    A row's label is guessed from the other rows with its value or, for a number that no other row
    has, from its neighbours in order. So a column earns nothing by having many values.
    """
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(labels) < 2 * _FEWEST_ERRORS or len(sizes) < 2:
        return 0
    is_lone = sizes == 1
    if labels.dtype.kind == "f":
        means = np.bincount(codes, labels) / sizes
        shared = ~is_lone[codes]
        left_out = (labels - means[codes])[shared] * (sizes / np.maximum(sizes - 1, 1))[
            codes[shared]
        ]
        guesses = np.append(means[1], means[:-1]) if is_ordered else labels.mean()
        error = (left_out**2).sum() + ((means - guesses)[is_lone] ** 2).sum() / (1 + is_ordered)
        return float(1 - error / total) if (total := labels.var() * len(labels)) else 0

    class_sizes = np.bincount(labels)
    if (constant := len(labels) - class_sizes.max()) < _FEWEST_ERRORS:
        return 0
    pairs, counts = np.unique(codes * len(class_sizes) + labels, return_counts=True)
    by_count = np.lexsort((counts, pairs // len(class_sizes)))
    commonest = by_count[np.cumsum(np.bincount(pairs // len(class_sizes))) - 1]
    usual, agreeing = pairs[commonest] % len(class_sizes), counts[commonest]
    errors = float(np.where(agreeing > 1, sizes - agreeing, sizes)[~is_lone].sum())
    if is_ordered:
        # A stray row makes two changes of class; the boundaries between the classes are free.
        is_rare = agreeing < 4
        changes = ((usual[1:] != usual[:-1]) & (is_rare[1:] | is_rare[:-1])).sum()
        errors += max(0, changes - (np.count_nonzero(class_sizes) - 1)) / 2
    else:
        errors += (usual[is_lone] != class_sizes.argmax()).sum()
    return float(1 - errors / constant)
