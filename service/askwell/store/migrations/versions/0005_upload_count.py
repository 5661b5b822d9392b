"""Count how often each data set was uploaded."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    count = sa.Column("upload_count", sa.Integer(), server_default="1", nullable=False)
    op.add_column("datasets", count)
