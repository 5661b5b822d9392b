"""Prodigy: each record is a question, which was accepted, rejected or ignored."""

from askwell.datasets.description import ColumnType
from askwell.ingest.columns.spellings import folded
from askwell.ingest.labelling_tools.answers import Answer, as_answer
from askwell.ingest.labelling_tools.export import Export

_ANSWERS = ("accept", "reject", "ignore")
_BOOKKEEPING = (
    r"_.*|answer|label|options|spans|tokens|config\..*|score|priority|flagged|versions|sessions"
    r"|view_id|meta\.(score|pattern)"
)


def interpret(export: Export) -> bool:
    """If `export` is Prodigy's, rearrange its columns in place and return True."""
    if not export.has("answer") or not export.matching("label|accept|_input_hash"):
        return False
    sample = [folded(str(cell)) for cell in export.columns["answer"][:1000].to_pylist() if cell]
    if sum(answer in _ANSWERS for answer in sample) <= 0.9 * len(sample):
        return False
    answers = [folded(str(cell)) for cell in export.values("answer")]
    export.leave_out(_BOOKKEEPING)
    # A choice lists what was ticked under `accept`; a yes-or-no question asks about `label`.
    rows = zip(export.values("accept"), export.values("label"), strict=True)
    asked = [as_answer(label if ticked is None else ticked) for ticked, label in rows]
    classes = {name for names in asked for name in names or ()}
    if not classes and export.has("spans"):
        export.warn("The annotations mark spans; only choices and yes-or-no answers are labels.")
        return True

    rejected: Answer = None
    if len(classes) <= 1 and not export.has("accept"):  # One question, so no is the other class.
        yes = next(iter(classes), "accept")
        asked, rejected = [[yes]] * len(asked), [f"not {yes}" if classes else "reject"]
    elif count := answers.count("reject"):
        export.warn(f"Rows whose label was rejected have no label: {count:,}.")
    labels = [
        names if answer == "accept" else rejected if answer == "reject" else None
        for names, answer in zip(asked, answers, strict=True)
    ]
    export.put("accept" if export.has("accept") else "label", labels, ColumnType.LABEL)
    return True
