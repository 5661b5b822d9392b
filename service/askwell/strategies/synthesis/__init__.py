"""Strategies that search for a boundary by halving the hypotheses."""
