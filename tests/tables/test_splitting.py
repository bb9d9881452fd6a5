"""The compiled passes over delimited text, against the csv module and plain loops."""

import csv
import io
import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from separatrix.features.readers.base import side_by_side
from separatrix.tables.formats.delimited_lines import UNIT, Rows
from separatrix.tables.formats.delimited_records import as_records
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.reader import read_table
from separatrix.tables.source import Expected, Source


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_the_csv_module_writes_is_read_back_with_its_lines(quoting):
    rng = random.Random(0)
    rows = [["".join(rng.choices('aé,"\n', k=rng.randrange(4))) for _ in range(3)] for _ in range(500)]
    csv.writer(file := io.StringIO(), quoting=quoting, lineterminator="\n").writerows(rows)
    records = as_records(file.getvalue().encode(), ",", Source())
    assert records.data.decode().split("\n")[:-1] == [UNIT.join(row).replace("\n", " ") for row in rows]
    assert np.diff(records.lines).tolist() == [1 + "".join(row).count("\n") for row in rows[:-1]]


def test_rows_and_their_fields_are_counted_as_a_plain_loop_counts_them():
    rng = random.Random(0)
    lines = ["".join(rng.choices("aà,, \t\u00a0\u3000", k=rng.choice([0, 2, 5, 300]))) for _ in range(500)]
    trimmed = [line.rstrip(", \t\u00a0\u3000") for line in lines]
    rows = Rows.of("\n".join(lines).encode(), ",", 3, 500)
    assert list(zip(rows.positions, rows.fields, rows.filled, strict=True)) == [
        (at, lines[at].count(",") + 1, text.count(",") + 1) for at, text in enumerate(trimmed) if text and at >= 3
    ]


def test_cells_whose_hashes_collide_stay_distinct(monkeypatch):
    cells = pl.Series(["b", "a", None, "b", "c"])
    hashes = iter([pl.Series([1] * 5, dtype=pl.UInt64), cells.hash()])
    monkeypatch.setattr(pl.Series, "hash", lambda *_: next(hashes))
    assert Distinct.of(cells).counted() == Counter(b=2, a=1, c=1)


@pytest.mark.parametrize(("late", "kept"), [("", None), ("2.5", 2.5), ("oops", "oops"), ("inf", "inf")])
def test_a_late_cell_among_numbers_with_gaps_is_never_lost(late, kept):
    table = read_table(("x,y\n" + "1.5,a\n,b\n" * 300 + f"{late},a\n").encode(), Source(target="y"))
    assert table.cells("x")[-1] == kept


def test_only_the_numbers_of_a_model_with_categories_are_parsed_as_floats():
    expected = Expected(["x", "k", "y"], 2, frozenset(), has_words=True, only_text=False, numbers=frozenset("x"))
    assert read_table(b"x,k\n1.50,1.50\n", Source(expected=expected)).frame.rows() == [(1.5, "1.50")]


@pytest.mark.parametrize("width", [1, 8, 19])
def test_columns_are_put_side_by_side(width):
    X = np.random.default_rng(0).normal(size=(5, width))
    assert (side_by_side(iter(X.T), *X.shape) == X).all()
