"""Scored rows as JSON, CSV or npy. A long answer is written as it is sent, so that it is never held whole."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

from separatrix.api.bodies import JSON, NPY
from separatrix.api.renderers import as_csv, csv_field
from separatrix.common.schema import Notice
from separatrix.features.included import Included
from separatrix.limits import MB, Limits
from separatrix.model.prediction import Prediction, Scored
from separatrix.model.reasons import leading_reasons
from separatrix.runtime.registry import StoredModel
from separatrix.tables.verbatim import Numeral
from separatrix.workflows.prediction import explanations, predictions, warnings_of

CSV = "text/csv"
_REASONS = ["reason_1", "reason_2", "reason_3"]
_REASONS += [f"{reason}_{part}" for reason in _REASONS for part in ("value", "effect")]


@dataclass
class Answer:
    model: StoredModel
    scored: Scored
    included: Included
    explain: bool
    inputs_first: bool = False  # Whether a CSV starts with the included columns.

    def response(self, media_type: str, limits: Limits) -> Response:
        if self.explain and media_type != CSV:
            return self._json(explanations(self.model, self.scored, limits))
        n = len(self.scored.decisions.classes)
        label_bytes = 100 + self.model.longest_label
        height = 1 + MB // (label_bytes + self._further_bytes())
        if media_type == JSON and n <= height:
            return self._json(self.scored.predictions())
        headers = {} if media_type == JSON else self._headers()
        if media_type == NPY:
            np.save(array := io.BytesIO(), self.scored.decisions.classes)
            return Response(array.getvalue(), headers=headers, media_type=NPY)
        remedy = f"Send fewer rows at a time, or accept {NPY}"
        limits.check("max_file_bytes", 2 * n * label_bytes, "Twice the bytes in the answer", remedy)
        blocks = [slice(start, min(n, start + height)) for start in range(0, n, height)]
        pieces = self._json_pieces(blocks) if media_type == JSON else self._csv_pieces(blocks)
        if len(blocks) == 1:
            return Response(b"".join(pieces), headers=headers, media_type=media_type)
        return StreamingResponse(pieces, headers=headers, media_type=media_type)

    def _further_bytes(self) -> int:
        """Estimate what a row takes for its probabilities, its included cells and the search for its reasons."""
        preprocessor = self.model.preprocessor
        nbytes = sum(40 + len(name) for name in self.included)
        if self.model.algorithm.probabilities:
            nbytes += len(preprocessor.classes) * (25 + self.model.longest_label)
        if self.explain:
            nbytes += 100 + len(preprocessor.feature_map.columns)
        return nbytes

    def _warnings(self) -> list[Notice]:
        return warnings_of(self.model, self.scored, explained=self.explain)

    def _headers(self) -> dict[str, str]:
        """Return the model's id, its version and the warning codes as headers, since CSV and npy hold only rows."""
        headers = {"Separatrix-Model": self.model.id, "Separatrix-Version": str(self.model.version)}
        if warnings := self._warnings():
            headers["Separatrix-Warnings"] = ", ".join(warning.code for warning in warnings)
        return headers

    def _json(self, rows: list[Prediction]) -> Response:
        answer = predictions(self.model, self._with_inputs(rows, slice(None)), self._warnings())
        return Response(orjson.dumps(answer, default=dict), media_type=JSON)

    def _with_inputs(self, rows: list[Prediction], block: slice) -> list[Prediction]:
        for name, cells in self.included.items():
            for row, cell in zip(rows, cells[block], strict=True):
                row.setdefault("inputs", {})[name] = orjson.Fragment(str(cell)) if type(cell) is Numeral else cell
        return rows

    def _json_pieces(self, blocks: list[slice]) -> Iterator[bytes]:
        opening, _, closing = orjson.dumps(predictions(self.model, [], self._warnings()), default=dict).partition(b"]")
        for block in blocks:
            rows = self._with_inputs(self.scored.predictions(block), block)
            yield (b"," if block.start else opening) + orjson.dumps(rows)[1:-1]
        yield b"]" + closing

    def _csv_pieces(self, blocks: list[slice]) -> Iterator[bytes]:
        """Yield the CSV block by block. orjson formats the numbers, several times faster than the csv module."""
        labels = [as_csv([], [[label]]).strip("\r\n").encode() for label in self.model.preprocessor.classes]
        yield as_csv(self._in_order(self._csv_header()), []).encode()
        decisions = self.scored.decisions
        for block in blocks:
            classes = decisions.classes[block]
            numbers: list[list[Any]] = [decisions.scores[block].tolist(), self.scored.distances(block)]
            if (probabilities := self.scored.probabilities(block)) is not None:
                numbers += [probabilities[np.arange(len(classes)), classes].tolist(), *probabilities.T.tolist()]
            columns = [[labels[at] for at in classes.tolist()]]
            columns += map(_number_fields, numbers)
            columns += [list(map(csv_field, cells[block])) for cells in self.included.values()]
            if self.explain:
                columns += self._reason_columns(block)
            yield b"\r\n".join(map(b",".join, zip(*self._in_order(columns), strict=True))) + b"\r\n"

    def _in_order(self, columns: list[Any]) -> list[Any]:
        """Move the included columns to the front, if they belong there. They come after the label and its numbers."""
        if not self.inputs_first:
            return columns
        start = 4 + len(self.model.preprocessor.classes) if self.model.algorithm.probabilities else 3
        stop = start + len(self.included)
        return columns[start:stop] + columns[:start] + columns[stop:]

    def _csv_header(self) -> list[str]:
        """Return the CSV column names. An included column whose name is already taken gets the prefix `input_`."""
        header = ["label", "score", "distance"]
        if self.model.algorithm.probabilities:
            header += ["probability", *(f"probability_{name}" for name in self.model.preprocessor.class_names)]
        reasons = _REASONS if self.explain else []
        for name in self.included:
            while name in header or name in reasons:
                name = f"input_{name}"
            header.append(name)
        return header + reasons

    def _reason_columns(self, block: slice) -> list[list[bytes]]:
        leaders = leading_reasons(self.model, self.scored, block)
        if leaders is None:
            return [[b""] * (block.stop - block.start)] * len(_REASONS)
        names = self.model.preprocessor.feature_map.columns
        fields = {j: b"" if j < 0 else csv_field(names[j]) for j in np.unique(leaders.columns).tolist()}
        columns = [[fields[j] for j in place] for place in leaders.columns.T.tolist()]
        for values, effects in zip(leaders.values.T.tolist(), leaders.effects.T.tolist(), strict=True):
            columns += [_value_fields(values), _number_fields(effects)]
        return columns


def _number_fields(numbers: list[Any]) -> list[bytes]:
    """Return a field for each number. That of None or NaN is empty."""
    return orjson.dumps(numbers)[1:-1].replace(b"null", b"").split(b",")


def _value_fields(values: list[float | str]) -> list[bytes]:
    """Return a field for each cell, as a person would write it.

    >>> _value_fields([12.0, 0.5, "=1+1", float("nan")])
    [b'12', b'0.5', b"'=1+1", b'']
    """
    texts: dict[object, bytes] = {value: csv_field(value) for value in set(values) if isinstance(value, str)}
    numbers = _number_fields([None if isinstance(value, str) else value for value in values])
    return [number.removesuffix(b".0") or texts.get(value, b"") for value, number in zip(values, numbers, strict=True)]
