"""Strategies that ask where a model, or a committee of models, is unsure."""
