"""The default learner: a Gaussian process over several views of each row."""
