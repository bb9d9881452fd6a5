"""Datasets that consist of several files."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, String

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "parts",
        Column("dataset_id", String, ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("owner", String, nullable=False, index=True),
        Column("rows", BigInteger, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":  # Its compression would make storing a dataset four times as slow.
        op.execute("ALTER TABLE pieces ALTER COLUMN data SET STORAGE EXTERNAL")
