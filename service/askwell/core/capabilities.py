"""What components need from each other and from the data. Plug-ins may define more."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capability:
    """A feature that one part of an experiment `provides` and another `needs`."""

    name: str
    description: str
    """Completes "margin needs ..."."""


# Provided by learners.
PROBABILITIES = Capability("probabilities", "class probabilities")
HYPERPLANE = Capability("hyperplane", "distances to a separating hyperplane")
KERNEL = Capability("kernel", "a kernel")
DEVIATION = Capability("deviation", "the deviation of each prediction")
LINEAR = Capability("linear", "a linear model")

# Provided by data sets.
CLASSES = Capability("classes", "class labels")
TWO_CLASSES = Capability("two_classes", "exactly two classes")
REAL_TARGETS = Capability("real_targets", "a real-valued target")
SEVERAL_TASKS = Capability("several_tasks", "several label columns")
DENSE = Capability("dense", "dense features")
COUNTS = Capability("counts", "features that are never negative, such as word counts")
TEXTS = Capability("texts", "a column of text")
BAGS = Capability("bags", "a column that names each row's bag")

# Provided by the specification.
FIND = Capability("find", "a class to `find`")

# Provided by scenarios.
POOL = Capability("pool", "the pool scenario")
