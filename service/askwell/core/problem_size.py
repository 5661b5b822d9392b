"""The size of a problem, from which memory is estimated and scoring is cut into blocks."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ProblemSize:
    """The counts that `memory_bytes` is given."""

    rows: int
    """Training rows, labelled or not."""
    dimensions: int
    """Columns of the feature matrix."""
    row_values: float
    """Stored values in a mean row: `dimensions`, unless the features are sparse."""
    sparse: bool
    classes: int
    """0 for regression."""
    labelled: int = 0
    batch_size: int = 1
    tasks: int = 1
    """Label columns. Each has its own model, and a learner's memory is that of one."""
    test_rows: int = 0
    """Held-out rows. askwell adds their memory itself, so a learner need not."""
    is_search: bool = False
    """Whether there is a class to `find`."""

    def at(self, labelled: int, batch_size: int) -> "ProblemSize":
        """The same problem at another point of a run."""
        data = self.rows, self.dimensions, self.row_values, self.sparse, self.classes
        return ProblemSize(*data, labelled, batch_size, self.tasks, self.test_rows, self.is_search)

    @property
    def outputs(self) -> int:
        """Columns of a prediction: the classes, or 1 for regression."""
        return max(self.classes, 1)
