"""askwell from Python: through a service, or in this process."""
