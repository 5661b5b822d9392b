"""Trials have keys by which they are reused, and experiments can grow."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("experiments", sa.Column("submitted", sa.JSON(none_as_null=True), nullable=True))
    for name in ("revision", "reused"):
        column = sa.Column(name, sa.Integer(), nullable=False, server_default="0")
        op.add_column("experiments", column)
    for name in ("key", "budget", "reused_from"):
        op.add_column("trials", sa.Column(name, sa.Text(), nullable=True))
    op.add_column(
        "trials", sa.Column("kept_rounds", sa.Integer(), nullable=False, server_default="0")
    )
    has_key = sa.text("key IS NOT NULL")
    op.create_index(
        "trials_by_key", "trials", ["key"], sqlite_where=has_key, postgresql_where=has_key
    )
