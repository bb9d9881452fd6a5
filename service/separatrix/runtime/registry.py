"""Finds models by id or name, mostly without SQL."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import zstandard

from separatrix.common.errors import Conflict, NotFound
from separatrix.common.memory import export_bytes, reserve
from separatrix.limits import MB
from separatrix.model.difference import Difference, applied
from separatrix.model.model import Model
from separatrix.model.snapshot import Snapshot
from separatrix.runtime.admission import MemoryBudget
from separatrix.runtime.cache import Cache
from separatrix.store import models, pieces, versions
from separatrix.store.database import Database
from separatrix.store.models import ModelRecord
from separatrix.store.versions import VersionRecord

# A look-up by id or name is cached this long, so a change by another process is seen within this time.
FRESH_SECONDS = 0.5
_MOST_REFERENCES = 10_000
# A full snapshot is stored every this many versions, or sooner if the differences since the last one are larger.
WHOLE_EVERY = 500


@dataclass(frozen=True, eq=False)
class StoredModel(Model):
    id: str
    stored_bytes: int  # This is about the size of its snapshot.
    difference_bytes: int = 0  # This is the size of the differences stored since the last full snapshot.

    @property
    def version(self) -> int:
        return self.snapshot.version

    @property
    def nbytes(self) -> int:
        """Estimate the model's memory. Python objects take up to six times as much as the same values in JSON."""
        return 6 * self.stored_bytes + 4096

    @cached_property
    def longest_label(self) -> int:
        return max(len(str(label).encode()) for label in self.preprocessor.classes)

    def followed_by(self, model: Model, difference: Difference) -> tuple[Self, VersionRecord]:
        """Return the next version, and what to store of it."""
        packed = difference.packed()
        later = self.later(model, len(packed))
        is_due = later.version % WHOLE_EVERY == 0 or later.difference_bytes > max(MB, later.stored_bytes)
        if self.snapshot.state and not is_due:  # A difference needs a stored training state to apply to.
            return later, VersionRecord(later.version, packed)
        return later.followed_by_whole(model, packed)

    def followed_by_whole(self, model: Model, difference: bytes = b"") -> tuple[Self, VersionRecord]:
        """Return the next version, and its whole snapshot to store."""
        reserve("Writing the snapshot", export_bytes(self.stored_bytes))
        text = model.snapshot.model_dump_json().encode()
        record = VersionRecord(model.snapshot.version, difference, zstandard.compress(text, 1))
        return self._holding(model, len(text), 0), record

    def later(self, model: Model, difference_bytes: int) -> Self:
        """Return a later version of this model, which differences of this size lead to."""
        added = model.preprocessor.feature_map.width - self.preprocessor.feature_map.width
        stored_bytes = self.stored_bytes + added * (40 + 60 * len(model.snapshot.hyperplanes))
        return self._holding(model, stored_bytes, self.difference_bytes + difference_bytes)

    def _holding(self, model: Model, stored_bytes: int, difference_bytes: int) -> Self:
        return type(self)(
            model.snapshot,
            self.id,
            stored_bytes,
            difference_bytes,
            known_weights=model.known_weights,
            known_state=model.known_state,
        )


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
        """Return the cached model if its look-up is still fresh, or else None. This is safe on the event loop."""
        id, until = self._references.get(reference, ("", 0.0))
        seconds_left = until - time.monotonic()
        if seconds_left <= 0:
            return None
        if seconds_left < FRESH_SECONDS / 2 and self._renewed.get(reference) != until:
            # Refresh the look-up early, so that a steady stream of predictions never waits for the database.
            self._renewed[reference] = until
            self._renewals.submit(self.get, reference)
        model: StoredModel | None = self._models.peek((id,))
        return model

    def get(self, reference: str) -> StoredModel:
        # `changed` replaces this dictionary, so a look-up that overlaps a change does not cache its stale result.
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
        return self._models.get(
            key,
            lambda: self.read(record.id, record.version, self._models.peek(key)),
            lambda cached: cached.version >= record.version,
        )

    def read(self, id: str, version: int, known: StoredModel | None = None) -> StoredModel:
        """Build a version from the store. It starts from the `known` version where that saves work.

        Many requests may be waiting for the same load, so the load has a memory reservation of its own.
        """
        with self._database.read() as tx:
            whole = versions.latest_whole(tx, id, version) if version > 1 else None
        is_useful = known is not None and (whole or 0) <= known.version <= version
        model = known if known and is_useful else self.read_whole(id, whole)
        if model.version > version:
            raise NotFound(
                "version_not_found",
                f"Version {version} was not kept: the model was imported later, or an earlier release learned it. "
                f"The first version that is kept is {model.version}.",
            )
        if model.version == version:
            return model
        with self._database.read() as tx:
            stored = versions.differences(tx, id, model.version + 1, version)
        if len(stored) != version - model.version:
            raise models.missing(id)
        size = sum(map(len, stored))

        def catch_up() -> StoredModel:
            reserve("Loading the model", 8 * size + 2 * model.stored_bytes)
            return model.later(applied(model, list(map(Difference.unpacked, stored))), size)

        with self._memory.reservation() as reservation:
            return reservation.run(catch_up)

    def read_whole(self, id: str, version: int | None = None) -> StoredModel:
        """Read the full snapshot of `version`, or by default that of the first stored version."""
        with self._database.read() as tx:
            stored = versions.snapshot(tx, id, version) if version else b"".join(pieces.get(tx, id, "snapshot"))
        if not stored:
            raise models.missing(id)
        text = zstandard.decompress(stored) if version else stored
        with self._memory.reservation() as reservation:
            reservation.run(lambda: reserve("Loading the model", 8 * len(text)))
            return StoredModel(Snapshot.model_validate_json(text), id, len(text))

    def keep(self, model: StoredModel) -> None:
        """Cache a version that has just been stored, so that this process need not read it back."""
        if model.nbytes > self._models.max_bytes:
            self.changed(model.id)
        else:
            self._models.get((model.id,), lambda: model, lambda cached: cached.version >= model.version)

    def changed(self, id: str) -> None:
        """Drop the cached model and all cached look-ups. Call this after storing a change to a model or its name."""
        self._models.forget([id])
        self._references = {}
