"""The client's methods that fetch, change, copy and delete stored models."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from separatrix.client.answers import ModelSummary, ModelView
from separatrix.client.connection import Connection, Reference, ServiceError, path_of
from separatrix.client.payloads import as_json


class Catalogue(Connection):
    def model(self, model: Reference) -> ModelView:
        """Fetch a model. Until its status is `ready`, only the fields of a summary are there."""
        return cast(ModelView, self.request("GET", path_of(model)).json())

    def models(self) -> Iterator[ModelSummary]:
        return self._pages("/models", "items", {})

    def rename(self, model: Reference, name: str | None, *, replace: bool = False) -> ModelView:
        body = as_json({"name": name, "replace": replace})
        return cast(ModelView, self.request("PATCH", path_of(model), **body).json())

    def set_threshold(self, model: Reference, threshold: float | Mapping[str, Any] | None) -> ModelView:
        """Make a version with another threshold: a probability, a goal such as `{"recall": 0.8}`, or None for 0.5."""
        body = as_json({"threshold": dict(threshold) if isinstance(threshold, Mapping) else threshold})
        return cast(ModelView, self.request("PATCH", path_of(model), **body).json())

    def rollback(self, name: Reference, *, version: int | None = None) -> ModelView:
        """Give the name back to the model that it was taken from, or else to a copy of this `version` of its model.

        The model that loses the name is kept, so another rollback undoes this one.
        """
        current = self.model(name)
        if current["name"] is None:
            raise ServiceError("unnamed_model", f"Model {current['id']} has no name, and a rollback moves a name.")
        if version is None:
            return self.rename(self._replaced_by(current), current["name"], replace=True)
        copy = self.import_model(self.snapshot(current, version=version))
        return self.rename(copy, current["name"], replace=True)

    def delete(self, model: Reference) -> None:
        self.request("DELETE", path_of(model))

    def snapshot(self, model: Reference, *, version: int | None = None) -> bytes:
        """Return the whole model as JSON, which `import_model` accepts. The default is the latest version."""
        return self.request("GET", path_of(model, "/snapshot"), {"version": version}).content

    def import_model(self, snapshot: bytes | str | os.PathLike[str], *, name: str | None = None) -> ModelView:
        """Store a snapshot, or the one at a path, as a new model."""
        content = snapshot if isinstance(snapshot, bytes) else Path(snapshot).read_bytes()
        response = self.request("POST", "/models/import", {"name": name}, files={"file": ("snapshot", content)})
        return cast(ModelView, response.json())

    def _replaced_by(self, current: ModelView) -> ModelView:
        id = current["replaced_id"]
        if id is None:
            message = f"{current['name']!r} replaced no model. It is at version {current['version']}."
            raise ServiceError("nothing_replaced", f"{message} To undo feedback, give the version to go back to.")
        try:
            previous = self.model(id)
        except ServiceError as error:
            if error.code != "model_not_found":
                raise
            message = f"Model {id}, which {current['name']!r} replaced, has been deleted."
            raise ServiceError(error.code, message, error.status) from None
        if previous["name"] is not None:
            message = f"Model {id} is now named {previous['name']!r}, and would lose that name. Remove it first."
            raise ServiceError("name_in_use", message)
        return previous
