"""The command line, which also puts the API and the workers together."""
