"""The HTTP interface: the API and the dashboard's pages."""
