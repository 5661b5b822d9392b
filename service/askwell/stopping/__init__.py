"""Stopping rules. Every module here is loaded into the catalogue."""
