"""The score of a constant guess beside each curve. Earlier trials have none."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("curves", sa.Column("constant", sa.Double(), nullable=True))
