"""Live labelling."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "campaigns",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("classes", sa.JSON(), nullable=False),
        sa.Column("from_file", sa.JSON(), nullable=False),
        sa.Column("repeats", sa.Integer(), nullable=False),
        sa.Column("expire_seconds", sa.Double(), nullable=False),
        sa.Column("is_quick", sa.Boolean(), nullable=False),
        sa.Column("rounds", sa.Integer(), server_default="0", nullable=False),
        sa.Column("epoch", sa.Integer(), server_default="0", nullable=False),
        sa.Column("revision", sa.Integer(), server_default="1", nullable=False),
        sa.Column("prepared_revision", sa.Integer(), server_default="0", nullable=False),
        sa.Column("round_size", sa.Integer(), server_default="1", nullable=False),
        sa.Column("reserve_wanted", sa.Integer(), nullable=False),
        sa.Column("is_drained", sa.Boolean(), nullable=False),
        sa.Column("handed", sa.Integer(), server_default="0", nullable=False),
        sa.Column("audits_handed", sa.Integer(), server_default="0", nullable=False),
        sa.Column("report", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lease", sa.Text(), nullable=True),
        sa.Column("losses", sa.Integer(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="campaigns_to_datasets"),
        sa.PrimaryKeyConstraint("id", name="campaigns_key"),
    )
    op.create_index("campaigns_by_dataset_id", "campaigns", ["dataset_id"], unique=False)
    op.create_table(
        "campaign_queries",
        sa.Column("campaign_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("shelf", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("votes", sa.Integer(), server_default="0", nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("round", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["campaign_id"],
            ["campaigns.id"],
            name="campaign_queries_to_campaigns",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("campaign_id", "id", name="campaign_queries_key"),
    )
    op.create_index(
        "campaign_queries_by_campaign_id_round",
        "campaign_queries",
        ["campaign_id", "round"],
        unique=False,
    )
    op.create_index(
        "campaign_queries_by_campaign_id_votes",
        "campaign_queries",
        ["campaign_id", "votes"],
        unique=False,
    )
    op.create_table(
        "campaign_answers",
        sa.Column("campaign_id", sa.Text(), nullable=False),
        sa.Column("query_id", sa.Text(), nullable=False),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("answered_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["campaign_id", "query_id"],
            ["campaign_queries.campaign_id", "campaign_queries.id"],
            name="campaign_answers_to_campaign_queries",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "campaign_id", "query_id", "annotator", name="campaign_answers_key"
        ),
    )
    op.create_index(
        "campaign_answers_by_campaign_id_annotator_answered_at",
        "campaign_answers",
        ["campaign_id", "annotator", "answered_at"],
        unique=False,
    )
