"""Mapping a file's label column onto a campaign's classes."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum

import numpy as np

from askwell.core.dataset import UNLABELLED, Block, BlockKind, Dataset, Target
from askwell.datasets.class_order import in_order
from askwell.validation import quoted

_LARGEST_TARGET = 1e150
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class LabelUse(StrEnum):
    """What a campaign does with the label column that the data set already has."""

    KEEP = "keep"
    HIDE = "hide"
    """Built-in data has every label, so it is labelled afresh, for practice."""
    FEATURE = "feature"
    """The file has no labels, and a column of measurements was taken for them."""


def spelled_as(name: str, classes: Collection[str]) -> str:
    """The one of `classes` that `name` means, such as 1 for 1.0 or true for True; else `name`."""
    if name in classes:
        return name
    return next((one for one in classes if _plain(one) == _plain(name)), name)


def _plain(name: str) -> str:
    if name.lower() in ("true", "false"):
        return name.lower()
    return name.partition(".")[0] if re.fullmatch(r"-?\d+\.0+", name) else name


def read_number(text: str) -> float:
    """A typed number, with a decimal point or comma. Raises `ValueError` with the reason."""
    text = text.strip().replace("−", "-")
    if _THOUSANDS_OR_DECIMAL.fullmatch(text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"{text} could be {readings}; write one of those")
    with suppress(ValueError):
        if abs(number := float(text.replace(",", "."))) <= _LARGEST_TARGET:
            return number
    raise ValueError(f"{quoted(text)} is no number; write it like 1234.5 or 1234,5")


def as_classes(target: Target) -> Target:
    """The target as classes: each distinct real value becomes one."""
    if not target.is_real:
        return target
    values, codes = np.unique(target.values[target.is_labelled], return_inverse=True)
    coded = np.full(len(target.values), UNLABELLED)
    coded[target.is_labelled] = codes
    return Target(target.name, coded, tuple(map(str, values.tolist())))


def holds_only(target: Target, classes: Collection[str]) -> bool:
    """Whether every label of `target` is one of `classes`."""
    return all(spelled_as(name, classes) in classes for name in as_classes(target).classes)


def as_feature(target: Target) -> Block | None:
    """The target as a numeric feature column, or None unless every row has a number."""
    if not target.is_labelled.all():
        return None
    try:
        values = target.values if target.is_real else np.array(target.classes, float)[target.values]
    except ValueError:
        return None
    return Block(BlockKind.NUMBERS, values[:, None], (target.name,))


def file_classes(
    dataset: Dataset, classes: Collection[str], use: LabelUse, renamed: Mapping[str, str | None]
) -> dict[str, str | None]:
    """For each class in the file, in order, the campaign's class; None if that was removed."""
    names = (
        as_classes(dataset.targets[0]).classes if dataset.targets and use is LabelUse.KEEP else ()
    )
    return {name: renamed.get(name, spelled_as(name, classes)) for name in names}


def relabelled(
    dataset: Dataset,
    classes: Collection[str],
    use: LabelUse,
    renamed: Mapping[str, str | None] | None = None,
) -> Dataset:
    """The data set with one target, coded as if its file had held every class."""
    if use is LabelUse.FEATURE and (block := as_feature(dataset.targets[0])):
        dataset = replace(dataset, blocks=(*dataset.blocks, block))
    blank = Target("label", np.full(dataset.rows, np.nan))
    target = dataset.targets[0] if dataset.targets and use is LabelUse.KEEP else blank
    if classes:
        own, ordered = as_classes(target), tuple(in_order(classes))
        meant = file_classes(dataset, ordered, use, renamed or {}).values()
        codes = [UNLABELLED if name is None else ordered.index(name) for name in meant]
        # The last entry is where UNLABELLED, being -1, looks itself up.
        target = Target(own.name, np.array([*codes, UNLABELLED])[own.values], ordered)
    return replace(dataset, targets=(target,))
