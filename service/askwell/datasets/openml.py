"""How a specification names a data set of OpenML, and the id that it is stored under."""

import re
from typing import Literal

from pydantic import Field, StrictInt

from askwell.validation import Strict


class OpenmlSet(Strict):
    """A data set on OpenML, which a worker fetches once."""

    name: Literal["openml"] = "openml"
    id: StrictInt = Field(ge=1, lt=10**9)
    """The number in its address."""

    @property
    def dataset_id(self) -> str:
        return f"openml-{self.id}"


def number_in(dataset_id: str) -> int | None:
    """The OpenML id of a data set that came from there, or None."""
    matched = re.fullmatch(r"openml-([1-9][0-9]{0,8})", dataset_id)
    return int(matched[1]) if matched else None
