"""The API. A route calls one use case and replies; each module here has a `blueprint`."""
