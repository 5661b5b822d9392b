"""Campaigns' fitted models, and files that wait to be appended to a campaign."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def _campaign() -> sa.Column[Any]:
    owner = sa.ForeignKey("campaigns.id", ondelete="CASCADE")
    return sa.Column("campaign_id", sa.Text(), owner, primary_key=True)


def upgrade() -> None:
    op.create_table(
        "campaign_models",
        _campaign(),
        sa.Column("include_audit", sa.Boolean(), primary_key=True),
        sa.Column("requested", sa.Integer(), nullable=False),
        sa.Column("served", sa.Integer(), server_default="0", nullable=False),
        sa.Column("stamp", sa.Text(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("summary", sa.JSON(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
    )
    op.create_table(
        "campaign_files",
        _campaign(),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("part", sa.Integer(), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.add_column("datasets", sa.Column("appended_to", sa.Text(), nullable=True))
