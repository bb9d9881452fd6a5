"""The models of a stored sample: one of each algorithm, and one of each file that a later reader may see otherwise."""

import io
import random
from dataclasses import dataclass, field, replace

import pandas as pd

from tests.tables.samples import as_csv, as_records, as_xlsx, customers


@dataclass
class Sample:
    file: str | bytes
    algorithm: str = "lms"
    target: str = "y"
    options: dict = field(default_factory=lambda: {"max_epochs": 2})
    rows: list = field(default_factory=list)
    """Rows to predict as JSON."""
    learned: bool = False
    """Whether the model learns its file once more before it is stored."""


def table(count=12, **columns):
    """A header and rows, in which each column holds each of its values at least once."""
    rng = random.Random(0)
    columns.setdefault("y", ["no", "yes"])
    cells = [rng.sample((values * count)[:count], count) for values in columns.values()]
    return [list(columns), *map(list, zip(*cells, strict=True))]


def sample(rows, write=as_csv, extra=(), **fields):
    """Its JSON rows are those of the file, except those that write their size as text, which JSON may not."""
    records = [record for record in as_records(rows) if not isinstance(record.get("size"), str)]
    return Sample(write(rows), rows=[*records, *extra], **fields)


def quoting(mark):
    """A writer that quotes all text but NA, as R does."""

    def cell(value):
        return f"{mark}{value}{mark}" if isinstance(value, str) and value != "NA" else str(value)

    return lambda rows: "".join(",".join(map(cell, row)) + "\n" for row in rows)


def with_index(rows):
    frame = pd.DataFrame(rows[1:], columns=rows[0]).sample(frac=1, random_state=0)
    frame.to_parquet(file := io.BytesIO())
    return file.getvalue()


def with_named_index(rows):
    return pd.DataFrame(rows[1:], columns=rows[0]).set_index(rows[0][0]).to_parquet()


TABLE = as_csv(customers(12))
SPARSE = "1 1:3 2:3\n1 1:4 2:3\n-1 1:1 5:1\n"
SIZES = [1.5, 2.25, 0.5, 3.75, 4.0]
NOTES = ["the parcel came late again", "kind staff and a fair price", "NA", "missing", "late, and the price was high"]
GAPS = table(size=[*SIZES, "NA"], sex=["male", "female", "NA"], note=NOTES, y=["no", "yes", "NA"])
COLOURS = table(colour=["red", "blue", "green"], build=["big", "small"])
RETYPED = table(
    30,
    member=["True", "False"],
    agreed=["yes", "no"],
    flag=[0, 1],
    clock=["07:49:46", "12:03:07", "20:21:07", "23:59:00"],
    wait=["1h 30m", "45m", "2h 5m"],
    mass=["74.2kg", "79.9kg", "57.2kg", "91.9kg"],
    zip_code=[40867, 32552, 12778, 52146],
    state=["new", "used", "missing", "#DIV/0!"],
    note=NOTES,
)
RESPELLED = [
    dict(zip(RETYPED[0], [True, "Y", 1, "12:03", "90m", "74.2 kg", 40868, None, "late"], strict=False)),
    dict(zip(RETYPED[0], [0, False, 0, "08:00:00", None, 74.2, 32552, "Missing", None], strict=False)),
]
TYPED = table(member=[True, False], size=SIZES, zip_code=[40867, 32552, 12778])

SAMPLES = {
    "perceptron": Sample(SPARSE, "perceptron", "", {}),
    "dual_perceptron": Sample(SPARSE, "dual_perceptron", "", {"kernel": {"name": "polynomial"}}),
    "batch_perceptron": Sample(SPARSE, "batch_perceptron", "", {}),
    "pocket": Sample(TABLE, "pocket", "bought", {}),
    "averaged_perceptron": Sample(TABLE, "averaged_perceptron", "city", {"multiclass": "joint", "max_epochs": 2}),
    "lms": Sample(TABLE, "lms", "bought", {"max_epochs": 1}, learned=True),
    "auto": Sample(TABLE, "auto", "bought", {}),
    "na_alone": sample(table(size=SIZES, country=["NA", "DE", "FR"], y=["NA", "EU"]), learned=True),
    "na_beside_gaps": sample(GAPS, algorithm="averaged_perceptron", learned=True),
    "na_from_r": sample(GAPS, quoting('"'), learned=True),
    "na_logistic": sample(GAPS, quoting('"'), algorithm="logistic", options={}),
    "retyped": sample(RETYPED, extra=RESPELLED, algorithm="perceptron", learned=True),
    "retyped_logistic": sample(RETYPED, extra=RESPELLED, algorithm="logistic", options={}),
    "retyped_auto": sample(RETYPED, extra=RESPELLED, algorithm="auto", options={}),
    "missing_as_class": sample(table(size=SIZES, y=["found", "missing"]), learned=True),
    "typed_xlsx": sample(TYPED, lambda rows: as_xlsx(table=rows)),
    "pandas_index": Sample(with_index(TYPED)),
    "pandas_named_index": sample(table(shop=["north", "south", "east"], size=SIZES), with_named_index),
    "repeated_header": sample(COLOURS + COLOURS, learned=True),
    # A file's quotes are not part of its values, so these cells would not do as JSON rows.
    "single_quotes": replace(
        sample(table(size=SIZES, grade=["'1'", "'2'", "'3'"], colour=["'red'", "'blue'"], y=["'-1'", "'1'"])),
        rows=[],
        learned=True,
    ),
    "opposite_dates": sample(
        table(ordered=["13/01/2023", "02/03/2023", "25/06/2023"], sent=["01/14/2023", "03/04/2023", "06/27/2023"])
    ),
    "decimal_commas": sample(
        table(size=["1,5", "2,25", "0,125"], price=["1.234,50", "987,00", "1,234"], note=NOTES),
        lambda rows: as_csv(rows, delimiter=";"),
        extra=[{"size": 1.125, "price": 1.234, "note": None}],
        learned=True,
    ),
}
