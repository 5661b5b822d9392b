"""Strategies for texts, most of which also ask about words."""
