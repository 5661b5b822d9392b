"""One command that times everything: `python -m benchmarks.sweep`."""
