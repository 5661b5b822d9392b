"""The type of a parameter that says how many rows to sample."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

SampleSize: TypeAlias = Annotated[int, Field(ge=1, le=10**9)] | Literal["all"]


def sample_size(size: SampleSize, available: int) -> int:
    """How many rows a sample of `size` has, when it is drawn from `available` rows."""
    return available if size == "all" else min(size, available)
