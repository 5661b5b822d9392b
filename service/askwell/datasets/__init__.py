"""Stored data sets: their archive, their description, and the built-in ones."""
