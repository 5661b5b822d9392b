"""Live labelling: the same run as a trial, with people as the oracle."""
