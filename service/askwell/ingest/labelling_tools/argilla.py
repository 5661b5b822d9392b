"""Argilla: flat and nested records of version 2, and both kinds of data set of version 1."""

import re
from typing import Any

from askwell.ingest.labelling_tools.answers import Answer, as_answer, as_list, objects_in
from askwell.ingest.labelling_tools.export import Export

_UNFINISHED = ("draft", "discarded")
_FLAT = r".+\.(responses\.(users|status)|suggestion\.(score|agent))"
_BOOKKEEPING = r"id|_server_id|external_id|status|inserted_at|updated_at"


def interpret(export: Export) -> bool:
    """If `export` is Argilla's, rearrange its columns in place and return True."""
    if export.has("annotation", "annotation_agent"):
        _interpret_classification(export)
        return True
    if export.matching(r"fields\..+") and export.matching(
        r"(responses|suggestions)\..+|_server_id"
    ):
        export.rename(r"responses\.(.+)", r"\1.responses")
        export.rename(r"suggestions\.(.+)\.value", r"\1.suggestion")
        export.rename(r"fields\.(.+)", r"\1")
    elif found := export.matching(r"(.+)-suggestion-metadata.*"):
        for question in {re.escape(one[1]) for one in found}:
            export.rename(f"({question})", r"\1.responses")
            export.rename(f"({question})-suggestion", r"\1.suggestion")
    elif not export.matching(_FLAT) and not any(
        export.has(f"{one[1]}.suggestion") for one in export.matching(r"(.+)\.responses")
    ):
        return False

    found = export.matching(r"(.+)\.(responses|suggestion)")
    votes, suggested = {}, {}
    for question in dict.fromkeys(one[1] for one in found):
        name, suggestion = f"{question}.responses", f"{question}.suggestion"
        votes[name] = list(map(_submitted, export.values(name), export.values(f"{name}.status")))
        if export.has(suggestion):
            suggested[name] = (suggestion, list(map(as_answer, export.values(suggestion))))
    export.leave_out(rf"{_BOOKKEEPING}|(suggestions|responses)\b.*|.+[.-](responses|suggestion).+")
    export.put_questions(votes, suggested)
    return True


def _submitted(responses: Any, statuses: Any) -> list[Answer]:
    """The answers of one record. A response is a value, or an object with one."""
    status_of = dict(enumerate(as_list(statuses)))
    given = [
        one if isinstance(one, dict) else {"value": one, "status": status_of.get(at)}
        for at, one in enumerate(as_list(responses))
    ]
    return [as_answer(one.get("value")) for one in given if one.get("status") not in _UNFINISHED]


def _interpret_classification(export: Export) -> None:
    """Version 1's `TextClassificationRecord`, whose prediction scores every class."""
    rows = zip(export.values("annotation"), export.values("status"), strict=True)
    votes = [[] if status == "Discarded" else [as_answer(given)] for given, status in rows]
    guesses = [
        as_answer(max(objects_in(scored), key=_score, default={}).get("label"))
        for scored in export.values("prediction")
    ]
    export.leave_out(
        rf"{_BOOKKEEPING}|.+_agent|multi_label|explanation.*|event_timestamp|metrics.*"
    )
    if export.has("text"):
        export.leave_out(r"inputs\.text")
    export.put_questions({"annotation": votes}, {"annotation": ("prediction", guesses)})


def _score(prediction: dict[str, Any]) -> float:
    try:
        return float(prediction["score"])
    except (KeyError, TypeError, ValueError):
        return 0
