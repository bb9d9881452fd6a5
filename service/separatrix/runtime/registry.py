"""Finds models by id or name, mostly without SQL."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from separatrix.errors import Conflict
from separatrix.memory import reserve
from separatrix.model.model import Model
from separatrix.model.snapshot import Snapshot
from separatrix.runtime.admission import MemoryBudget
from separatrix.runtime.cache import Cache
from separatrix.store import models, pieces
from separatrix.store.database import Database
from separatrix.store.models import ModelRecord

# How long a reference is trusted. It bounds how late this process sees a change that another one made.
FRESH_SECONDS = 0.5
_MOST_REFERENCES = 10_000


@dataclass(frozen=True, eq=False)
class StoredModel(Model):
    id: str
    stored_bytes: int

    @property
    def version(self) -> int:
        return self.snapshot.version

    @property
    def nbytes(self) -> int:
        """Numbers and names take about six times as much memory as objects as they do in JSON."""
        return 6 * self.stored_bytes + 4096

    @cached_property
    def longest_label(self) -> int:
        return max(len(str(label).encode()) for label in self.preprocessor.classes)


def not_ready(record: ModelRecord) -> Conflict:
    remedy = "GET it to see the error" if record.status == "failed" else "GET it until its status is ready"
    return Conflict("model_not_ready", f"The status of model {record.id} is {record.status}. {remedy}.")


class Registry:
    def __init__(self, database: Database, cache: Cache, memory: MemoryBudget) -> None:
        self._database = database
        self._models = cache
        self._memory = memory
        self._references: dict[str, tuple[str, float]] = {}
        self._renewed: dict[str, float] = {}
        self._renewals = ThreadPoolExecutor(1, "renewal")

    def peek(self, reference: str) -> StoredModel | None:
        """Never blocks, so it may run on the event loop."""
        id, until = self._references.get(reference, ("", 0.0))
        seconds_left = until - time.monotonic()
        if seconds_left <= 0:
            return None
        if seconds_left < FRESH_SECONDS / 2 and self._renewed.get(reference) != until:
            # Renewing it ahead of time spares a steady stream of predictions the wait for the database.
            self._renewed[reference] = until
            self._renewals.submit(self.get, reference)
        model: StoredModel | None = self._models.peek((id,))
        return model

    def get(self, reference: str) -> StoredModel:
        # If this process changes a model during the look-up, it drops this dictionary, and the result with it.
        references = self._references
        now = time.monotonic()
        with self._database.read() as tx:
            record = models.get(tx, reference)
        model = self.load(record)
        if len(references) >= _MOST_REFERENCES:
            references.clear()
            self._renewed.clear()
        references[reference] = (record.id, now + FRESH_SECONDS)
        return model

    def load(self, record: ModelRecord) -> StoredModel:
        if record.status != "ready":
            raise not_ready(record)
        key = (record.id,)
        return self._models.get(key, lambda: self._read(record.id), lambda cached: cached.version >= record.version)

    def _read(self, id: str) -> StoredModel:
        """Many requests may be waiting for it, so it has a reservation of its own."""
        with self._database.read() as tx:
            stored = b"".join(pieces.get(tx, id, "snapshot"))
        if not stored:
            raise models.missing(id)
        with self._memory.reservation() as reservation:
            reservation.run(lambda: reserve("Loading the model", 8 * len(stored)))
            return StoredModel(Snapshot.model_validate_json(stored), id, len(stored))

    def changed(self, id: str) -> None:
        """Call it once a change to a model or its name is stored."""
        self._models.forget([id])
        self._references = {}
