"""Data sets that need no upload."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from askwell.core.component import ByName, Component
from askwell.core.dataset import Dataset
from askwell.core.placeholder import Placeholder


class DataSource(Component):
    """A built-in or generated data set. Its name is reserved."""

    family: ClassVar[str] = "data set"

    @abstractmethod
    def load(self) -> Dataset:
        """Equal parameters must give equal data."""

    def placeholder(self) -> Placeholder | None:
        """A source that can be large gives its shape here, so that only workers call `load`."""
        return None

    def _load_rows(self, rows: int) -> Dataset:
        """For `Placeholder.generate`, where a source has a parameter `rows`."""
        return self.model_copy(update={"rows": rows}).load()


AnyDataSource = Annotated[DataSource, ByName(DataSource)]
