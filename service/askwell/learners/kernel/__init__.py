"""Learners based on the similarity of rows: kernels, graphs and neighbours."""
