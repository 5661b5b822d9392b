"""Invitations, reviewers' decisions, the review list's scores and the learning curve."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def _create_for_campaigns(name: str, *columns: sa.schema.SchemaItem, is_key: bool = True) -> None:
    op.create_table(
        name,
        sa.Column("campaign_id", sa.Text(), nullable=False, primary_key=is_key),
        *columns,
        sa.ForeignKeyConstraint(
            ["campaign_id"], ["campaigns.id"], name=f"{name}_to_campaigns", ondelete="CASCADE"
        ),
    )


def upgrade() -> None:
    op.add_column("campaign_queries", sa.Column("reviewer", sa.Text(), nullable=True))
    _create_for_campaigns(
        "invitations",
        sa.Column("secret_hash", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        is_key=False,
    )
    _create_for_campaigns(
        "campaign_checkpoints",
        sa.Column("labels", sa.Integer(), primary_key=True),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("predictions", sa.LargeBinary(), nullable=False),
    )
    _create_for_campaigns(
        "campaign_reviews",
        sa.Column("wanted", sa.Text(), nullable=False),
        sa.Column("scored", sa.Text(), nullable=True),
        sa.Column("parts_done", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("error", sa.Text(), nullable=True),
    )
    _create_for_campaigns(
        "campaign_label_scores",
        sa.Column("query_id", sa.Text(), primary_key=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("predicted", sa.Text(), nullable=False),
        sa.Column("doubt", sa.Double(), nullable=False),
    )
    # An older report has no advice, and may score a model that did not exist.
    op.execute("UPDATE campaigns SET revision = revision + 1")
