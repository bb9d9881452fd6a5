"""A client for the HTTP API. It does not load the engine."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypedDict, cast, overload
from urllib.parse import quote

import httpx

from separatrix.client.answers import (
    Effects,
    Evaluation,
    Label,
    ModelSummary,
    ModelView,
    Notice,
    Predictions,
    Separability,
    TraceStep,
)
from separatrix.client.payloads import Data, as_json, feedback, labelled, unlabelled

DEFAULT_URL = "http://localhost:8000"


class Learned(TypedDict):
    """The part of a model that `learn` always gives."""

    id: str
    version: int
    warnings: list[Notice]


Reference = str | ModelSummary | Learned  # A model's id or name, or the model itself.


class ServiceError(Exception):
    """The service refused, or a fit failed."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(code, message, status)
        self.code = code
        self.message = message
        self.status = status

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class Unreachable(ServiceError):
    """The server could not be reached, or did not answer."""


class Csv(NamedTuple):
    """Predictions as a file for a spreadsheet."""

    content: bytes
    warnings: list[str]  # These are only the codes. `predict` gives their messages too.


class Client:
    """A client for one server. `url` and `api_key` default to SEPARATRIX_URL and SEPARATRIX_API_KEY.

    Data is a path, a data frame, a numpy array, a sparse matrix, or a list of lists or of dictionaries. Other keyword
    arguments are the API's own fields, such as `target`, `name`, `ignore` or `delimiter`.
    """

    def __init__(self, url: str | None = None, api_key: str | None = None, timeout: float | None = None) -> None:
        url = url or os.environ.get("SEPARATRIX_URL") or DEFAULT_URL
        base = httpx.URL(url if "://" in url else f"http://{url}")
        key = api_key or os.environ.get("SEPARATRIX_API_KEY")
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=5),
            trust_env=base.host not in ("localhost", "127.0.0.1", "::1"),  # Local requests bypass any proxy.
        )

    def train(
        self,
        data: Data = None,
        y: Any = None,
        *,
        algorithm: str | None = None,
        options: Mapping[str, Any] | None = None,
        threshold: float | Mapping[str, Any] | None = None,
        time_column: str | Literal[False] | None = None,
        progress: Callable[[float], object] | None = None,
        key: str | None = None,
        **fields: Any,
    ) -> ModelView:
        """Train a model and return it. `threshold` is a probability, or a goal such as `{"recall": 0.8}`.

        `time_column` says when each row arose. It is found from the data, unless it is a name or False.
        With `progress`, the fit runs as a job and that function is called with its progress, from 0 to 1.
        A call that repeats a `key` returns the first one's model, so it is safe to retry.
        """
        fields |= {"algorithm": algorithm, "options": options, "threshold": threshold, "time_column": time_column}
        with labelled(data, y, fields) as body:
            body["headers"] |= {"Prefer": "respond-async"} if progress else {}
            body["headers"] |= {"Idempotency-Key": key} if key else {}
            model: ModelView = self.request("POST", "/models", **body).json()
        return self._wait(model, progress)

    def predict(
        self,
        model: Reference,
        data: Data,
        *,
        explain: bool = False,
        threshold: float | None = None,
        include: Sequence[str] | None = None,
        step: int | None = None,
        **fields: Any,
    ) -> Predictions:
        """Predict labels. `include` names the input columns to copy into the answer, by default the id columns."""
        query = {"explain": explain or None, "threshold": threshold, "include": include, "step": step}
        return cast(Predictions, self._predict(model, data, query, fields, "application/json").json())

    def predict_csv(
        self,
        model: Reference,
        data: Data,
        *,
        explain: bool = False,
        threshold: float | None = None,
        include: Sequence[str] | None = None,
        step: int | None = None,
        **fields: Any,
    ) -> Csv:
        """Predict as `predict` does, and return CSV with a line for each row."""
        query = {"explain": explain or None, "threshold": threshold, "include": include, "step": step}
        response = self._predict(model, data, query, fields, "text/csv")
        return Csv(response.content, response.headers.get_list("separatrix-warnings", split_commas=True))

    def evaluate(
        self, model: Reference, data: Data = None, y: Any = None, *, threshold: float | None = None, **fields: Any
    ) -> Evaluation:
        with labelled(data, y, fields) as body:
            response = self.request("POST", path_of(model, "/evaluate"), {"threshold": threshold}, **body)
        return cast(Evaluation, response.json())

    @overload
    def learn(
        self, model: Reference, data: Data = None, y: Any = None, *, minimal: Literal[False] = False, **fields: Any
    ) -> ModelView: ...

    @overload
    def learn(self, model: Reference, data: Data = None, y: Any = None, *, minimal: bool, **fields: Any) -> Learned: ...

    def learn(
        self,
        model: Reference,
        data: Data = None,
        y: Any = None,
        *,
        key: str | None = None,
        minimal: bool = False,
        **fields: Any,
    ) -> Learned:
        """Update a model with labelled rows. A call that repeats a `key` changes nothing, so it is safe to retry.

        With `minimal`, the answer holds only `id`, `version` and `warnings`, however large the model is.
        """
        with feedback(data, y, fields) as body:
            body["headers"] |= {"Idempotency-Key": key} if key else {}
            body["headers"] |= {"Prefer": "return=minimal"} if minimal else {}
            return cast(Learned, self.request("POST", path_of(model, "/learn"), **body).json())

    def trace(
        self, model: Reference, *, offset: int = 0, label: Label | None = None, **query: Any
    ) -> Iterator[TraceStep]:
        """Yield every step from `offset` on, fetched page by page."""
        query = {"limit": 1000, "offset": offset, "label": label, **query}
        return self._pages(path_of(model, "/trace"), "steps", query)

    def separability(self, model: Reference, label: Label | None = None) -> Separability:
        return cast(Separability, self.request("GET", path_of(model, "/separability"), {"label": label}).json())

    def effects(self, model: Reference, label: Label | None = None) -> Effects:
        """Return the effect of each column on the score, most important first."""
        return cast(Effects, self.request("GET", path_of(model, "/effects"), {"label": label}).json())

    def plot(self, model: Reference, kind: str, *, format: str = "svg", **query: Any) -> bytes:
        """Return an SVG or PNG image. Other keyword arguments go to the route: `column`, `label` and `step`."""
        return self.request("GET", path_of(model, "/plot"), {"kind": kind, "format": format, **query}).content

    def sql(
        self, model: Reference, *, table: str | None = None, schema: str | None = None, dialect: str | None = None
    ) -> str:
        """Return a SELECT that scores the rows of `table`, for `sqlite` or `postgresql`."""
        query = {"table": table, "schema": schema, "dialect": dialect}
        return self.request("GET", path_of(model, "/sql"), query).text

    def onnx(self, model: Reference, *, probabilities: bool = False) -> bytes:
        return self.request("GET", path_of(model, "/onnx"), {"probabilities": probabilities or None}).content

    def snapshot(self, model: Reference, *, version: int | None = None) -> bytes:
        """Return the whole model as JSON, which `import_model` accepts. The default is the latest version."""
        return self.request("GET", path_of(model, "/snapshot"), {"version": version}).content

    def import_model(self, snapshot: bytes | str | os.PathLike[str], *, name: str | None = None) -> ModelView:
        """Store a snapshot, or the one at a path, as a new model."""
        content = snapshot if isinstance(snapshot, bytes) else Path(snapshot).read_bytes()
        response = self.request("POST", "/models/import", {"name": name}, files={"file": ("snapshot", content)})
        return cast(ModelView, response.json())

    def model(self, model: Reference) -> ModelView:
        """Fetch a model. Until its status is `ready`, only the fields of a summary are there."""
        return cast(ModelView, self.request("GET", path_of(model)).json())

    def models(self) -> Iterator[ModelSummary]:
        return self._pages("/models", "items", {})

    def rename(self, model: Reference, name: str | None, *, replace: bool = False) -> ModelView:
        body = as_json({"name": name, "replace": replace})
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

    def request(self, method: str, path: str, params: Mapping[str, Any] | None = None, **body: Any) -> httpx.Response:
        """Send a request to any route. Raise ServiceError if it fails, as the other methods do."""
        query = {name: value for name, value in (params or {}).items() if value is not None}
        try:
            response = self._http.request(method, path, params=query or None, **body)
        except httpx.TransportError as error:
            message = f"No server answers at {self._http.base_url}: {error}. `separatrix serve` starts one."
            raise Unreachable("unreachable", message) from error
        if response.is_success:
            return response
        if response.headers.get("content-type") != "application/problem+json":
            raise ServiceError("http_error", f"{response.url} answered {response.status_code}.", response.status_code)
        raise ServiceError(response.json()["code"], response.json()["detail"], response.status_code)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _predict(
        self, model: Reference, data: Data, query: Mapping[str, Any], fields: Mapping[str, Any], media_type: str
    ) -> httpx.Response:
        with unlabelled(data, fields) as body:
            body["headers"] |= {"Accept": media_type}
            return self.request("POST", path_of(model, "/predict"), query, **body)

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

    def _wait(self, model: ModelView, progress: Callable[[float], object] | None) -> ModelView:
        """Poll until a fit ends. Delete the model if the fit fails or is interrupted, as a synchronous fit would."""
        pause = 0.02
        try:
            while model["status"] in ("queued", "training"):
                time.sleep(pause := min(1.5 * pause, 0.4))
                model = self.model(model)
                if progress:
                    progress(model["progress"])
        except KeyboardInterrupt:
            self.delete(model)
            raise
        if error := model.get("error"):
            self.delete(model)
            raise ServiceError(error["code"], error["detail"])
        return model

    def _pages(self, path: str, field: str, query: Mapping[str, Any]) -> Iterator[Any]:
        while True:
            page = self.request("GET", path, query).json()
            yield from page[field]
            if not page["next"]:
                return
            query = httpx.URL(page["next"]).params  # Only the query is used, since a proxy may change the host.


def path_of(model: Reference, route: str = "") -> str:
    return f"/models/{quote(model if isinstance(model, str) else model['id'], safe='')}{route}"
