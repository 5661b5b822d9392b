"""Strategies that choose a diverse batch of rows."""
