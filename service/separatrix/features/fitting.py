"""Fitting a preprocessor: choose the columns on one table, and add up the statistics of every table."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from separatrix.common.errors import Invalid, listed, quoted
from separatrix.common.schema import Label, Notice
from separatrix.features.columns import Selection, choose_columns, find_target
from separatrix.features.feature_map import FeatureMap
from separatrix.features.labels import EXACT_LABELS, class_of, common_classes, read_labels
from separatrix.features.preprocessor import Preprocessor, no_rows, usable_rows
from separatrix.features.readers import READERS
from separatrix.features.sparse_matching import including
from separatrix.features.statistics import ColumnStatistics
from separatrix.limits import Limits
from separatrix.tables.parsing.column_types import retyped
from separatrix.tables.parsing.json_labels import checked
from separatrix.tables.parsing.missing import with_huge_numbers
from separatrix.tables.sparse_columns import left_out_warnings
from separatrix.tables.table import ColumnType, Conventions, Table


@dataclass(frozen=True)
class TableStatistics:
    labels: Counter[Label]
    exact_labels: bool
    columns: ColumnStatistics

    def __add__(self, other: "TableStatistics") -> "TableStatistics":
        return TableStatistics(
            self.labels + other.labels, self.exact_labels and other.exact_labels, self.columns + other.columns
        )


@dataclass(frozen=True)
class ColumnChoice:
    """The target and the columns to learn from, as chosen from the first table."""

    selection: Selection
    target: str
    weight_column: str | None
    time_column: str | None
    types: dict[str, ColumnType]
    layout: list[str] | None
    warnings: list[Notice]
    conventions: Conventions
    ids: list[str]

    @classmethod
    def of(cls, selection: Selection, table: Table) -> "ColumnChoice":
        conventions = Conventions(reading=table.reading, missing_values=with_huge_numbers(selection.missing_values))
        table = retyped(table.under(conventions))
        conventions = conventions.model_copy(update={"overrides": table.overrides, "decimals": table.decimals})
        target = find_target(table, selection.target)
        warnings = list[Notice]()
        weight_column = selection.weight_column and table.require(selection.weight_column, "weight_column")
        group_column = selection.group_column and table.require(selection.group_column, "group_column")
        if group_column == target:
            raise Invalid(
                "invalid_columns",
                f"group_column names the target, {quoted(target)}. Name the column that says which rows go together.",
            )
        table = including(table, [*(selection.columns or []), *selection.ignore, *selection.types])
        warnings += left_out_warnings(table)
        reserved = {target, weight_column or target, group_column or target}
        types = choose_columns(table, selection, reserved, warnings)
        layout = None if table.names == [*types, target] else table.names
        ids = _ids(table, selection, reserved | set(types))
        time_column = _time_column(table, selection.time_column, target, types) if selection.time_column else None
        return cls(selection, target, weight_column, time_column, types, layout, warnings, conventions, ids)

    def statistics(self, table: Table, dates_as_written: bool) -> TableStatistics:
        table = table.under(self.conventions)
        labels = read_labels(table, self.target)
        rows, weights, _ = usable_rows(table, self.target, labels, self.weight_column)
        counts = np.bincount(labels.codes[rows], minlength=len(labels.values)).tolist()
        present = +Counter(dict(zip(labels.values, counts, strict=True)))
        columns = ColumnStatistics.of(table.take(rows), self.types, weights, dates_as_written)
        return TableStatistics(present, table.reading.format in EXACT_LABELS, columns)

    def preprocessor(self, statistics: TableStatistics, limits: Limits) -> Preprocessor:
        if not statistics.labels:
            raise no_rows(self.target)
        declared = self.selection.classes
        positive_label = self.selection.positive_label
        classes = (
            sorted(set(checked(declared, "classes")))
            if declared
            else common_classes(statistics.labels, statistics.exact_labels)
        )
        limits.check(
            "max_classes", len(classes), f"Classes in {quoted(self.target)}", "Choose a target with fewer values"
        )
        if len(classes) < 2:
            raise Invalid(
                "one_class",
                f"There is only one class, {quoted(classes[0])}, so there is nothing to separate. "
                "Add rows of another class, or declare all of them in classes.",
            )
        if positive_label is not None and len(classes) > 2:
            raise Invalid("invalid_request", f"positive_label is for two classes, and there are {len(classes)}.")
        feature_map = FeatureMap.fit(statistics.columns)
        if not feature_map.features:
            raise Invalid("no_columns", f"The columns {listed(self.types)} hold nothing to learn from.")
        preprocessor = Preprocessor(
            feature_map=feature_map,
            target=self.target,
            weight_column=self.weight_column,
            time_column=self.time_column,
            layout=self.layout,
            ids=self.ids or None,
            classes=classes,
            positive=1 if positive_label is None else class_of(classes, positive_label, "positive_label"),
        )
        preprocessor.check_size(limits)
        return preprocessor


def _time_column(table: Table, name: str, target: str, types: dict[str, ColumnType]) -> str:
    table = including(table, [name])
    name = table.require(name, "time_column")
    if name == target or all(
        READERS[kind].holds != "numbers" for kind in (types.get(name), table.type_of(name)) if kind
    ):
        what = "is the target" if name == target else "holds neither dates nor numbers"
        message = f"time_column names {quoted(name)}, which {what}. Name the column that says when each row arose."
        raise Invalid("invalid_columns", message)
    return name


def _ids(table: Table, selection: Selection, used: set[str]) -> list[str]:
    """Return the columns left out as ids or row numbers: those that are not used, ignored or empty."""
    if selection.columns is not None or table.matrix is not None:
        return []
    accounted_for = used | {table.require(name, "ignore") for name in selection.ignore}
    return [name for name in table.names if name not in accounted_for and not table.is_empty(name)]
