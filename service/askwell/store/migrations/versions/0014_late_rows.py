"""A search remembers which rows joined its pool late."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    owner = sa.ForeignKey("campaigns.id", ondelete="CASCADE")
    op.create_table(
        "campaign_late_rows",
        sa.Column("campaign_id", sa.Text(), owner, primary_key=True),
        sa.Column("row", sa.Integer(), primary_key=True),
        sa.Column("is_append", sa.Boolean(), primary_key=True),
        sa.Column("round", sa.Integer(), nullable=False),
    )
