"""A client for the HTTP API. It does not load the engine."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, cast, overload

import httpx

from separatrix.client.answers import (
    Effects,
    Evaluation,
    Label,
    ModelDrift,
    ModelView,
    Predictions,
    Separability,
    TraceStep,
)
from separatrix.client.catalogue import Catalogue
from separatrix.client.connection import DEFAULT_URL, Learned, Reference, ServiceError, Unreachable, name_of, path_of
from separatrix.client.payloads import RESET, Data, feedback, labelled, parse_large, unlabelled

__all__ = ["DEFAULT_URL", "Client", "Csv", "Learned", "Reference", "ServiceError", "Unreachable", "path_of"]


class Csv(NamedTuple):
    """Predictions as a file for a spreadsheet."""

    content: bytes
    warnings: list[str]  # These are only the codes. `predict` gives their messages too.


class Client(Catalogue):
    """A client for one server. `url` and `api_key` default to SEPARATRIX_URL and SEPARATRIX_API_KEY.

    Data is a path, a data frame, a numpy array, a sparse matrix, or a list of lists or of dictionaries. Other keyword
    arguments are the API's own fields, such as `target`, `name`, `ignore` or `delimiter`.
    """

    def train(
        self,
        data: Data = None,
        y: Any = None,
        *,
        like: Reference | None = None,
        reset: Sequence[str] = (),
        algorithm: str | None = None,
        options: Mapping[str, Any] | None = None,
        threshold: float | Mapping[str, Any] | None = None,
        time_column: str | Literal[False] | None = None,
        progress: Callable[[float], object] | None = None,
        key: str | None = None,
        **fields: Any,
    ) -> ModelView:
        """Train a model and return it. `threshold` is a probability, or a goal such as `{"recall": 0.8}`.

        The request of the model `like` gives the defaults, except for the fields named in `reset`.
        A field that is None is left out, and so does not reset one.
        `time_column` says when each row arose. It is found from the data, unless it is a name or False.
        With `progress`, the fit runs as a job and that function is called with its progress, from 0 to 1.
        A call that repeats a `key` returns the first one's model, so it is safe to retry.
        """
        fields |= {"algorithm": algorithm, "options": options, "threshold": threshold, "time_column": time_column}
        if like is not None:
            names = [reset] if isinstance(reset, str) else reset
            fields |= {"like": name_of(like)} | {name: RESET for name in names if fields.get(name) is None}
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
        return cast(Predictions, parse_large(self._predict(model, data, query, fields, "application/json").content))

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
        self,
        model: Reference,
        data: Data = None,
        y: Any = None,
        *,
        threshold: float | None = None,
        by: str | None = None,
        against: Reference | None = None,
        **fields: Any,
    ) -> Evaluation:
        """Measure a model on labelled rows. `by` adds slices by a column, and `against` compares another model."""
        query = {"threshold": threshold, "by": by, "against": None if against is None else name_of(against)}
        with labelled(data, y, fields) as body:
            response = self.request("POST", path_of(model, "/evaluate"), query, **body)
        return cast(Evaluation, response.json())

    def drift(self, model: Reference, data: Data, **fields: Any) -> ModelDrift:
        """Compare rows with the training rows, column by column. They need no labels."""
        with unlabelled(data, fields) as body:
            return cast(ModelDrift, self.request("POST", path_of(model, "/drift"), **body).json())

    def report(self, model: Reference) -> str:
        """Return an HTML document about the model, for a reviewer. Save it as UTF-8."""
        return self.request("GET", path_of(model, "/report")).text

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
        self,
        model: Reference,
        *,
        table: str | None = None,
        schema: str | None = None,
        dialect: str | None = None,
        reasons: bool = False,
    ) -> str:
        """Return a SELECT that scores the rows of `table`, for `sqlite` or `postgresql`, with `reasons` or without."""
        query = {"table": table, "schema": schema, "dialect": dialect, "reasons": reasons or None}
        return self.request("GET", path_of(model, "/sql"), query).text

    def onnx(self, model: Reference, *, probabilities: bool = False) -> bytes:
        return self.request("GET", path_of(model, "/onnx"), {"probabilities": probabilities or None}).content

    def _predict(
        self, model: Reference, data: Data, query: Mapping[str, Any], fields: Mapping[str, Any], media_type: str
    ) -> httpx.Response:
        with unlabelled(data, fields) as body:
            body["headers"] |= {"Accept": media_type}
            return self.request("POST", path_of(model, "/predict"), query, **body)

    def _wait(self, model: ModelView, progress: Callable[[float], object] | None) -> ModelView:
        """Poll until a fit ends. Delete the model if the fit fails or is interrupted, as a synchronous fit would."""
        start = time.monotonic()
        try:
            while model["status"] in ("queued", "training"):
                time.sleep(min(0.01 + (time.monotonic() - start) / 20, 0.4))  # This adds about 5% to the wait at most.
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
