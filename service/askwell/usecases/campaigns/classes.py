"""Changing a campaign's classes."""

from pydantic import Field

from askwell.campaigns.labels import spelled_as
from askwell.campaigns.spec import MOST_CLASSES
from askwell.errors import InvalidInput
from askwell.spec import ClassName
from askwell.store import campaigns
from askwell.usecases import encodings
from askwell.usecases.campaigns.lifecycle import Campaign, announced, locked
from askwell.usecases.service import Service
from askwell.validation import Strict


class NewClasses(Strict):
    classes: tuple[ClassName, ...] = Field(min_length=1, max_length=MOST_CLASSES)


def add(service: Service, campaign_id: str, new: NewClasses) -> Campaign:
    """A class that is there already is left as it is."""
    with service.database.write() as connection:
        known = locked(connection, campaign_id).classes
        classes = list(dict.fromkeys([*known, *(spelled_as(one, known) for one in new.classes)]))
        if not known:
            raise InvalidInput.at("classes", "this campaign's answers are numbers")
        if len(classes) > MOST_CLASSES:
            raise InvalidInput.at("classes", f"a campaign has at most {MOST_CLASSES}")
        if classes != known:
            # What the stopping rules said is void, as the model has yet to meet the new classes.
            changes = {"classes": classes, "report": {}}
            campaigns.change(connection, campaign_id, "epoch", "revision", **changes)
            encodings.request_classes(connection, campaign_id, classes[len(known) :])
    return announced(service, campaign_id)
