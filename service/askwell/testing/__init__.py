"""Checks that any component should pass, for our tests and for those of plug-ins."""
