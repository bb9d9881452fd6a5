"""Scored rows as JSON, CSV or npy. A long answer is written as it is sent, so that it is never held whole."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse
from numpy.typing import NDArray

from separatrix.api.bodies import JSON, NPY
from separatrix.api.renderers import as_csv, csv_field, csv_fields
from separatrix.common.schema import Notice
from separatrix.common.writing import Fields, written
from separatrix.features.included import Included
from separatrix.limits import MB, Limits
from separatrix.model.prediction import Prediction, Scored
from separatrix.model.reasons import leading_reasons
from separatrix.runtime.registry import StoredModel
from separatrix.tables.verbatim import Numeral
from separatrix.workflows.prediction import explanations, predictions, warnings_of

CSV = "text/csv"
_FEW_ROWS = 150  # Up to this many rows are written faster as dictionaries than by the column.
_BLOCK_BYTES = 4 * MB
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
        height = 1 if n == 1 else 1 + _BLOCK_BYTES // (label_bytes + self._further_bytes())
        if media_type == JSON and n <= min(height, _FEW_ROWS):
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
        answer = predictions(self.model, self._with_inputs(rows), self._warnings())
        return Response(orjson.dumps(answer, default=dict), media_type=JSON)

    def _with_inputs(self, rows: list[Prediction]) -> list[Prediction]:
        for name, cells in self.included.items():
            for row, cell in zip(rows, cells, strict=True):
                row.setdefault("inputs", {})[name] = orjson.Fragment(str(cell)) if type(cell) is Numeral else cell
        return rows

    def _json_pieces(self, blocks: list[slice]) -> Iterator[bytes]:
        opening, _, closing = orjson.dumps(predictions(self.model, [], self._warnings()), default=dict).partition(b"]")
        labels = Fields.of(list(map(orjson.dumps, self.model.preprocessor.classes)))
        between = [b'{"label":', b',"score":', b',"distance":']
        end = b""
        if self.model.algorithm.probabilities:
            between += [b',"probability":', *_members(b',"probabilities":', self.model.preprocessor.class_names)]
            end = b"}"
        if self.included:
            between += _members(end + b',"inputs":', list(self.included))
            end = b"}"
        between.append(end + b"},")
        for block in blocks:
            columns = self._outcomes(labels, block, null=True)
            columns += [_json_fields(cells[block]) for cells in self.included.values()]
            text = written(columns, between)
            text = text if block.start else opening + text
            yield text[:-1] + b"]" + closing if block == blocks[-1] else text

    def _csv_pieces(self, blocks: list[slice]) -> Iterator[bytes]:
        classes = self.model.preprocessor.classes
        labels = Fields.of([as_csv([], [[label]]).strip("\r\n").encode() for label in classes])
        header = self._csv_header()
        yield as_csv(header, []).encode()
        between = [b"", *[b","] * (len(header) - 1), b"\r\n"]
        for block in blocks:
            outcomes = self._outcomes(labels, block, null=False)
            inputs = [csv_fields(cells[block]) for cells in self.included.values()]
            columns = inputs + outcomes if self.inputs_first else outcomes + inputs
            yield written(columns + self._reason_columns(block) if self.explain else columns, between)

    def _outcomes(self, labels: Fields, block: slice, *, null: bool) -> list[Fields]:
        """Return each row's label, score and distance, then its probability and that of each class, if it has them."""
        classes = self.scored.decisions.classes[block]
        numbers = np.column_stack([self.scored.decisions.scores[block], self.scored.distances(block)])
        columns = [labels.at(classes), Fields.of_numbers(numbers, null=null)]
        if (probabilities := self.scored.probabilities(block)) is not None:
            by_class = Fields.of_numbers(probabilities, null=null)
            columns += [by_class.at(np.arange(len(classes)), classes), by_class]
        return columns

    def _csv_header(self) -> list[str]:
        """Return the CSV column names. An included column whose name is already taken gets the prefix `input_`."""
        header = ["label", "score", "distance"]
        if self.model.algorithm.probabilities:
            header += ["probability", *(f"probability_{name}" for name in self.model.preprocessor.class_names)]
        reasons = _REASONS if self.explain else []
        inputs: list[str] = []
        for name in self.included:
            while name in header or name in inputs or name in reasons:
                name = f"input_{name}"
            inputs.append(name)
        return (inputs + header if self.inputs_first else header + inputs) + reasons

    def _reason_columns(self, block: slice) -> list[Fields]:
        leaders = leading_reasons(self.model, self.scored, block)
        if leaders is None:
            return [Fields.of([b""] * (block.stop - block.start))] * len(_REASONS)
        names = self.model.preprocessor.feature_map.columns
        used = np.unique(leaders.columns)
        fields = Fields.of([b"" if j < 0 else csv_field(names[j]) for j in used.tolist()])
        columns = [fields.at(place) for place in np.searchsorted(used, leaders.columns.T)]
        for values, effects in zip(leaders.values.T, leaders.effects.T, strict=True):
            columns += [_value_fields(values), Fields.of_numbers(effects)]
        return columns


def _members(opening: bytes, names: list[str]) -> list[bytes]:
    """Return what goes before each value of a JSON object that has these names, and follows `opening`."""
    return [(b"," if at else opening + b"{") + orjson.dumps(name) + b":" for at, name in enumerate(names)]


def _json_fields(cells: list[Any]) -> Fields:
    return Fields.of([cell.encode() if type(cell) is Numeral else orjson.dumps(cell) for cell in cells])


def _value_fields(values: NDArray[Any]) -> Fields:
    """Return a field for each cell, as a person would write it.

    >>> written([_value_fields(np.array([12.0, 0.5, "=1+1", np.nan], object))], [b"", b"|"])
    b"12|0.5|'=1+1||"
    """
    is_text = np.fromiter(map(str.__instancecheck__, values.tolist()), bool, len(values))
    text, starts, stops = Fields.of_numbers(np.where(is_text, np.nan, values).astype(float))
    codes = np.frombuffer(text, np.uint8)
    is_whole = (stops > starts) & (codes[stops - 2] == ord(".")) & (codes[stops - 1] == ord("0"))
    numbers = Fields(text, starts, stops - 2 * is_whole)
    return numbers.replaced(np.flatnonzero(is_text), csv_fields(values[is_text].tolist())) if is_text.any() else numbers
