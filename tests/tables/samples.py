"""One small mixed table, and ways to save it."""

import csv
import datetime
import io
import json
import random

import polars as pl
import xlsxwriter

HEADER = ["age", "income", "score", "city", "joined", "note", "bought"]


def customers(count=30, cities=("Zürich", "São Paulo", "Köln", "New York")):
    rng = random.Random(1)
    rows = [
        [
            rng.randint(18, 80),
            round(rng.uniform(500, 9000), 2),
            round(rng.gauss(0, 2), 3),
            rng.choice(cities),
            datetime.date(2023, 1, 1) + datetime.timedelta(rng.randint(0, 600)),
            " ".join(rng.choices(["great", "service", "slow", "again,", "never", "price"], k=5)),
            rng.choice(["yes", "no"]),
        ]
        for _ in range(count)
    ]
    rows[5][1] = None
    return [HEADER, *rows]


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "d mmm yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def as_parquet(rows):
    pl.DataFrame(rows[1:], schema=rows[0], orient="row").write_parquet(file := io.BytesIO())
    return file.getvalue()


def as_records(rows):
    return json.loads(json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]], default=str))


def as_lines(rows):
    return "".join(json.dumps(record) + "\n" for record in as_records(rows))


def changed(rows, kind, change):
    """The rows with `change` applied to each cell of this type below the header."""
    return [rows[0], *([change(cell) if type(cell) is kind else cell for cell in row] for row in rows[1:])]
