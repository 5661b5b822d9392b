"""A batch as a file, and answers that come back as one."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
from pydantic_core import to_json
from sqlalchemy import Row

from askwell.campaigns.labels import LabelUse
from askwell.datasets import archive
from askwell.errors import Conflict, TooLarge
from askwell.ingest.answer_sheets import Sheet, read_answers
from askwell.ingest.hints import Hints
from askwell.ingest.readers import formats as readers
from askwell.results import formats
from askwell.results.formats import joined
from askwell.store import campaign_answers, campaign_queries
from askwell.store.campaign_answers import Holder
from askwell.temporary import temporary_folder
from askwell.trials.records import question_about
from askwell.usecases.campaigns import asking, batches, telling
from askwell.usecases.campaigns.lifecycle import (
    announced,
    data_of,
    locked,
    whole_row,
)
from askwell.usecases.campaigns.telling import Imported
from askwell.usecases.service import Service
from askwell.usecases.uploads import receive
from askwell.validation import quoted

_MOST_ANSWERS = 100_000


def stream(service: Service, campaign_id: str, batch_id: str, file_format: str) -> Iterator[bytes]:
    """A table of `row`, the rows' own columns and an empty `label`; or Label Studio's tasks."""
    campaign, batch = batches.stored_batch(service, campaign_id, batch_id)
    if batch.query_ids is None:
        raise Conflict(campaign.error or "a worker is still choosing this batch's rows; try again")
    with service.database.read() as connection:
        queries = batches.queries_of(connection, batch)
    rows = pa.array([query.record["row"] for query in queries], pa.int64())
    blank = pa.nulls(len(rows), pa.string() if campaign.classes else pa.float64())
    table = pa.table({"row": rows, "label": blank})
    if (original := _own_columns(service, campaign)) is not None:
        table = joined(table, original)
    else:
        contents = asking.contents_of(service, campaign.dataset_id, rows.to_pylist()).values()
        for name in dict.fromkeys(name for cells in contents for name in cells):
            table = table.append_column(name, pa.array([one.get(name) for one in contents]))
    table = table.select([0, *range(2, table.num_columns), 1])
    if file_format != "label_studio":
        return formats.encode(table.schema, [table], file_format)
    # Label Studio refuses a task whose text is null.
    tasks = [
        {"data": {name: "" if cell is None else cell for name, cell in line.items()}}
        for line in table.to_pylist()
    ]
    return iter([to_json(tasks, inf_nan_mode="null", bytes_mode="base64")])


def _own_columns(service: Service, campaign: Row[Any]) -> pa.Table | None:
    """Without the file's label column, which is empty here and would invite the answers."""
    original = archive.load_table(service.cache.folder(campaign.dataset_id))
    if original is None:
        return None
    hidden = asking.hidden_columns(service, campaign.dataset_id)
    if campaign.from_file["use"] == LabelUse.KEEP:
        hidden |= {target.name for target in service.cache.dataset(campaign.dataset_id).targets}
    return original.drop_columns([name for name in original.column_names if name in hidden])


def import_answers(
    service: Service, campaign_id: str, content: IO[bytes], file_name: str, annotator: str
) -> Imported:
    """Store all of a file's labels as an annotator's answers or, if any line is wrong, none."""
    with service.database.read() as connection:
        before = whole_row(connection, campaign_id)
    sheet, warnings = _read(service, before, content, file_name)
    records = [question_about(row, self_chosen=True) for row in sheet.labels]
    ids = list(map(campaign_queries.id_of, records))
    labels = {
        one: to_json(label).decode() for one, label in zip(ids, sheet.labels.values(), strict=True)
    }
    with service.database.write() as connection:
        campaign = locked(connection, campaign_id)
        if not set(before.classes) <= set(campaign.classes):
            raise Conflict("the classes changed while the file was read; import it again")
        handed = campaign_queries.by_id(connection, campaign_id, ids)
        unasked = [record for one, record in zip(ids, records, strict=True) if one not in handed]
        campaign_queries.add(connection, campaign_id, unasked)
        given = campaign_answers.given(connection, campaign_id, ids)
        stored = telling.store_answers(
            connection, campaign, Holder(annotator), labels, round_size=1
        )
    changed = sum(annotator in given[one] for one in stored)
    return Imported(
        added=len(stored) - changed,
        changed=changed,
        unchanged=len(ids) - len(stored),
        blank=sheet.blank,
        warnings=warnings,
        campaign=announced(service, campaign_id),
    )


def _read(
    service: Service, campaign: Row[Any], content: IO[bytes], file_name: str
) -> tuple[Sheet, list[str]]:
    """A file's answers, less those that repeat the data set's own labels, and its warnings."""
    (target,), excluded = data_of(service, campaign).targets, set(campaign.spec["exclude_rows"])
    is_labelled = target.is_labelled

    def refusal(row: int, label: str | float) -> str | None:
        if row >= len(is_labelled):
            return f"there is no row {row}; rows count from 0 to {len(is_labelled) - 1}"
        if row in excluded:
            return f"row {row} is among the campaign's `exclude_rows`"
        if not is_labelled[row]:
            return None
        own = float(target.values[row]) if target.is_real else target.classes[target.values[row]]
        return None if own == label else f"row {row} is {quoted(own)} in the data set itself"

    with temporary_folder() as scratch:
        path = receive(content, scratch, service.settings)
        table = readers.read(path, file_name, Hints(), service.settings, scratch)
        sheet = read_answers(table, campaign.classes, refusal)
    labels = {row: label for row, label in sheet.labels.items() if not is_labelled[row]}
    if len(labels) > _MOST_ANSWERS:
        raise TooLarge(f"import at most {_MOST_ANSWERS:,} answers at a time")
    return sheet._replace(labels=labels), table.warnings
