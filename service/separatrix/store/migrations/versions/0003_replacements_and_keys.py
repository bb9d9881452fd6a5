"""The model that a name was taken from, and the Idempotency-Key of a training request."""

from alembic import op
from sqlalchemy import Column, String

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in "replaced_id", "key", "digest":
        op.add_column("models", Column(name, String))
    op.create_index("ix_models_key", "models", ["key"], unique=True)
