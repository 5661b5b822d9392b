"""What each trial's last model relied on. Earlier trials do not say."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("trials", sa.Column("reliance", sa.JSON(none_as_null=True), nullable=True))
