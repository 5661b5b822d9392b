"""A fitted model in one file, which predicts from raw rows with no service."""
