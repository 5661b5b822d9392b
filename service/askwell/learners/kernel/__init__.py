"""Learners that go by the similarity of rows: kernels, graphs and neighbours."""
