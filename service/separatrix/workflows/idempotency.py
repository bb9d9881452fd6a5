"""The Idempotency-Key of a training request. It is stored with the model, and is free again once that is deleted."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import orjson
from sqlalchemy import Connection

from separatrix.common.errors import Invalid
from separatrix.common.schema import Schema
from separatrix.store import models
from separatrix.tables.table import ReadOptions
from separatrix.workflows.uploads import Upload


@dataclass(frozen=True)
class TrainingKey:
    """An Idempotency-Key and a hash of its request. Without a key, the methods find nothing and store nothing."""

    key: str | None = None
    digest: str | None = None

    @classmethod
    def of(cls, key: str | None, request: Schema | dict[str, Any], upload: Upload | None) -> Self:
        """A request with `like` is given as it was sent, since that model may have changed by the time of a retry."""
        if key is None:
            return cls()
        reading = set(ReadOptions.model_fields)  # These count only with a file.
        sent = request if isinstance(request, dict) else request.model_dump(mode="json", exclude=reading)
        if sent is not request and sent["time_column"] is None:
            del sent["time_column"]  # The keys that an earlier release stored were hashed without it.
        fields = [sent, upload.options.model_dump(exclude_unset=sent is request) if upload else None]
        digest = hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS))
        digest.update(upload.data if upload else b"")
        return cls(key, digest.hexdigest())

    def earlier(self, tx: Connection, *, lock: bool = False) -> str | None:
        """Return the id of the model that this request has made already."""
        found = models.find_by_key(tx, self.key, lock=lock) if self.key else None
        if found is None:
            return None
        id, digest = found
        if digest != self.digest:
            message = f"This Idempotency-Key was used for another request, which made model {id}. Give each its own."
            raise Invalid("idempotency_key_reused", message)
        return id

    def store(self, tx: Connection, id: str) -> None:
        if self.key:
            models.change(tx, id, key=self.key, digest=self.digest)
