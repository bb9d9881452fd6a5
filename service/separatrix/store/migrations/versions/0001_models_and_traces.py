"""Datasets, models, their traces and their jobs."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        Column("id", String, primary_key=True),
        Column("kept", Boolean, nullable=False),
        Column("summary", LargeBinary, nullable=False),
    )
    op.create_table(
        "models",
        Column("id", String, primary_key=True),
        Column("name", String, unique=True),
        Column("version", Integer, nullable=False),
        Column("status", String, nullable=False),
        Column("progress", Float, nullable=False),
        Column("dataset_id", String, ForeignKey("datasets.id"), index=True),
        Column("summary", LargeBinary, nullable=False),
    )
    op.create_table(
        "pieces",
        Column("owner", String, primary_key=True),
        Column("kind", String, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "segments",
        Column("model_id", String, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("dataset_id", String, ForeignKey("datasets.id"), nullable=False, index=True),
        Column("settings", LargeBinary, nullable=False),
        Column("initial", LargeBinary),
        Column("key", String),
        Column("digest", String),
    )
    op.create_index("ix_segments_key", "segments", ["model_id", "key"], unique=True)
    op.create_table(
        "jobs",
        Column("model_id", String, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
        Column("request", LargeBinary, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("holder", String),
        Column("held_until", Float, nullable=False),
    )
    op.create_table(
        "chunks",
        Column("model_id", String, ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
        Column("plane", Integer, primary_key=True),
        Column("last_step", BigInteger, primary_key=True),
        Column("version", Integer, nullable=False),
        Column("steps", BigInteger, nullable=False),
        Column("first_epoch", BigInteger, nullable=False),
        Column("last_epoch", BigInteger, nullable=False),
        Column("counts", LargeBinary, nullable=False),
        Column("log", LargeBinary, nullable=False),
    )
    op.create_index("ix_chunks_epoch", "chunks", ["model_id", "plane", "last_epoch"])
