"""Sentences on what limits a verdict. They stand under the headline wherever it is shown."""

from collections.abc import Iterator, Sequence

from askwell.results.inputs import DatasetTrials, Question
from askwell.results.replies import DatasetResult

_FEWEST_ROWS_IN_A_CLASS = 10
_MOST_NAMED = 3


def of_dataset(trials: DatasetTrials, result: DatasetResult, question: Question) -> list[str]:
    """One data set's notes, the gravest first. Each kind of note is a generator below."""
    return [*_small_classes(trials)]


def of_experiment(datasets: Sequence[DatasetResult]) -> list[str]:
    """Every data set's notes, once each, after the names of those that they are about."""
    names_by_note: dict[str, list[str]] = {}
    for dataset in datasets:
        for note in dataset.notes:
            names_by_note.setdefault(note, []).append(dataset.name)
    return [
        note if len(names) == len(datasets) else f"{_some(names)}: {note}"
        for note, names in names_by_note.items()
    ]


def _small_classes(trials: DatasetTrials) -> Iterator[str]:
    counts = trials.description.classes
    if small := [name for name, count in counts.items() if 0 < count < _FEWEST_ROWS_IN_A_CLASS]:
        subject = f"Class {small[0]} has" if len(small) == 1 else f"Classes {_some(small)} have"
        yield f"{subject} fewer than {_FEWEST_ROWS_IN_A_CLASS} rows, too few to test on."


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
