"""Answers that are written by the column have the text that a plain loop over their cells gives."""

import csv
import io
import random

import numpy as np
import orjson

from separatrix.api.renderers import csv_field, csv_fields
from separatrix.common.writing import Fields, written


def test_a_column_of_cells_is_written_as_each_cell_alone_is():
    choose = random.Random(0)
    for letters in '-+.,019e ;"\t\r\n=@＝\u2003éa', "-.1/:", "-1\0":
        cells = ["".join(choose.choices(letters, k=choose.randrange(5))) for _ in range(5000)]
        for column in cells, [*cells, None], [*cells, True, 1.5, {"a": 1}]:
            assert written([csv_fields(column)], [b"", b"|"]) == b"".join(csv_field(cell) + b"|" for cell in column)


def test_a_field_is_quoted_as_the_csv_module_does():
    for cell in "a,b", 'a"b', "a\nb", "a\rb", "a;b", " a", "a\tb", "-1,5":
        csv.writer(line := io.StringIO()).writerow([cell])
        assert csv_field(cell) + b"\r\n" == line.getvalue().encode()


def test_numbers_are_written_as_python_floats_are_in_json():
    bits = np.random.default_rng(0).integers(0, 2**64, 5000, np.uint64).view(float)
    numbers = np.concatenate([bits, 10.0 ** np.arange(-30, 30), [0.0, -0.0, np.nan, np.inf]])
    text = written([Fields.of_numbers(numbers, null=True)], [b"", b","])
    assert text[:-1] == orjson.dumps(numbers.tolist())[1:-1]
