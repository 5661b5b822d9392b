"""Array types, and the compiled arithmetic that the methods share."""
