"""The size of a problem, from which time and memory are estimated."""

from dataclasses import dataclass, replace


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
    """Label columns. Each has its own model, and a learner's cost models are those of one."""

    def at(self, labelled: int, batch_size: int) -> "ProblemSize":
        """The same problem at another point of a run."""
        data = self.rows, self.dimensions, self.row_values, self.sparse, self.classes
        return ProblemSize(*data, labelled, batch_size, self.tasks)

    def afresh(self, rows: int) -> "ProblemSize":
        """To a model that is fitted from nothing and asked about `rows`, every label is new."""
        return replace(self, rows=rows, batch_size=max(self.labelled, 1))

    @property
    def outputs(self) -> int:
        return max(self.classes, 1)
