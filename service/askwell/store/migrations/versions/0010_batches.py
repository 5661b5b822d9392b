"""Batches, holds by browser tab, running counts and idempotency keys for campaigns."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("campaigns", sa.Column("tally", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("campaigns", sa.Column("idempotency_key", sa.Text(), nullable=True))
    op.add_column("campaigns", sa.Column("request_hash", sa.Text(), nullable=True))
    op.create_index("campaigns_by_idempotency_key", "campaigns", ["idempotency_key"], unique=True)
    op.add_column("campaign_answers", sa.Column("holder", sa.Text(), nullable=True))
    op.create_index(
        "campaign_answers_by_campaign_id_holder_answered_at",
        "campaign_answers",
        ["campaign_id", "holder", "answered_at"],
    )
    op.create_table(
        "campaign_batches",
        sa.Column("campaign_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("wanted", sa.Integer(), nullable=False),
        sa.Column("with_audit", sa.Boolean(), nullable=False),
        sa.Column("query_ids", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["campaign_id"],
            ["campaigns.id"],
            name="campaign_batches_to_campaigns",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("campaign_id", "id", name="campaign_batches_key"),
    )
