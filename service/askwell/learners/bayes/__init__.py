"""Naive Bayes, with its look-ahead and its semi-supervised form."""
