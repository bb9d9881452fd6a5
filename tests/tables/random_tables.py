"""Random tables of typed values, and every way to save them."""

import csv
import datetime as dt
import gzip
import io
import json
import zipfile
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
import xlwt
from odf import opendocument, table, text

from tests.tables.samples import as_csv, as_parquet, changed


@dataclass(frozen=True)
class Kilograms:
    amount: float

    def __str__(self):
        return f"{self.amount} kg"


CITIES = ["Zürich", "São Paulo", "Köln", "L'Aquila", "Paris, Texas", 'Big "Apple"', "Leeds; West"]
WORDS = ["great", "service", "slow", "again,", "never", "price;", "café", "très", "parcel"]
COLUMNS = {
    "count": lambda rng: rng.randint(-50, 5000),
    "price": lambda rng: round(rng.uniform(-20, 3000), 2),
    "city": lambda rng: rng.choice(CITIES),
    "note": lambda rng: " ".join(rng.choices(WORDS, k=rng.randint(5, 8))),
    "joined": lambda rng: dt.date(2021, 1, 1) + dt.timedelta(rng.randrange(1000)),
    "seen": lambda rng: dt.datetime.fromisoformat("2021-01-01") + dt.timedelta(seconds=rng.randrange(10**8)),
    "member": lambda rng: rng.random() < 0.5,
    "clock": lambda rng: dt.time(rng.randrange(24), rng.randrange(60), rng.randrange(60)),
    "wait": lambda rng: dt.timedelta(seconds=rng.randrange(3 * 86_400)),
    "mass": lambda rng: Kilograms(round(rng.uniform(40, 120), 1)),
}


def random_table(rng, names, count=40):
    """A header and rows: most of these columns in some order, with gaps, and the labels somewhere among them."""
    columns = {
        name: [None if rng.random() < 0.1 else COLUMNS[name](rng) for _ in range(count)]
        for name in rng.sample(names, len(names) - rng.randrange(3))
    }
    columns["y"] = [rng.choice(["lost", "won"]) for _ in range(count)]
    header = rng.sample(list(columns), len(columns))
    return [header, *map(list, zip(*(columns[name] for name in header), strict=True))]


def records(rows):
    """JSON objects, with dates, times and durations as ISO 8601 writes them."""

    def spelled(cell):
        if isinstance(cell, dt.timedelta):
            return pd.Timedelta(cell).isoformat()
        return str(cell) if isinstance(cell, Kilograms) else cell.isoformat()

    return json.loads(json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]], default=spelled))


def delimited(rows, **dialect):
    return as_csv(changed(rows, dt.timedelta, pd.Timedelta), **dialect)


def decimal_commas(rows, **dialect):
    rows = changed(rows, float, lambda number: str(number).replace(".", ","))
    return delimited(changed(rows, Kilograms, lambda mass: str(mass).replace(".", ",")), **dialect)


def day_first(rows):
    rows = changed(rows, dt.date, "{:%d/%m/%Y}".format)
    return delimited(changed(rows, dt.datetime, "{:%d/%m/%Y %H:%M:%S}".format))


def from_r(rows, separator):
    """R quotes all but numbers, truth values and NA, and puts a name before each row."""

    def spelled(cell):
        if cell is None:
            return "NA"
        return str(cell).upper() if isinstance(cell, int | float) else '"' + str(cell).replace('"', '""') + '"'

    header = ["", *rows[0]] if separator == "," else rows[0]
    named = [[str(at), *row] for at, row in enumerate(rows[1:], 1)]
    return "".join(separator.join(map(spelled, row)) + "\n" for row in [header, *named])


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/table", content)
    return file.getvalue()


CELL_FORMATS = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm", dt.time: "hh:mm:ss", dt.timedelta: "[h]:mm:ss"}


def filled_cells(rows):
    for i, row in enumerate(changed(rows, Kilograms, str)):
        yield from ((i, j, cell) for j, cell in enumerate(row) if cell is not None)


def xlsx(rows):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": code}) for kind, code in CELL_FORMATS.items()}
        for i, j, cell in filled_cells(rows):
            sheet.write(i, j, cell, formats.get(type(cell)))
    return file.getvalue()


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("table")
    styles = {kind: xlwt.easyxf(num_format_str=code) for kind, code in CELL_FORMATS.items()}
    for i, j, cell in filled_cells(rows):
        value = cell / dt.timedelta(days=1) if isinstance(cell, dt.timedelta) else cell
        sheet.write(i, j, value, styles.get(type(cell), xlwt.Style.default_style))
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods_attributes(cell):
    match cell:
        case bool():
            return {"valuetype": "boolean", "booleanvalue": str(cell).lower()}
        case int() | float():
            return {"valuetype": "float", "value": cell}
        case dt.date():
            return {"valuetype": "date", "datevalue": cell.isoformat()}
        case dt.time():
            return {"valuetype": "time", "timevalue": f"{cell:PT%HH%MM%SS}"}
        case dt.timedelta():
            minutes, seconds = divmod(int(cell.total_seconds()), 60)
            return {"valuetype": "time", "timevalue": f"PT{minutes // 60:02}H{minutes % 60:02}M{seconds:02}S"}
    return {"valuetype": "string"}


def ods(rows):
    book = opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := table.Table(name="table"))
    for row in rows:
        sheet.addElement(line := table.TableRow())
        for cell in row:
            line.addElement(element := table.TableCell(**({} if cell is None else ods_attributes(cell))))
            if cell is not None:
                element.addElement(text.P(text=str(cell)))
    book.write(file := io.BytesIO())
    return file.getvalue()


def arrow_parquet(rows):
    columns = zip(*changed(rows, Kilograms, str)[1:], strict=True)
    pq.write_table(pa.table(list(map(list, columns)), names=rows[0]), file := io.BytesIO())
    return file.getvalue()


def pandas_parquet(rows):
    """The index is what `sample` or `concat` leaves behind."""
    index = [at * 7 % 11 for at in range(len(rows) - 1)]
    return pd.DataFrame(changed(rows, Kilograms, str)[1:], index, rows[0]).to_parquet()


def arff_value(cell):
    if cell is None:
        return "?"
    return str(cell) if isinstance(cell, int | float) else "'" + str(cell).replace("'", "\\'") + "'"


ARFF_TYPES = {
    "count": "integer",
    "price": "numeric",
    "city": "{" + ",".join(map(arff_value, CITIES)) + "}",
    "note": "string",
    "joined": 'date "yyyy-MM-dd"',
    "seen": 'date "yyyy-MM-dd HH:mm:ss"',
    "member": "{False,True}",
    "y": "{lost,won}",
}


def arff(rows, line=lambda values: ",".join(values)):
    attributes = [f"@attribute {name} {ARFF_TYPES[name]}" for name in rows[0]]
    lines = [line(map(arff_value, row)) for row in rows[1:]]
    return "\n".join(["% Customers", "@relation customers", *attributes, "@data", *lines, ""])


def sparse_line(values):
    return "{" + ", ".join(f"{at} {value}" for at, value in enumerate(values) if value not in ("0", "False")) + "}"


def json_lines(rows):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records(rows))


WRITERS = {
    "commas": delimited,
    "semicolons": lambda rows: delimited(rows, delimiter=";"),
    "tabs": lambda rows: delimited(rows, delimiter="\t"),
    "bars": lambda rows: delimited(rows, delimiter="|"),
    "all quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "single quotes": lambda rows: delimited(rows, quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "crlf": lambda rows: delimited(rows, lineterminator="\r\n"),
    "cr": lambda rows: delimited(rows, lineterminator="\r"),
    "byte-order mark": lambda rows: delimited(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: delimited(rows, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "windows-1252": lambda rows: delimited(rows).encode("cp1252"),
    "decimal commas": lambda rows: decimal_commas(rows, delimiter=";"),
    "quoted decimal commas": decimal_commas,
    "day first": day_first,
    "write.csv of R": lambda rows: from_r(rows, ","),
    "write.table of R": lambda rows: from_r(rows, " "),
    "gzip": lambda rows: gzip.compress(delimited(rows).encode()),
    "zip": lambda rows: zipped(delimited(rows)),
    "xlsx": xlsx,
    "xls": xls,
    "ods": ods,
    "parquet of polars": lambda rows: as_parquet(changed(rows, Kilograms, str)),
    "parquet of arrow": arrow_parquet,
    "parquet of pandas": pandas_parquet,
    "json": lambda rows: json.dumps(records(rows)),
    "json lines": json_lines,
    "arff": arff,
    "sparse arff": lambda rows: arff(rows, sparse_line),
}


def columns_of(*ways):
    """The columns that all of these ways can hold. ARFF has no type for a time, a duration or a quantity."""
    return [name for name in COLUMNS if name in ARFF_TYPES or not any("arff" in way for way in ways)]
