"""Distances, neighbours, clusters and graphs, for the components that share them."""
