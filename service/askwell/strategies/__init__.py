"""Query strategies. Every module here is loaded into the catalogue."""
