"""Encodings of texts and images, and the requests for them."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _reference(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    name = f"{table}_to_{target}"
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "encodings",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("pinned", sa.JSON(), nullable=False),
        sa.Column("rows", sa.Integer(), nullable=False),
        sa.Column("encoded_rows", sa.Integer(), server_default="0", nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="encodings_key"),
        _reference("encodings", "dataset_id", "datasets"),
    )
    op.create_index("encodings_by_dataset_id", "encodings", ["dataset_id"])
    op.create_table(
        "encoding_chunks",
        sa.Column("encoding_id", sa.Text(), nullable=False),
        sa.Column("first_row", sa.Integer(), nullable=False),
        sa.Column("end_row", sa.Integer(), nullable=False),
        sa.Column("lease", sa.Text()),
        sa.Column("views", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("encoding_id", "first_row", name="encoding_chunks_key"),
        _reference("encoding_chunks", "encoding_id", "encodings"),
    )
    op.create_table(
        "encoding_phrases",
        sa.Column("encoding_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("encoding_id", "digest", name="encoding_phrases_key"),
        _reference("encoding_phrases", "encoding_id", "encodings"),
    )
    op.create_table(
        "encoding_requests",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("experiment_id", sa.Text()),
        sa.Column("campaign_id", sa.Text()),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("phrases", sa.JSON(), nullable=False),
        sa.Column("may_fall_back", sa.Boolean(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("encoding_id", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.PrimaryKeyConstraint("job_id", "dataset_id", "model", name="encoding_requests_key"),
        _reference("encoding_requests", "experiment_id", "experiments"),
        _reference("encoding_requests", "campaign_id", "campaigns"),
        sa.ForeignKeyConstraint(
            ["encoding_id"], ["encodings.id"], name="encoding_requests_to_encodings"
        ),
    )
