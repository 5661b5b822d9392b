"""Leased tasks, and each experiment's queue and priority.

Trials that were running are queued again. Recovery then sends tasks for all unfinished work.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "tasks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("lane", sa.Integer()),
        sa.Column("parent", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON()),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("sent_at", sa.Double(), nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("run_again", sa.Boolean(), nullable=False),
        sa.Column("losses", sa.Integer(), server_default="0", nullable=False),
        sa.Column("cancelled_at", sa.Double()),
        sa.PrimaryKeyConstraint("id", name="tasks_key"),
        sa.UniqueConstraint("kind", "subject", "lane", name="tasks_unique_kind_subject_lane"),
    )
    op.add_column(
        "experiments", sa.Column("queue", sa.Text(), server_default="askwell", nullable=False)
    )
    op.add_column(
        "experiments", sa.Column("priority", sa.Text(), server_default="normal", nullable=False)
    )
    op.add_column("workers", sa.Column("queues", sa.JSON()))
    dropped = {
        "experiments": ["served_at"],
        "datasets": ["lease", "losses"],
        "campaigns": ["lease", "losses"],
        "workers": ["lease", "job", "subject"],
    }
    for table, columns in dropped.items():
        for column in columns:
            op.drop_column(table, column)
    op.execute("DELETE FROM workers")
    op.execute("UPDATE trials SET status = 'queued', lease = NULL WHERE status = 'running'")
