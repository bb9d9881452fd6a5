"""The exports read a cell of any type, and in any spelling, as the service does."""

import sqlite3
import unicodedata
from decimal import Decimal

import numpy as np
import polars as pl
import psycopg
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from tests.export.test_exports import api, check, engine, everywhere, imported, in_sql, train
from tests.model.test_terms import bent
from tests.service import refused

__all__ = ["api", "engine"]

in_postgresql = pytest.mark.parametrize("engine", ["postgresql"], indirect=True)
in_sqlite = pytest.mark.parametrize("engine", ["sqlite"], indirect=True)

UUID = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"
NUMBERS = {
    "smallint": [0, -3, 10],
    "integer": [1000000, 7],
    "bigint": [2**53, 2**53 + 1, 10**15],
    "numeric(4,2)": [1.5, 10, 0, -3, 0.1, 2.25],
    "numeric(30,10)": [1.5, 1e-05, 10**15],
    "real": [0.1, 1.5, 1000000, 1e-05],
    "double precision": [0.1, 0.3, 0.1 + 0.2, 1e15, 1e-05, -0.0, 5e-324],
    "money": [1.5, -3, 1000000],
    "price": [1.5, 10],
    "cash": [1.5, 1000000],
    "jsonb": [1.5, 10],
}
TEXTS = {
    "boolean": [True, False],
    "char(12)": ["New York", "A", "a", "1.5", "1.50"],
    "varchar(12)": ["new york", "10.0", "1e1"],
    "mood": ["New York", "A", "sad"],
    "uuid": [UUID],
    "inet": ["10.0.0.1"],
    "date": ["2020-01-31"],
    'text COLLATE "und-x-icu"': ["NEW YORK", "a", "A"],
    "citext": ["NEW YORK", "a", "A"],
}
VALUES = ["0", "-3", "10", "1000000", str(2**53 + 1), str(10**15), "1.5", "0.1", "0.3", "1e-05", "true"]
VALUES += ["New York", "A", UUID, "10.0.0.1", "2020-01-31"]


def categories(api, values):
    """A model whose score is the position of the value, counted from 1."""
    return imported(
        api, [[*range(1, len(values) + 1), 0]], [0, 1], ["c"], {"c": {"type": "category", "values": values}}
    )


def scores(engine, model, kind, cells):
    """The query's scores for the cells, in a column `c` of this type."""
    engine.connection.execute("DROP TABLE IF EXISTS data")
    engine.connection.execute(f"CREATE TABLE data (c {kind})")
    for cell in cells:
        if engine.dialect == "sqlite":
            engine.connection.execute("INSERT INTO data VALUES (?)", [cell])
        else:
            engine.connection.execute("INSERT INTO data VALUES (%s)", [None if cell is None else str(cell)])
    query = engine.api.get(f"/models/{model['id']}/sql", params={"dialect": engine.dialect}).text
    return [row[2] for row in engine.connection.execute(query)]


def served(api, model, cells):
    return pytest.approx(
        [each["score"] for each in api.predict(model, [[cell] for cell in cells])], abs=1e-9, rel=1e-14
    )


@in_postgresql
def test_every_type_of_postgresql(api, engine):
    engine.connection.execute("""
        CREATE DOMAIN price AS numeric(6,3); CREATE DOMAIN cash AS money; CREATE EXTENSION IF NOT EXISTS citext;
        CREATE TYPE mood AS ENUM ('New York', 'A', 'sad');
        SELECT set_config('search_path', concat(current_schema, ',', extnamespace::regnamespace), false)
        FROM pg_extension WHERE extname = 'citext'""")
    line = imported(api, [[0.25, 1]], [0, 1], ["c"])
    category = categories(api, VALUES)
    for model, kinds in (line, NUMBERS), (category, NUMBERS | TEXTS):
        for kind, cells in kinds.items():
            assert scores(engine, model, kind, [*cells, None]) == served(api, model, [*cells, None]), kind


@in_postgresql
def test_a_number_also_matches_as_postgresql_prints_it(api, engine):
    assert scores(engine, categories(api, ["1.1", "1.10"]), "numeric", map(Decimal, ["1.10", "1.1"])) == [2, 1]


@in_postgresql
@pytest.mark.parametrize(("kind", "read_as"), [("time", "time"), ("interval", "duration")])
def test_times_and_intervals_are_seconds(api, engine, kind, read_as):
    model = imported(api, [[1, 0]], [0, 1], ["c"], {"c": {"type": read_as}})
    cells = ["14:30:00", "00:00:01.5", None]
    assert scores(engine, model, kind, cells) == served(api, model, cells)


@in_sqlite
@pytest.mark.parametrize("kind", ["", "NUMERIC", "REAL", "TEXT COLLATE NOCASE"])
def test_every_storage_class_of_sqlite(api, engine, kind):
    numbers = [cell for cells in NUMBERS.values() for cell in cells] + ["1.50", " 10 ", b"1.5", None]
    for model, cells in (
        (imported(api, [[0.25, 1]], [0, 1], ["c"]), numbers),
        (categories(api, VALUES), [*numbers, "a"]),
    ):
        found = scores(engine, model, kind, cells)
        stored = [c.decode() if type(c) is bytes else c for (c,) in engine.connection.execute("SELECT c FROM data")]
        if model["columns"][0]["type"] == "number":  # A request must send a number as one.
            stored = [float(cell) if type(cell) is str else cell for cell in stored]
        assert found == served(api, model, stored)


@in_sql
@pytest.mark.parametrize("cell", ["Infinity", "-inf", "0x10", "1e999", "1_000", "1e", "+", np.inf])
def test_what_the_service_refuses_stops_the_query(api, engine, cell):
    model = imported(api, [[1, 0]], [0, 1], ["c"])
    refused(api.form(f"/models/{model['id']}/predict", f"c,other\n1,1\n{cell},2\n"), "odd_cell")
    with pytest.raises((sqlite3.OperationalError, psycopg.DataError), match=r"not a number|out of range"):
        scores(engine, model, "text" if type(cell) is str else "double precision", [cell])


@pytest.mark.parametrize("engine", ["onnx"], indirect=True)
def test_infinity_stops_the_graph(api, engine):
    with pytest.raises(InvalidArgument, match="infinity"):
        engine.predict(api.train(), pl.DataFrame({"x1": [1, -np.inf], "x2": [1, 2]}, strict=False))


@everywhere
def test_tiny_numbers_do_not_underflow(api, engine):
    frame = bent(200).select(pl.col("a", "b").clip(0), "y")
    model = train(api, frame, options={"terms": "pairs", "pairs": [["a", "b"]]})
    tiny = [5e-324, -5e-324, 1e-300, 1e-170, 1e-99]
    check(api, engine, model, pl.DataFrame({"a": tiny, "b": tiny}))


@in_sql
def test_any_spelling_of_a_category(api, engine):
    values = ["São Paulo", "Straße", "Нижний Новгород", "ΟΔΟΣ", "İzmir", "서울", "É", "ж", "A", "10", "0", "fish", "ｶﾞｽ"]
    cells = [
        "Ж",
        "é",
        "Ａ",
        "ａ",
        "１０",
        "10,00",
        "10,000",
        "-0",
        "+0.0",
        "010",
        "--10",
        "ﬁsh",
        "STRAẞE",
        "ガス",
        "Sao Paulo",
    ]
    for value in values:
        mixed = "".join(letter.upper() if at % 2 else letter.lower() for at, letter in enumerate(value))
        cells += [value, mixed, f"\u2003{mixed}.\u3000", unicodedata.normalize("NFD", value)]
        cells += [value.replace(" ", space) for space in ("\t", "\u00a0", " " * 20, "\r\n") if " " in value]
    check(api, engine, categories(api, values), pl.DataFrame({"c": cells}))


@everywhere
def test_usual_spellings_of_a_category(api, engine):
    frame = pl.DataFrame({"t": ["Yes", "No"] * 15, "c": ["Été", "10", "New York"] * 10, "y": [0, 1, 1, 1, 0] * 6})
    model = train(api, frame, missing_values=["n"])
    cells = {"t": ["true", "False", "Y", "0", "n", "N"], "c": ["ÉTÉ", "10.0", "new york", "New York ", "été.", "x"]}
    check(api, engine, model, pl.DataFrame(cells))


@everywhere
def test_text_that_looks_like_a_placeholder(api, engine):
    odd = "__[POSTCOMPILE_x]"
    model = imported(api, [[2, 1, -1]], ["__[SCHEMA_x]", odd], [odd], {odd: {"type": "category", "values": [odd, "b"]}})
    check(api, engine, model, pl.DataFrame({odd: [odd, "b", "c"]}), table=odd)


@pytest.mark.parametrize(("dialect", "names"), [("sqlite", ["a", "A"]), ("postgresql", ["é" * 32, "é" * 33])])
def test_columns_that_the_database_would_confuse_are_refused(api, dialect, names):
    model = imported(api, [[1, 2, 0]], [0, 1], names)
    refused(api.get(f"/models/{model['id']}/sql?dialect={dialect}"), "not_exportable", "same column")
