"""Sentences on what limits a verdict. They stand under the headline wherever it is shown."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from statistics import fmean
from typing import Any

from askwell.core.reliance import SUGGESTIONS, in_words
from askwell.evaluation.metrics import LOPSIDED_SHARE
from askwell.evaluation.rank_tests import fewest_datasets
from askwell.results import targets
from askwell.results.inputs import DatasetTrials, Question
from askwell.results.replies import DatasetResult
from askwell.results.wording import amount, counted, listed, rounded

_FEWEST_ROWS_IN_A_CLASS = 10
_FEWEST_TO_MISS_ONE = 20


def of_dataset(trials: DatasetTrials, result: DatasetResult, question: Question) -> list[str]:
    """One data set's notes, the gravest first. Each kind of note is a generator below."""
    return [
        *trials.description.leaks,
        *_guessed_label(trials),
        *trials.encoder_notes,
        *_constant_guess(result, question),
        *(_small_classes(trials) if question.find is None else _few_to_find(trials, question.find)),
        *targets.notes(trials, result, question),
        *_short_pool(trials, question),
        *_reliance(result),
    ]


def of_experiment(datasets: Sequence[DatasetResult]) -> list[str]:
    """Every data set's notes, once each, after the names of those that they are about."""
    names_by_note: dict[str, list[str]] = {}
    for dataset in datasets:
        for note in dataset.notes:
            names_by_note.setdefault(note, []).append(dataset.name)
    return [
        note if len(names) == len(datasets) else f"{listed(names)}: {note}"
        for note, names in names_by_note.items()
    ]


def of_design(spec: Mapping[str, Any], repeats: int) -> list[str]:
    """What a stored specification cannot decide, whatever its trials find."""
    datasets, arms, notes = len(spec["datasets"]), len(spec["strategies"]), []
    if arms > 1 and repeats == 1:
        notes.append("One repeat cannot tell arms apart on a data set; use more.")
    if arms > 1 and datasets > 1 and datasets < (fewest := fewest_datasets(arms)):
        notes.append(
            f"{datasets} data sets cannot show that one of {arms} arms leads in general; "
            f"that takes at least {fewest}. Each still gets its own verdict."
        )
    return notes


def _constant_guess(result: DatasetResult, question: Question) -> Iterator[str]:
    scored = f"{rounded(result.constant_score, 3)} {question.title}"
    if question.metric.name == "accuracy" and (result.constant_score or 0) >= LOPSIDED_SHARE:
        yield (
            f"Always guessing the commonest class scores {scored}; "
            "balanced accuracy or average precision says more."
        )
    beaten = [arm.label for arm in result.arms if arm.beats_constant is False]
    if beaten and not result.learned_nothing:
        yield f"A constant guess, which scores {scored}, is not beaten by {listed(beaten)}."


def _short_pool(trials: DatasetTrials, question: Question) -> Iterator[str]:
    """Where every trial stopped for want of rows, and not of budget."""
    outcomes = [one for arm in trials.arms for one in arm.outcomes.values()]
    if outcomes and isfinite(question.budget) and all(one.pool_ran_out for one in outcomes):
        labels = amount(fmean(one.end.labels for one in outcomes))
        yield (
            f"The unlabelled rows ran out at {labels} labels, "
            f"before the budget of {amount(question.budget)} was spent."
        )


def _reliance(result: DatasetResult) -> Iterator[str]:
    """Of the best arm that says."""
    arms = [arm for arm in result.arms if in_words(arm.reliance)]
    if arms and not result.learned_nothing:
        best = min(arms, key=lambda arm: (arm.rank or len(result.arms), arm.position))
        yield f"With {best.label}, the model relied on {in_words(best.reliance)}."
        if best.reliance.get(SUGGESTIONS):
            yield "Test rows kept any suggestions that they had; rows without one may score lower."


def _guessed_label(trials: DatasetTrials) -> Iterator[str]:
    if rivals := trials.description.label_choices[1:]:
        guessed = trials.description.label_choices[0]
        yield (
            f"The label, {guessed}, was a guess; it might be {listed(rivals)}. "
            "Say which on the data set's page, or upload the file again with `label`."
        )


def _few_to_find(trials: DatasetTrials, name: str) -> Iterator[str]:
    if (count := trials.description.classes.get(name, 0)) < _FEWEST_TO_MISS_ONE:
        yield f"Class {name} has only {counted(count, 'row')}, so 95% recall means every one."


def _small_classes(trials: DatasetTrials) -> Iterator[str]:
    counts = trials.description.classes
    if small := [name for name, count in counts.items() if 0 < count < _FEWEST_ROWS_IN_A_CLASS]:
        subject = f"Class {small[0]} has" if len(small) == 1 else f"Classes {listed(small)} have"
        yield f"{subject} fewer than {_FEWEST_ROWS_IN_A_CLASS} rows, too few to test on."
