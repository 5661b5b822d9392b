"""Strategies for real targets."""
