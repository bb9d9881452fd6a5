"""Files of under 10 MB that could take gigabytes. Each must be answered or refused within 1 GB and 10 s."""

import gzip
import sys
import time

import numpy as np
import polars as pl

from benchmarks.measure import fresh_server, memory_of, row, table
from tests.service import ok
from tests.tables import expanding as make

MOST_MB, MOST_SECONDS = 1_000, 10
SIZE = 9_900_000
TABLE = b"a,y\n1,0\n2,1\n3,0\n4,1\n"

FILES = {
    **{name: build for name, (_, build) in make.TOO_LARGE.items()},
    **make.UNREADABLE,
    "CSV after newlines": lambda: b"\n" * SIZE + TABLE,
    "CSV before newlines": lambda: TABLE + b"\n" * SIZE,
    "CSV of 200 columns before newlines": lambda: make.wide(4, lambda i, j: str(i), 200) + b"\n" * SIZE,
    "CSV with a quoted line end, before newlines": lambda: b'a,y\n1,"p\nq"\n2,r\n' + b"\n" * SIZE,
    "CSV before lines of commas": lambda: TABLE + b",\n" * (SIZE // 2),
    "CSV of one huge cell": lambda: TABLE + b"x" * SIZE + b",1\n",
    "CSV of one huge quoted cell": lambda: TABLE + b'"' + b"x y " * (SIZE // 4) + b'",1\n',
    "CSV of quotes": lambda: TABLE + b'"' * SIZE,
    "CSV of short rows": lambda: b"a,y\n" + b"1,0\n2,1\n" * (SIZE // 8),
    "CSV of 20,000 columns of numbers": lambda: make.wide(200, lambda i, j: str((i + j) % 7)),
    "CSV of 20,000 columns of words": lambda: make.wide(6, lambda i, j: "pqr"[(i + j) % 3]),
    "CSV of 20,000 columns with gaps": lambda: make.wide(6, lambda i, j: ["1", "2", ""][(i + j) % 3]),
    "CSV of 20,000 columns of dates": lambda: make.wide(6, lambda i, j: f"2024-01-0{i + 1}"),
    "Text with a long run of spaces": lambda: b"a y\n" + b"1 0\n2 1\n" * 50 + b"3" + b" " * SIZE + b"1\n",
    "gzip of newlines": lambda: gzip.compress(TABLE + b"\n" * 33_000_000),
    "gzip of 2 GB": lambda: gzip.compress(b"1,0\n" * 5_000_000) * 100,
    "Parquet that repeats a plain text": lambda: make.parquet(200_000, a=make.repeated_text(200_000, 10_000)),
    "Parquet of a run that is just allowed": lambda: make.parquet(2_000_000, a=pl.lit(1)),
    "Parquet of a text that is just allowed": lambda: make.parquet(3_000, a=make.repeated_text(3_000, 10_000)),
    "xlsx with a far coloured cell": lambda: make.workbook(make.far_colour, far="BA1048576"),
    "xlsx with a far cell that is just allowed": lambda: make.workbook(make.far_space, far="C1048576"),
    "xlsx of cells that state no place": lambda: make.with_rows("<row><c><v>1</v></c><c><v>0</v></c></row>" * 500_000),
    "xlsx of 2,000 sheets": lambda: make.workbook(lambda book, _: [book.add_worksheet() for _ in range(2_000)]),
    "JSON of empty records": lambda: b"[" + b"{}," * (SIZE // 3) + b"{}]",
    "JSON of empty lists": lambda: b'[{"a":[' + b"[]," * (SIZE // 3) + b'[]],"y":1}]',
    "JSON with a long name over many keys": lambda: (
        b'[{"%b":{%b"y":1}}]' % (b"n" * 5_000_000, b"".join(b'"%d":1,' % at for at in range(19_000)))
    ),
    "JSON Lines of empty records": lambda: b"{}\n" * (SIZE // 3),
    "JSON Lines of short records": lambda: b'{"a":1,"y":0}\n{"a":2,"y":1}\n' * (SIZE // 28),
    "JSON Lines with 30 distinct keys": lambda: make.distinct_keys(SIZE // 16, 30),
    "LIBSVM of short rows": lambda: b"1 1:1\n0 1:2\n" * (SIZE // 12),
    "LIBSVM of labels alone": lambda: b"1 1:1\n" + b"0\n" * (SIZE // 2),
    "npz of 100 MB of int8 zeros": lambda: make.zeros(10_000, 10_000, np.int8),
    "npz of zeros that is just allowed": lambda: make.zeros(4_000, 1_000, np.int8),
    "npy of one long column": lambda: make.npy(np.zeros((SIZE, 1), np.int8)),
}


def send(server, path, file, **fields):
    """The status, the seconds and the server's peak in MB."""
    with memory_of(server.process.pid) as samples:
        start = time.perf_counter()
        status = server.http.post(path, files={"file": file}, data=fields).status_code
        return status, time.perf_counter() - start, round(max(samples))


def run(names=FILES):
    table("Files that could unpack to far more", "File", "kB", "Sent to", "Status", "s", "Peak MB", "MB on disk")
    failures = []
    for name in names:
        file = FILES[name]()
        with fresh_server(3_000) as server:
            fields = {
                "target": "y",
                "algorithm": "perceptron",
                "options": '{"max_epochs": 5}',
            }  # A fit has its own limit.
            model = ok(server.http.post("/models", files={"file": TABLE}, data=fields), 201)
            requests = {"predict": (f"/models/{model['id']}/predict", {}), "train": ("/models", fields)}
            for use, (path, form) in requests.items():
                status, seconds, peak = send(server, path, file, **form)
                disk = sum(stored.stat().st_size for stored in server.folder.glob("separatrix.db*")) / 1e6
                row(name, f"{len(file) / 1e3:,.0f}", use, status, seconds, peak, disk)
                if status >= 500 or seconds > MOST_SECONDS or peak > MOST_MB:
                    failures.append(f"{name} ({use})")
    assert not failures, f"Failed, or over {MOST_MB} MB or {MOST_SECONDS} s: {'; '.join(failures)}"


if __name__ == "__main__":
    run(sys.argv[1:] or FILES)
