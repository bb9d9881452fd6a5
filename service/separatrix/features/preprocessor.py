"""Everything that turns a table into examples for one model, and does it the same way each time."""

import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from separatrix.additive.cells import Cells
from separatrix.additive.design import Design
from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Floats, Integers, Label, Matrix, Notice, Omissible, Schema
from separatrix.features.columns import find_target, is_named_as_id
from separatrix.features.encoded import Encoded
from separatrix.features.feature_map import FeatureMap
from separatrix.features.labels import EXACT_LABELS, Labels, positions_in, read_labels, respelled
from separatrix.features.matching import by_index, by_name, by_position
from separatrix.features.readers import Category
from separatrix.limits import Limits
from separatrix.tables.parsing import cells
from separatrix.tables.source import Expected
from separatrix.tables.sparse_columns import counted_indices, indices_of
from separatrix.tables.table import Table, folded


@dataclass(frozen=True, eq=False)
class Examples:
    features: Matrix | Design  # This is the matrix, or the design that makes it from the cells when it is first used.
    cells: Cells
    classes: Integers  # (n,) into the preprocessor's classes
    weights: Floats  # (n,)
    rows: Integers  # (n,) each example's row in the dataset
    warnings: list[Notice]

    @cached_property
    def X(self) -> Matrix:
        return self.features.expand(self.cells) if isinstance(self.features, Design) else self.features

    def at(self, positions: Integers) -> "Examples":
        cells = self.cells.at(positions)
        features = self.features
        if not isinstance(features, Design):
            features = cells.values if features is self.cells.values else features[positions]
        return Examples(features, cells, self.classes[positions], self.weights[positions], self.rows[positions], [])


@dataclass(frozen=True)
class Labelled:
    """A table with its columns renamed to the model's names, and the rows that can be learned from."""

    table: Table
    target: str
    labels: Labels
    rows: Integers
    weights: Floats
    warnings: list[Notice]

    @cached_property
    def used(self) -> Table:
        """A table of just those rows."""
        return self.table.take(self.rows)


class Preprocessor(Schema, validate_by_name=True, serialize_by_alias=True):
    feature_map: FeatureMap = Field(alias="encoding")
    target: str
    weight_column: str | None = None
    time_column: Omissible[str] = None
    layout: list[str] | None = None
    """The training file's columns, if they are not simply those of the encoding and then the target."""
    ids: Omissible[list[str]] = None
    """The columns that were left out as ids or row numbers."""
    classes: list[Label] = Field(min_length=2)
    positive: int = Field(1, ge=0, le=1)
    """With two classes, the position of the positive one."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.classes)) < len(self.classes) or len(set(map(type, self.classes))) > 1:
            raise ValueError("classes must be distinct, and of one type")
        if self.layout and not {*self.feature_map.columns, self.target} <= set(self.layout):
            raise ValueError("layout must hold every column and the target")
        return self

    @cached_property
    def positive_classes(self) -> Integers:
        """The class of each hyperplane."""
        return np.array([self.positive] if len(self.classes) == 2 else range(len(self.classes)), np.int32)

    @cached_property
    def class_names(self) -> list[str]:
        """The classes as the keys of a JSON object."""
        return list(map(cells.text_of, self.classes))

    @cached_property
    def id_columns(self) -> list[str]:
        """The unused id columns: those in `ids`, and those named like an id.

        Matching by name finds ids that the request ignored, and works for a model that stored no `ids`.
        """
        used = {*self.feature_map.columns, self.target, self.weight_column}
        ids = set(self.ids or [])
        return [name for name in self.layout or [] if name not in used and (name in ids or is_named_as_id(name))]

    @cached_property
    def file_columns(self) -> list[str]:
        return self.layout or [*self.feature_map.columns, self.target]

    @cached_property
    def file_inputs(self) -> list[str]:
        return [name for name in self.file_columns if name != self.target]

    @cached_property
    def file_indices(self) -> Integers:
        """The index of each of `file_inputs` in a sparse file."""
        return (indices_of if self.feature_map.came_sparse else counted_indices)(self.file_inputs)

    @cached_property
    def takes_new_indices(self) -> bool:
        """Whether the features are all the columns of a sparse file, each named by its index."""
        feature_map = self.feature_map
        is_whole_file = feature_map.came_sparse and feature_map.is_identity and self.layout is None
        return is_whole_file and feature_map.columns[-1] == f"x{self.file_indices[-1]}"

    @cached_property
    def feature_keys(self) -> Integers:
        """An ascending key for each feature, which stays the same when features are added."""
        if self.takes_new_indices:
            return self.file_indices
        starts = self.feature_map.design.starts
        terms = np.arange(len(starts) - 1, dtype=np.int64)
        keys: Integers = np.arange(starts[-1]) + np.repeat((terms << 32) - starts[:-1], np.diff(starts))
        return keys

    @cached_property
    def expected(self) -> Expected:
        special = self.feature_map.special
        columns = self.feature_map.columns
        values = [key for column in special.values() if isinstance(column, Category) for key in column.positions]
        conventions = self.feature_map.conventions
        # Under a decimal comma, a reader must not take 1.234 for a plain number.
        has_commas = conventions is not None and "," in (conventions.reading.decimal, *conventions.decimals.values())
        return Expected(
            self.file_columns,
            needed=len(columns),
            values=frozenset([*values, *map(cells.key, self.classes)]),
            has_words=bool(special) or has_commas,
            only_text=all(self.feature_map.type_of(name) == "text" for name in columns),
            reading=conventions.reading if conventions else None,
            overrides=conventions.overrides if conventions else None,
            columns=columns,
            numbers=frozenset(columns).difference(special) if special and not has_commas else frozenset(),
            choices=frozenset(folded(name) for name, reader in special.items() if reader.type == "choices"),
        )

    def with_feature_map(self, feature_map: FeatureMap) -> Self:
        """Return a copy with another feature map, keeping the classes and the training file's layout."""
        layout = self.layout if feature_map.columns == self.feature_map.columns else self.file_columns
        return self.replaced(feature_map=feature_map, layout=layout)

    def with_time_column(self, name: str, moving: list[str]) -> Self:
        """Return a copy with this time column. Later values of the columns that are `moving` are not out of range."""
        ranges = self.feature_map.ranges
        ranges = ranges | {each: ranges[each].replaced(ceiling=sys.float_info.max) for each in moving if each in ranges}
        return self.replaced(time_column=name, feature_map=self.feature_map.replaced(ranges=ranges))

    def with_indices(self, columns: list[str], fills: list[float], indices: Integers) -> Self:
        """Return a copy with these columns of a sparse file. Their `indices` save parsing every name again."""
        changed = self.replaced(feature_map=self.feature_map.replaced(columns=columns, fills=fills))
        changed.file_indices = indices
        return changed

    def only(self, columns: list[str]) -> Self:
        return self.with_feature_map(self.feature_map.only(columns))

    def check_size(self, limits: Limits) -> None:
        weights = self.feature_map.width * len(self.positive_classes)
        limits.check("max_weights", weights, "Weights in the model", "Use fewer columns or classes")

    def encode(self, table: Table, limits: Limits) -> Encoded:
        """Encode a table, which need not have labels."""
        table = self.aligned(table)
        encoded = self.feature_map.encode(table, limits)
        return replace(encoded, warnings=table.warnings + encoded.warnings, weights=self._weights(table))

    def _weights(self, table: Table) -> Floats | None:
        """Return the rows' weights, if the table has valid ones. A prediction needs none, so none is refused."""
        with suppress(Invalid):
            if column := self.weight_column and table.find(self.weight_column):
                weights = cells.numbers(table.under(self.feature_map.conventions), column).fill_null(-1).to_numpy()
                return weights if (weights >= 0).all() and 0 < weights.sum() < np.inf else None
        return None

    def labelled(self, table: Table, target: str | None) -> Labelled:
        """Align the table and find its usable rows. `target` names the label column if it differs from the model's."""
        if table.matrix is not None or (target and not table.is_headerless):
            target = find_target(table, target)
            table = self._aligned(table, self.feature_map.columns)
            target = table.fixed_target or target
        else:
            table = self._aligned(table, [*self.feature_map.columns, self.target])
            target = self.target
        table = table.under(self.feature_map.conventions)
        labels = read_labels(table, target, self.classes)
        weight_column = table.find(self.weight_column) if self.weight_column else None
        return Labelled(table, target, labels, *usable_rows(table, target, labels, weight_column))

    def examples(self, labelled: Labelled, limits: Limits, *, quote: bool = False) -> Examples:
        """Encode the labelled rows of a table. With `quote`, the warnings show the values that the model lacks."""
        table = labelled.table
        labels = labelled.labels
        rows = labelled.rows
        if not len(rows):
            if not table.part:
                raise no_rows(labelled.target)
            X = np.empty((0, self.feature_map.width))
            return Examples(X, Cells(X), np.empty(0, np.int32), labelled.weights, rows, labelled.warnings)
        written = labels.values if table.reading.format in EXACT_LABELS else respelled(labels.values, self.classes)
        classes = np.array(positions_in(self.classes, written), np.int32)[labels.codes[rows]]
        if (classes < 0).any():
            row = int(rows[np.argmin(classes)])
            raise Invalid(
                "unknown_label",
                f"{table.place(row, labelled.target)}: {quoted(labels.values[labels.codes[row]])} is not one of the "
                f"classes {listed(self.classes)}. Declare every class in classes when the model is made.",
            )
        limits.check("max_cells", len(rows) * len(self.positive_classes), "Rows times classes")
        encoded = self.feature_map.encode(labelled.used, limits, quote=quote)
        rows = rows + table.part.first_row if table.part else rows
        warnings = table.warnings + labelled.warnings + encoded.warnings
        return Examples(encoded.design or encoded.values, encoded.cells, classes, labelled.weights, rows, warnings)

    def aligned(self, table: Table) -> Table:
        """Return the table with its columns renamed to the model's names."""
        return self._aligned(table, self.feature_map.columns)

    def _aligned(self, table: Table, needed: list[str]) -> Table:
        if table.is_headerless:
            table = by_position(table, self.file_columns, self.target, needed)
        elif table.reading.header is False:
            table = by_index(table, self.file_inputs, self.file_indices, self.target, needed, self.expected.reading)
        return by_name(table, needed)


def no_rows(target: str) -> Invalid:
    return Invalid("no_rows", f"No row has a label in {quoted(target)} and a weight above 0.")


def usable_rows(
    table: Table, target: str, labels: Labels, weight_column: str | None
) -> tuple[Integers, Floats, list[Notice]]:
    usable = labels.codes >= 0
    weights = np.ones(len(table))
    warnings = []
    if not usable.all():
        place = table.place(int(np.argmin(usable)), target)
        message = (
            f"Rows without a label were left out: {(~usable).sum()}. The first is at {place[0].lower()}{place[1:]}."
        )
        warnings.append(Notice(code="unlabelled_rows", message=message))
    if labels.merged:
        message = f"The labels {listed(labels.merged)} were taken for other spellings of a more common one."
        warnings.append(Notice(code="labels_merged", message=message))
    if weight_column:
        weights = cells.numbers(table, weight_column).fill_null(-1).to_numpy()
        if (bad := usable & (weights < 0)).any():
            place = table.place(int(np.argmax(bad)), weight_column)
            raise Invalid("invalid_weight", f"{place}: a row's weight must be given, and not be negative.")
        if zeros := (usable & (weights == 0)).sum():
            warnings.append(Notice(code="weightless_rows", message=f"Rows of weight 0 were left out: {zeros}."))
        usable &= weights > 0
    rows = np.flatnonzero(usable)
    return rows, weights[rows], warnings
