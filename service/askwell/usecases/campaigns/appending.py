"""Appending rows. Data sets never change, so the campaign moves to a new one that has them all."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from sqlalchemy import Connection, Row

from askwell.campaigns.audit_units import Units
from askwell.campaigns.growing_audit import merged_audit
from askwell.campaigns.labels import LabelUse, as_feature, relabelled
from askwell.campaigns.setup import auditable_rows, check_growth
from askwell.core.component import registered
from askwell.core.dataset import Dataset, Target
from askwell.core.randomness import Randomness
from askwell.core.source import DataSource
from askwell.datasets import archive
from askwell.datasets.copies import originals_of
from askwell.datasets.description import ColumnType
from askwell.errors import Conflict, InvalidInput, NotFound
from askwell.ingest.hints import Hints
from askwell.store import campaign_audit, campaign_late_rows, campaign_queries, campaigns, datasets
from askwell.store.database import new_id
from askwell.store.tables import DatasetStatus
from askwell.store.tasks import Job, JobKind
from askwell.temporary import temporary_folder
from askwell.usecases import datasets as dataset_cases
from askwell.usecases import encodings, schemas, uploads
from askwell.usecases.campaigns import lifecycle
from askwell.usecases.campaigns.lifecycle import (
    RESERVE_SIZE,
    Campaign,
    brief_row,
    locked,
    whole_row,
)
from askwell.usecases.dataset_files import hash_of_file, pack
from askwell.usecases.service import Service
from askwell.validation import Name, Strict, parse

if TYPE_CHECKING:
    from askwell.ingest.pipeline import Ingested

FILE_HINTS = (
    "label",
    "format",
    "header",
    "skip",
    "delimiter",
    "quote",
    "escape",
    "encoding",
    "sheet",
    "image",
    "missing",
)
_GROWN_AT_ONCE_BYTES = 16 * 1024**2
_LONGEST_STEM = 220
_ANSWERS_REPEATED_BY_CHANCE = 10


class StoredRows(Strict):
    """Rows to append that the service has already."""

    dataset: Name
    """In place of `file`: the name or id of an upload, such as a pilot. Its labels count."""


class Appended(Campaign):
    """A campaign, after a request to append rows."""

    appending: str | None = None
    """While a worker adds the rows, the data set that is `ready` once they are in, or `failed`."""
    added: int = 0
    """Rows that this request has added; none if the same file was appended before."""
    warnings: Sequence[str] = ()


def append(
    service: Service, campaign_id: str, content: IO[bytes], file_name: str, hints: Hints
) -> Appended:
    """Add a file's rows: at once if both it and the campaign's data are small, else on a worker."""
    given = hints.model_dump(mode="json", exclude_defaults=True)
    if others := [hint for hint in given if hint not in FILE_HINTS]:
        raise InvalidInput.at(others[0], "new rows are read as the upload was; leave this out")
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        is_small = datasets.stored_bytes(connection, campaign.dataset_id) <= _GROWN_AT_ONCE_BYTES
    own = {"id": new_id(), "name": file_name[:_LONGEST_STEM] or "rows", "built_in": False}
    pending = own | {"status": DatasetStatus.PROCESSING, "appended_to": campaign_id}
    with temporary_folder() as scratch:
        path = uploads.receive(content, scratch, service.settings)
        if _identity(path, hints) in campaign.from_file.get("appended", ()):
            return Appended(**dict(lifecycle.get(service, campaign_id)))
        if is_small and uploads.is_small(path):
            added, warnings = grow(service, pending, path, file_name, hints, service.database.write)
            return Appended(
                **dict(lifecycle.get(service, campaign_id)), added=added, warnings=warnings
            )
        with service.database.write() as connection:
            datasets.add(connection, [path], file_name=file_name, hints=given, **pending)
    service.enqueue(Job(JobKind.APPEND_ROWS, str(own["id"])))
    return Appended(**dict(lifecycle.get(service, campaign_id)), appending=str(own["id"]))


def append_upload(service: Service, campaign_id: str, rows: StoredRows) -> Appended:
    """Add the rows of an earlier upload, with the labels that it was read with."""
    if rows.dataset in registered(DataSource):
        raise InvalidInput.at("dataset", "a built-in data set has no file; name an upload")
    upload = dataset_cases.reply_for(dataset_cases.resolve(service, rows.dataset, "dataset"))
    labels = [column.name for column in upload.columns if column.type is ColumnType.LABEL]
    written = {key: value for key, value in (upload.hints or {}).items() if key in FILE_HINTS}
    hints = parse(Hints, written | {"label": labels})
    with temporary_folder() as scratch:
        with service.database.read() as connection:
            datasets.download(connection, upload.id, scratch, original=True)
        if upload.file_name is None or not (path := scratch / datasets.ORIGINAL).exists():
            raise InvalidInput.at("dataset", "its file was not kept; send the file itself")
        with path.open("rb") as content:
            return append(service, campaign_id, content, upload.file_name, hints)


def grow(
    service: Service,
    pending: dict[str, Any],
    path: Path,
    file_name: str,
    hints: Hints,
    write: Callable[[], AbstractContextManager[Connection]],
) -> tuple[int, list[str]]:
    """Make the data set `pending` from the campaign's and the file, and move the campaign to it.

    Returns the count of new rows, and the warnings about them.
    """
    campaign_id, identity = pending["appended_to"], _identity(path, hints)
    while True:
        with service.database.read() as connection:
            before = whole_row(connection, campaign_id)
        if identity in before.from_file.get("appended", ()):
            raise Conflict("this file has been appended already")
        earlier = service.cache.dataset(before.dataset_id)
        with temporary_folder() as scratch:
            grown, description, table = _grown(service, before, path, file_name, hints, scratch)
            if repeated := _repeated_rows(before, grown, earlier.rows):
                _refuse_own_answers(service, campaign_id, repeated)
                description.warnings.append(
                    f"{len(repeated):,} of the labelled rows were in the campaign already, without "
                    "a label. They will not be asked about, and are no part of the audit."
                )
            columns = pack(grown, description, table, folder := Path(scratch, "grown"))
            cuts = encodings.cuts_of_new_rows(grown, description, folder, earlier.rows)
            name = f"{before.name[:_LONGEST_STEM]} ({grown.rows:,} rows)"
            with write() as connection:
                campaign = locked(connection, campaign_id)
                if (campaign.dataset_id, campaign.classes) != (before.dataset_id, before.classes):
                    continue  # Other rows or classes came first.
                datasets.replace(connection, folder.iterdir(), **pending | columns | {"name": name})
                encodings.carry_over(connection, campaign_id, pending["id"], cuts)
                _move(connection, before, pending["id"], grown, earlier.rows, repeated, identity)
        break
    lifecycle.announced(service, campaign_id)
    # A request may still be reading the data set just left, but not the one before it.
    if outgrown := earlier.origin.get("outgrown"):
        with suppress(Conflict, NotFound):
            dataset_cases.delete(service, outgrown)
    return grown.rows - earlier.rows, description.warnings


def _identity(path: Path, hints: Hints) -> str:
    return hash_of_file(path)[:32] + (hints.sheet or "")


def _grown(
    service: Service, campaign: Row[Any], path: Path, file_name: str, hints: Hints, scratch: Path
) -> "Ingested":
    from askwell.ingest.appending import (  # The readers take a while to import.
        rename_label,
        with_rows,
    )
    from askwell.ingest.columns.roles import missing_spellings
    from askwell.ingest.new_rows import read_table
    from askwell.ingest.pipeline import Ingested

    stored, schema = (
        service.cache.dataset(campaign.dataset_id),
        schemas.of(service, campaign.dataset_id),
    )
    is_feature = campaign.from_file["use"] == LabelUse.FEATURE
    # The new data set has the campaign's own classes, whatever its file called them.
    (target,) = lifecycle.data_of(service, campaign).targets
    if is_feature and (block := as_feature(stored.targets[0])):
        target = Target(stored.targets[0].name, block.matrix[:, 0])
    is_grown = "grown_from" in stored.origin
    origin = {"grown_from": campaign.dataset_id, "outgrown": is_grown and campaign.dataset_id}
    earlier = Ingested(
        replace(stored, targets=(target,), origin=origin),
        dataset_cases.get(service, campaign.dataset_id),
        archive.load_table(service.cache.folder(campaign.dataset_id)),
    )
    table = read_table(path, file_name, schema, hints, service.settings, scratch)
    if hints.missing:
        spellings = dict.fromkeys([*schema.missing_spellings, *missing_spellings(table, hints)])
        schema = replace(schema, missing_spellings=tuple(spellings))
    if hints.label:
        rename_label(table, hints.label, target.name)
    grown = with_rows(earlier, schema, table, service.settings)
    if is_feature and not grown.dataset.targets[0].is_labelled.all():
        raise InvalidInput.at("file", f"the column '{target.name}' needs a number in every row")
    check_growth(
        lifecycle.spec_of(campaign), _relabelled(campaign, grown.dataset), service.settings
    )
    return grown


def _repeated_rows(campaign: Row[Any], grown: Dataset, first_new: int) -> list[int]:
    """The unlabelled rows that have come again with a label, as a pilot drawn from them does."""
    if campaign.spec.get("find") is not None:  # A search asks about copies once by itself.
        return []
    is_labelled = grown.targets[0].is_labelled
    unlabelled = np.flatnonzero(~is_labelled[:first_new])
    still_open = np.setdiff1d(unlabelled, campaign.spec["exclude_rows"])
    newly_labelled = first_new + np.flatnonzero(is_labelled[first_new:])
    return list(originals_of(grown, newly_labelled, still_open).tolist())


def _refuse_own_answers(service: Service, campaign_id: str, repeated: list[int]) -> None:
    """Appending a campaign's own export would count each answer twice, and end its audit."""
    with service.database.read() as connection:
        answered = campaign_queries.row_labels(connection, campaign_id)
    again = len(answered.keys() & set(repeated))
    if again > max(len(answered) / 2, len(repeated) / 2, _ANSWERS_REPEATED_BY_CHANCE):
        message = (
            f"{again:,} of its labelled rows have been answered in this campaign already; "
            "leave those out, or import the file to change their answers"
        )
        raise InvalidInput.at("file", message)


def _relabelled(campaign: Row[Any], grown: Dataset) -> Dataset:
    is_feature = campaign.from_file["use"] == LabelUse.FEATURE
    use = LabelUse.FEATURE if is_feature else LabelUse.KEEP
    return relabelled(lifecycle.grouped_as_audited(campaign, grown), campaign.classes, use)


def _grown_audit(
    connection: Connection, campaign: Row[Any], grown: Dataset, first_new: int, repeated: list[int]
) -> list[int]:
    """Only rows of units that are new join it, as the earlier units have had their chance."""
    spec, units = lifecycle.spec_of(campaign), Units(grown)
    generator = Randomness(spec.seed, 0).generator("audit", first_new)
    auditable = np.setdiff1d(auditable_rows(spec, grown, units), repeated)
    earlier, later = np.split(auditable, [auditable.searchsorted(first_new)])
    audit = campaign_audit.rows(connection, campaign.id)
    staying = list(compress(audit, np.isin(audit, earlier)))
    joining = units.one_of_each(generator.permutation(units.apart_from(later, earlier)))
    return merged_audit(staying, len(units.one_of_each(earlier)), joining, generator)


def _move(
    connection: Connection,
    campaign: Row[Any],
    dataset_id: str,
    grown: Dataset,
    first_new: int,
    repeated: list[int],
    identity: str,
) -> None:
    """Point a campaign at its grown data set, and draw the new rows' share of the audit.

    The `repeated` rows leave the audit, as the model learns from their copies. Those that nobody
    has been asked about are excluded too.
    """
    (target,), from_file = grown.targets, dict(campaign.from_file)
    is_labelled = target.is_labelled[first_new:] & (from_file["use"] != LabelUse.FEATURE)
    excluded = campaign_queries.withdraw(connection, campaign.id, repeated)
    from_file["unlabelled"] -= len(excluded)
    audit = _grown_audit(connection, campaign, _relabelled(campaign, grown), first_new, repeated)
    campaign_audit.reorder(connection, campaign.id, audit)
    campaign_late_rows.add(connection, campaign.id, [first_new], is_append=True)

    classes = Counter(from_file["classes"])
    if target.classes:
        classes.update(target.classes[code] for code in target.values[first_new:][is_labelled])
    if from_file["use"] != LabelUse.FEATURE:
        from_file["use"] = LabelUse.KEEP
    from_file |= {
        "labelled": from_file["labelled"] + int(is_labelled.sum()),
        "unlabelled": from_file["unlabelled"] + int((~is_labelled).sum()),
        "classes": dict(classes),
        "renamed": {},
        "appended": [*from_file.get("appended", ()), identity],
    }
    spec = campaigns.get(connection, campaign.id).spec  # type: ignore[union-attr]
    excluded = [*spec["exclude_rows"], *excluded]
    campaigns.change(
        connection,
        campaign.id,
        "epoch",
        "revision",
        dataset_id=dataset_id,
        spec=spec | {"dataset": dataset_id, "audit": len(audit), "exclude_rows": excluded},
        from_file=from_file,
        tally=None,
        report=lifecycle.voided_report(campaign),
        is_drained=False,
        reserve_wanted=RESERVE_SIZE,
    )
