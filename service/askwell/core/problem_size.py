"""The size of a problem, from which memory is estimated."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ProblemSize:
    rows: int
    """Training rows, labelled or not."""
    dimensions: int
    row_values: float
    """Stored values in a mean row: `dimensions`, unless the features are sparse."""
    sparse: bool
    classes: int
    """0 for regression."""
    labelled: int = 0
    batch_size: int = 1
    tasks: int = 1
    """Label columns. Each has its own model, and a learner's memory is that of one."""

    def at(self, labelled: int, batch_size: int) -> "ProblemSize":
        """The same problem at another point of a run."""
        data = self.rows, self.dimensions, self.row_values, self.sparse, self.classes
        return ProblemSize(*data, labelled, batch_size, self.tasks)

    @property
    def outputs(self) -> int:
        return max(self.classes, 1)
