"""Label Studio: its own JSON with a task a record, and its CSV and JSON-MIN."""

import re
from collections import defaultdict
from typing import Any

from askwell.ingest.labelling_tools.answers import Answer, as_answer, as_list, objects_in
from askwell.ingest.labelling_tools.export import Export

_CLASSIFYING = ("choices", "taxonomy", "rating", "number")
"""The kinds of result that label a whole task."""


def interpret(export: Export) -> bool:
    """If `export` is Label Studio's, rearrange its columns in place and return True."""
    if export.matching(r"data\..+") and export.matching("annotations|completions|predictions"):
        _interpret_tasks(export)
    elif export.has("annotation_id", "annotator") and export.matching("lead_time|created_at"):
        _interpret_flat(export)
    else:
        return False
    return True


def _interpret_tasks(export: Export) -> None:
    rows = export.table.rows
    votes: dict[str, list[list[Answer]]] = defaultdict(lambda: [[] for _ in range(rows)])
    guesses: dict[str, list[Answer]] = defaultdict(lambda: [None] * rows)
    has_results = False
    column = "completions" if export.has("completions") else "annotations"
    for row, cell in enumerate(export.values(column)):
        done = [one for one in objects_in(cell) if not one.get("was_cancelled", one.get("skipped"))]
        for annotation in [one for one in done if one.get("ground_truth")] or done:
            has_results |= bool(annotation.get("result"))
            for question, answer in _answers(annotation).items():
                votes[question][row].append(answer)
    # An export may hold only the ids of the predictions, and an annotation the one it began from.
    tasks = zip(export.values(column), export.values("predictions"), strict=True)
    for row, (annotations, predictions) in enumerate(tasks):
        shown = [annotation.get("prediction") for annotation in objects_in(annotations)]
        for prediction in objects_in(shown + as_list(predictions)):
            for question, answer in _answers(prediction).items():
                guesses[question][row] = answer
    if has_results and not votes:
        export.warn("The annotations mark spans or regions; only choices and ratings are labels.")

    export.drop(r"(?!data\.|meta\.|id$).*")
    export.leave_out(r"id|meta\..*")
    export.rename(r"data\.(.+)", r"\1")
    columns = {question: export.unused_name(question) for question in [*votes, *guesses]}
    export.put_questions(
        {name: votes[question] for question, name in columns.items()},
        {columns[question]: (f"{question}.prediction", made) for question, made in guesses.items()},
    )


def _answers(annotation: dict[str, Any]) -> dict[str, Answer]:
    results = objects_in(annotation.get("result"))
    found = {str(result.get("from_name")): _answer(result.get("value")) for result in results}
    return {question: answer for question, answer in found.items() if answer is not None}


def _answer(value: Any) -> Answer:
    if not isinstance(value, dict) or "start" in value or "x" in value:
        return None
    for kind in _CLASSIFYING:
        if value.get(kind) is not None:
            paths = map(as_list, as_list(value[kind]))  # A taxonomy gives the way down its tree.
            return as_answer([" > ".join(map(str, path)) for path in paths])
    return None


def _interpret_flat(export: Export) -> None:
    """A single choice is written bare, so its column looks like any of the task's own."""
    export.leave_out("id|annotation_id|annotator|created_at|updated_at|lead_time|agreement")
    votes = {}
    for name in dict.fromkeys(re.sub(r"\.choices$", "", name) for name in export.columns):
        several = export.values(f"{name}.choices")
        cells = [
            cell if choices is None else {"choices": choices}
            for cell, choices in zip(export.values(name), several, strict=True)
        ]
        results = [next(map(_answer, objects_in(cell)), None) for cell in cells]
        if any(results):
            votes[name] = [[r or as_answer(c)] for r, c in zip(results, cells, strict=True)]
            export.drop(re.escape(f"{name}.choices"))
    export.put_questions(votes, {})
