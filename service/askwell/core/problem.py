"""What a run knows before its first question. It holds no test row and no hidden label."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from askwell.core.bags import Bags
from askwell.core.dataset import Texts
from askwell.core.extras import Extras
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.queries import Kind
from askwell.core.randomness import Randomness
from askwell.core.rescaling import Rescaling
from askwell.core.view import View
from askwell.numerics.arrays import Floats, Indices

T = TypeVar("T")


class Memo(dict[Hashable, Any]):
    """A cache: `memo(key, build)` calls `build()` the first time that it sees `key`."""

    def __call__(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self:
            self[key] = build()
        value: T = self[key]
        return value


@dataclass(frozen=True, eq=False)
class Problem:
    """The training rows of one split, with features in one `View`, and without labels."""

    points: Points
    file_rows: Indices
    """Each point's row in the data set, ascending."""
    class_counts: tuple[int, ...]
    """How many classes each task has; 0 for regression."""
    randomness: Randomness
    feature_names: Sequence[str] = ()
    """One for each column, such as the words of a text; empty where columns are only numbered."""
    shared: Memo = field(default_factory=Memo)
    """For trees, graphs and kernels that depend on no label. Every arm of the repeat sees it."""
    views: "Callable[[View], Problem] | None" = None
    bags: Bags | None = None
    """The labels of whole bags, where the scenario gives them."""
    texts: Texts | None = None
    """Looked up by the `file_rows` of `Points`, for a learner that fine-tunes."""
    extras: Extras = field(default_factory=Extras)
    wanted: int | None = None
    """The code of the class to `find`, if the run is a search for one."""

    def seen_as(self, view: View) -> "Problem":
        """The same rows with the features of another view."""
        return self.views(view) if self.views else self

    def carried_to(self, other: "Problem", vectors: Floats) -> Floats:
        """Convert `vectors`, shaped `(points, dimensions)`, to the scaling of `other`'s view."""
        if other is self:
            return vectors
        matrices = self.points.matrix, other.points.matrix
        return self.shared(("rescaling", other), lambda: Rescaling(*matrices))(vectors)

    @cached_property
    def shape(self) -> ProblemSize:
        """Its size, with no row labelled."""
        matrix = self.points.matrix
        rows, dimensions = matrix.shape
        row_values = matrix.size / max(rows, 1)
        return ProblemSize(
            rows, dimensions, row_values, self.points.is_sparse, max(self.class_counts)
        )


@dataclass(frozen=True, eq=False)
class Prices:
    """What answers are known to cost before they are bought."""

    by_kind: dict[Kind, float] = field(default_factory=lambda: dict.fromkeys(Kind, 1.0))
    """The least that each kind of query can cost."""
    by_row: Floats | None = None
    """Each row's expected price, where rows differ and the run may know how."""
