"""Strategies that work on a graph or a tree of the pool."""
