"""Data sets that need no upload."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from askwell.core.component import ByName, Component
from askwell.core.dataset import Dataset


class DataSource(Component):
    """A built-in or generated data set. Its name is reserved."""

    family: ClassVar[str] = "data set"

    @abstractmethod
    def load(self) -> Dataset:
        """Equal parameters must give equal data."""


AnyDataSource = Annotated[DataSource, ByName(DataSource)]
