"""Adding, renaming, merging and removing a campaign's classes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import Field
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, Row

from askwell.campaigns.labels import LabelUse, file_classes, relabelled, spelled_as
from askwell.campaigns.setup import check_classes
from askwell.campaigns.spec import MOST_CLASSES, CampaignSpec
from askwell.errors import Conflict, InvalidInput
from askwell.spec import ClassName
from askwell.store import campaign_answers, campaigns
from askwell.usecases import encodings
from askwell.usecases.campaigns import target, telling
from askwell.usecases.campaigns.lifecycle import (
    Campaign,
    announced,
    locked,
    voided_report,
    whole_row,
)
from askwell.usecases.service import Service
from askwell.validation import Strict, choices, parse, quoted

_SKIPS_ASKED_FIRST = 20
"""The latest are likely to be of a new class. Older ones wait for the strategy to choose them."""


class NewClasses(Strict):
    """Classes to add."""

    classes: tuple[ClassName, ...] = Field(min_length=1, max_length=MOST_CLASSES)


class Renaming(Strict):
    """A class to rename, or to merge into another."""

    name: ClassName
    to: ClassName
    merge: bool = False
    """Allow `to` to be another class, which then gets this one's labels. It cannot be undone."""


class Removal(Strict):
    """A class to remove."""

    name: ClassName
    discard_answers: bool = False
    """Allow it to have answers. They are taken back, and their rows are asked about again."""


def add(service: Service, campaign_id: str, new: NewClasses) -> Campaign:
    """Add the classes that are new, and ask about skipped rows again."""
    campaign = _stored(service, campaign_id)
    known = campaign.classes
    classes = list(dict.fromkeys([*known, *(spelled_as(one, known) for one in new.classes)]))
    if len(classes) > MOST_CLASSES:
        raise InvalidInput.at("classes", f"a campaign has at most {MOST_CLASSES}")
    if classes != known:
        with _changing(service, campaign, classes, {}) as (connection, campaign):
            telling.ask_again(connection, campaign, [None], _SKIPS_ASKED_FIRST)
    return announced(service, campaign_id)


def rename(service: Service, campaign_id: str, request: Renaming) -> Campaign:
    """Rename a class or merge it into another, in every answer and in the file's labels."""
    campaign = _stored(service, campaign_id)
    old = _existing(request.name, campaign.classes)
    others = [name for name in campaign.classes if name != old]
    new = spelled_as(request.to, others)
    if new in others and not request.merge:
        raise Conflict(f"there is a class {quoted(new)} already; give `merge` to join the two")
    classes = others if new in others else [new if one == old else one for one in campaign.classes]
    with _changing(service, campaign, classes, {old: new}) as (connection, campaign):
        telling.recount(connection, campaign, _respell(connection, campaign_id, old, new))
    return announced(service, campaign_id)


def remove(service: Service, campaign_id: str, request: Removal) -> Campaign:
    """Remove a class. Raises `Conflict` if it has labels that may not be discarded."""
    campaign = _stored(service, campaign_id)
    old = _existing(request.name, campaign.classes)
    if count := campaign.from_file["classes"].get(old):
        raise Conflict(f"the file gives {count:,} rows this class; merge it into another instead")
    classes = [name for name in campaign.classes if name != old]
    with _changing(service, campaign, classes, {old: None}) as (connection, campaign):
        labels = _labels_with(connection, campaign_id, old)
        if labels and not request.discard_answers:
            advice = "merge it into another, or give `discard_answers` to have them asked again"
            raise Conflict(f"the class {quoted(old)} has answers; {advice}")
        telling.ask_again(connection, campaign, labels)
    return announced(service, campaign_id)


def _stored(service: Service, campaign_id: str) -> Row[Any]:
    with service.database.read() as connection:
        campaign = whole_row(connection, campaign_id)
    if not campaign.classes:
        raise InvalidInput.at("classes", "this campaign's answers are numbers")
    return campaign


def _existing(name: str, classes: list[str]) -> str:
    if (meant := spelled_as(name, classes)) not in classes:
        raise InvalidInput.at("name", f"there is no class {quoted(name)}; {choices(name, classes)}")
    return meant


@contextmanager
def _changing(
    service: Service, before: Row[Any], classes: list[str], moves: dict[str, str | None]
) -> Iterator[tuple[Connection, Row[Any]]]:
    """Check new classes, and store them along with what the block does to the answers.

    `moves` gives each class that goes its new name, or None if it is removed.
    """
    if len(classes) < 2:
        raise Conflict("a campaign needs at least two classes; add another first")
    dataset = service.cache.dataset_or_placeholder(before.dataset_id)
    use, renamed = LabelUse(before.from_file["use"]), before.from_file.get("renamed", {})
    meant = file_classes(dataset, before.classes, use, renamed)
    renamed = {name: now and moves.get(now, now) for name, now in meant.items()}
    counts: Counter[str] = Counter()
    for name, count in before.from_file["classes"].items():
        counts[moves.get(name, name) or name] += count
    phrases = before.spec.get("descriptions", {})
    moved = {new: phrases[old] for old, new in moves.items() if old in phrases}
    phrases = {name: text for name, text in (moved | phrases).items() if name in classes}
    changes: dict[str, Any] = {
        "descriptions": phrases,
        "watch": target.following(before.spec["watch"], moves),
    }
    if (find := before.spec.get("find")) in moves:
        if moves[find] is None:
            raise Conflict(f"{quoted(find)} is the class to find, so it cannot be removed")
        changes["find"] = moves[find]
    spec = parse(CampaignSpec, before.spec | changes).model_copy(update={"classes": tuple(classes)})
    if len(classes) > len(before.classes):
        check_classes(spec, relabelled(dataset, classes, use, renamed), service.settings)

    with service.database.write() as connection:
        campaign = locked(connection, before.id)
        if (campaign.classes, campaign.from_file) != (before.classes, before.from_file):
            raise Conflict("somebody else has just changed the campaign; try again")
        yield connection, campaign
        campaigns.change(
            connection,
            campaign.id,
            "epoch",
            "revision",
            classes=classes,
            from_file=campaign.from_file | {"renamed": renamed, "classes": dict(+counts)},
            spec=before.spec | changes,
            report=voided_report(campaign),
        )
        encodings.request_classes(connection, campaign.id, set(classes) - set(before.classes))


def _labels_with(connection: Connection, campaign_id: str, name: str) -> list[str]:
    """The stored labels that are a class, or a word's list with it."""
    stored = campaign_answers.distinct_labels(connection, campaign_id)
    meant = ((label, from_json(label)) for label in stored)
    return [label for label, one in meant if name in (one if isinstance(one, list) else [one])]


def _respell(connection: Connection, campaign_id: str, old: str, new: str) -> set[str]:
    """Put one class in place of another in all answers. Returns their queries' ids."""
    changed = set()
    for label in _labels_with(connection, campaign_id, old):
        one = from_json(label)
        respelled = sorted({*one} - {old} | {new}) if isinstance(one, list) else new
        text = to_json(respelled).decode()
        changed.update(campaign_answers.relabel(connection, campaign_id, label, text))
    return changed
