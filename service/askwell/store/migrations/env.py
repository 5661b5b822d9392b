"""Alembic's entry point. `askwell.store.schema` supplies the connection and its transaction."""

from alembic import context

from askwell.store.schema import VERSION_TABLE
from askwell.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
