"""Telling the user which columns might be the label, where that was a guess."""

import sys
from collections.abc import Callable
from typing import Any

from askwell.client.inputs import Json
from askwell.client.progress import printable


def label_question(dataset: Json) -> str | None:
    """The sentence that lists a data set's `label_choices`, if it has any."""
    if not dataset.get("label_choices"):
        return None
    taken = [repr(column["name"]) for column in dataset["columns"] if column["type"] == "label"]
    listed = ", ".join(map(repr, dataset["label_choices"]))
    return (
        f"The label of {dataset['name']} could be any of {listed}; "
        f"{', '.join(taken) or 'none'} was taken."
    )


def printing_label_choices(upload: Callable[..., Json], is_shown: bool) -> Callable[..., Json]:
    """Wrap `upload` so that it prints the other candidates where the label was a guess."""

    def upload_and_print(data: Any, /, **hints: Any) -> Json:
        dataset = upload(data, **hints)
        if is_shown and (question := label_question(dataset)):
            advice = "To choose, give the data set as {file: PATH, label: COLUMN}."
            print(printable(f"{question} {advice}"), file=sys.stderr, flush=True)
        return dataset

    return upload_and_print
