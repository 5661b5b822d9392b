"""A package, so that the browser and its service end with the last of these tests."""
