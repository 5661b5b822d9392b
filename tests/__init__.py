"""A regular package, so that the `tests` that small-text installs cannot stand in for it."""
