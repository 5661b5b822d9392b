"""Scoring models on test rows, and comparing arms."""
