"""Validation errors are in plain words."""

import re

import pytest

from askwell.campaigns.spec import CampaignSpec
from askwell.catalog import FAMILIES
from askwell.core.component import registered
from askwell.errors import InvalidInput
from askwell.spec import ExperimentSpec
from askwell.usecases.experiments import ExperimentQuery
from askwell.usecases.uploads import UploadOptions
from askwell.validation import parse

JARGON = re.compile(
    r"Input should|a valid |tuple|dictionary|instance of|Field required|after validation"
    r"|should (have|match)|Value error|Unable to|discriminator"
)


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        ({"datasets": "iris"}, "datasets", "must be a list, not 'iris'"),
        ({"datasets": []}, "datasets", "must have at least 1 item"),
        ({"repeats": 2.5}, "repeats", "must be an integer or 'auto', not 2.5"),
        ({"repeats": 0}, "repeats", "must be at least 1 or 'auto', not 0"),
        ({"batch_size": 10**10}, "batch_size", "must be at most 1,000,000,000, not 10000000000"),
        ({"split": 0.3}, "split", "must be an object with keys and values, not 0.3"),
        ({"seed": None}, "seed", "must be an integer, not null"),
        ({"name": "a\nb"}, "name", "must be one line of text, with no control characters"),
    ],
)
def test_a_message_says_what_would_work(changes, field, message):
    with pytest.raises(InvalidInput) as refusal:
        parse(ExperimentSpec, {"datasets": ["iris"], "strategies": ["random"]} | changes)
    assert list(refusal.value.errors) == [(field, message)]


def test_no_field_of_any_model_answers_in_jargon():
    components = [model for family in FAMILIES for model in registered(family).values()]
    wrong = [None, True, -1.5, 10**30, float("inf"), "", "x\n" * 200, [], [[{}]], {"x": 1}]
    messages = set()
    for model in [ExperimentSpec, CampaignSpec, UploadOptions, ExperimentQuery, *components]:
        for given in [*wrong, *(dict.fromkeys(model.model_fields, value) for value in wrong)]:
            try:
                parse(model, given)
            except InvalidInput as refusal:
                messages |= {error.message for error in refusal.errors}
    assert len(messages) > 100
    assert [message for message in messages if JARGON.search(message)] == []
