"""Reads the column that an evaluation is sliced by. It may be a feature, the target, or any other column."""

from dataclasses import replace

import numpy as np

from separatrix.common.errors import Invalid
from separatrix.common.schema import Floats
from separatrix.features.preprocessor import Examples, Labelled, Preprocessor
from separatrix.features.readers import READERS, Reader
from separatrix.features.readers.base import read_columns
from separatrix.features.sentinels import as_nan
from separatrix.features.sparse_matching import including
from separatrix.learning.compiled.rows import dense
from separatrix.tables.libraries import pl
from separatrix.tables.parsing import cells
from separatrix.tables.parsing.column_types import typed_table
from separatrix.tables.source import Source
from separatrix.tables.table import ColumnType, Table, described, folded
from separatrix.validation.cuts import Cut, by_category, by_date, by_label, by_number
from separatrix.validation.figures import Outcomes

_typed_table_ROWS = 1_000  # About this many cells decide the type of a column that is no feature.


class SliceColumn:
    """Gathers the column's cells part by part, and cuts them once all are known."""

    def __init__(self, preprocessor: Preprocessor, name: str) -> None:
        self.name = name
        self._preprocessor = preprocessor
        self._is_target = False
        self._numbers: list[Floats] = []  # A feature's numbers have been read already.
        self._tables: list[Table] = []  # Any other column is kept as a table of its own.

    def add(self, labelled: Labelled, examples: Examples) -> None:
        feature_map = self._preprocessor.feature_map
        table = including(labelled.used, [self.name])
        # The labels also answer to the name that they had in training and, if they are inline, to y.
        aliases = [self._preprocessor.target, *["y"] * (table.reading.format == "inline")]
        if not table.find(self.name) and folded(self.name) in map(folded, aliases):
            self._is_target = True
            return
        self.name = table.require(self.name, "by")
        if self.name == labelled.target:
            self._is_target = True
        elif feature_map.is_number(self.name):
            self._numbers.append(dense(examples.cells.values[:, [feature_map.columns.index(self.name)]])[:, 0])
        else:
            column = table.cells(self.name)
            columns = [described(self.name, table.type_of(self.name), column.null_count())]
            self._tables.append(replace(table, frame=column.to_frame(), columns=columns, matrix=None, matrix_names=[]))

    def cut(self, outcomes: Outcomes) -> Cut:
        if self._is_target:
            return by_label(outcomes.classes, self._preprocessor.classes)
        reader = self._preprocessor.feature_map.reader_of.get(self.name)
        numbers = self._numbers
        if reader is None and (found := self._read_as_numbers()):
            reader, numbers = found
        if reader is None or not numbers:
            return by_category(pl.concat([cells.texts(table, self.name) for table in self._tables]), reader)
        values = np.concatenate(numbers)
        return by_date(values) if reader.type == "date" else by_number(values, outcomes.weights, reader)

    def _read_as_numbers(self) -> tuple[Reader, list[Floats]] | None:
        """Read a column that is no feature, if its cells are all numbers, dates or the like.

        The model's conventions know nothing of such a column, so its own cells say how it is written.
        """
        tables = [table.under(None) for table in self._tables]
        fullest = max(tables, key=lambda table: table.cells(self.name).count())
        kind = READERS[_type_of(fullest, self.name)]
        if kind.holds != "numbers":
            return None
        reader = kind.of(fullest, self.name)
        sentinels = self._preprocessor.feature_map.sentinels if reader.type == "number" else []
        try:
            numbers = [_read(table, reader) for table in tables]
        except Invalid as error:
            if error.code == "odd_cell":
                return None
            raise
        return reader, [as_nan(each, sentinels) for each in numbers] if sentinels else numbers


def _read(table: Table, reader: Reader) -> Floats:
    """Read the column. Dates are slow to parse and often repeat, so each distinct one is parsed once."""
    if reader.type != "date":
        return next(read_columns(table, [reader]))
    hashes = table.cells(reader.column).hash().to_numpy()
    distinct, numbers = np.unique(hashes, return_inverse=True)
    firsts = np.full(len(distinct), len(table))
    np.minimum.at(firsts, numbers, np.arange(len(table)))
    rows = np.sort(firsts)
    return next(read_columns(table.take(rows), [reader]))[np.searchsorted(rows, firsts)][numbers]


def _type_of(table: Table, name: str) -> ColumnType:
    """Infer the column's type, which is not done when a file is read for a model."""
    column = table.cells(name).drop_nulls()
    if table.part or name in table.declared or column.dtype != pl.String or not len(column):
        return table.type_of(name)
    some = column.gather_every(1 + len(column) // _typed_table_ROWS)
    reading = table.reading.replaced(format="inline")
    return typed_table([some.alias("cells")], np.arange(len(some)), reading, Source(table.overrides)).type_of("cells")
