"""Strategies that build on another strategy's scores."""
