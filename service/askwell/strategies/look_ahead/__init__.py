"""Strategies that score a row by what its label would do to the model."""
