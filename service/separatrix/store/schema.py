"""The tables. Documents and arrays are opaque bytes here: their formats belong to the modules that write them."""

import secrets
import threading
import time
from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
)

metadata = MetaData()

datasets = Table(
    "datasets",
    metadata,
    Column("id", String, primary_key=True),
    Column("kept", Boolean, nullable=False),  # If false, it is deleted with the last model that uses it.
    Column("summary", LargeBinary, nullable=False),
)

# The files that an appended dataset consists of. A dataset that is not listed here is its own only part.
parts = Table(
    "parts",
    metadata,
    Column("dataset_id", ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("owner", String, nullable=False, index=True),  # The part's pieces are stored under this dataset's id.
    Column("rows", BigInteger, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, unique=True),
    Column("version", Integer, nullable=False),
    Column("status", String, nullable=False),
    Column("progress", Float, nullable=False),
    Column("dataset_id", ForeignKey("datasets.id"), index=True),
    Column("summary", LargeBinary, nullable=False),
    Column("replaced_id", String),  # The model that this one took its name from. It may have been deleted since.
    Column("key", String),  # This is the training request's Idempotency-Key.
    Column("digest", String),  # This is a hash of that request.
    Index("ix_models_key", "key", unique=True),
)

# The training that a queued model is waiting for.
jobs = Table(
    "jobs",
    metadata,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("request", LargeBinary, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("holder", String),
    Column("held_until", Float, nullable=False),  # Seconds since 1970.
)

# Large values, in order: a dataset's rows and description, and a model's first snapshot and held-out scores.
# `staging.py` also keeps its marks here.
pieces = Table(
    "pieces",
    metadata,
    Column("owner", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Each learned version's difference from the one before, and for some versions a full snapshot, both cut into pieces.
versions = Table(
    "versions",
    metadata,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("is_whole", Boolean, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The part of a trace that one version of a model added.
segments = Table(
    "segments",
    metadata,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("dataset_id", ForeignKey("datasets.id"), nullable=False, index=True),
    Column("settings", LargeBinary, nullable=False),
    Column("initial", LargeBinary),  # The starting weights, if no stored version provides them.
    Column("key", String),  # This is the request's Idempotency-Key.
    Column("digest", String),  # This is a hash of the request's data.
    Index("ix_segments_key", "model_id", "key", unique=True),
)

chunks = Table(
    "chunks",
    metadata,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("plane", Integer, primary_key=True),
    Column("last_step", BigInteger, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("steps", BigInteger, nullable=False),
    Column("first_epoch", BigInteger, nullable=False),
    Column("last_epoch", BigInteger, nullable=False),
    Column("counts", LargeBinary, nullable=False),
    Column("log", LargeBinary, nullable=False),
    Index("ix_chunks_epoch", "model_id", "plane", "last_epoch"),
)


_id_lock = threading.Lock()
_last_id_time = 0


def new_id() -> str:
    """Return 32 hex digits: the time, so that ids sort by age, and then 64 random bits."""
    global _last_id_time
    with _id_lock:
        _last_id_time = max(time.time_ns(), _last_id_time + 1)  # The clock of Windows may stand still for 16 ms.
        return f"{_last_id_time:016x}{secrets.token_hex(8)}"


def created_at(id: str) -> datetime:
    return datetime.fromtimestamp(int(id[:16], 16) / 1e9, UTC)
