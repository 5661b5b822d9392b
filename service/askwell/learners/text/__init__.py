"""Learners for texts, most of which also learn from labelled words."""
