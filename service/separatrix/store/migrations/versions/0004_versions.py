"""The versions that a model has learned, as differences and occasional whole snapshots."""

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, LargeBinary, String

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "versions",
        Column("model_id", String, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
        Column("is_whole", Boolean, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )
