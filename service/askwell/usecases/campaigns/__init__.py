"""The use cases of live labelling."""
