"""The kinds of features that a learner can ask for."""

from enum import StrEnum


class View(StrEnum):
    """The kind of features that suits a learner, which `preprocess: auto` gives it."""

    LINEAR = "linear"
    """Standardized numbers, and TF-IDF lengthened to match them."""
    PENALIZED = "penalized"
    """As `LINEAR`, but with embeddings shortened, so that a unit ridge penalty still restrains."""
    KERNEL = "kernel"
    """Scaled so that Euclidean distances mean something."""
    COUNTS = "counts"
    """Counts of the common words, and numbers as they are."""
    ALL = "all"
    """As `KERNEL`, but an encoder leaves the words: its views are in `Problem.extras`."""
    RAW = "raw"
    """Numbers as they are, and TF-IDF."""
