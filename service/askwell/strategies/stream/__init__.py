"""Strategies that accept or pass each row of a stream."""
