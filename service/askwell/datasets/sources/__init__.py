"""Built-in and generated data sets. Every module here is loaded into the catalogue."""
