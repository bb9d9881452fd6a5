"""The compiled LIBSVM reader, against `str.split` and `float`."""

import random

import numpy as np
import pytest

from separatrix.common.errors import Invalid
from separatrix.tables.formats import libsvm
from separatrix.tables.reader import read_table
from separatrix.tables.source import Source


@pytest.fixture(autouse=True)
def _small_bands(monkeypatch):
    monkeypatch.setattr(libsvm, "_BAND_BYTES", 300)


def spelled(rng):
    number = rng.gauss() * 10.0 ** rng.randint(-8, 12)
    odd = rng.choice(["-0", ".5", "5.", "+2", "1E3", "9007199254740993", "0." + "0" * 30 + "1", "1" * 25])
    return rng.choice([repr(number), f"{number:.16g}", f"{number:.3f}", f"{number:.0f}", f"{number:.9f}", odd])


@pytest.mark.parametrize("ending", ["", "\n"])
def test_every_value_label_and_line_is_what_python_reads(ending):
    rng = random.Random(0)
    lines = ["a 1:1"]
    rows = [(1, "a", {1: "1"})]
    for _ in range(400):
        lines += rng.choice([[], [], [""], ["  # 1:2 3:4"]])
        label = rng.choice(["+1", "-1", "é", "2.5", None])
        pairs = {index: spelled(rng) for index in rng.sample(range(1, 31), rng.randint(label is None, 8))}
        fields = [label or "", *rng.choice([[], ["qid:7"]]), *(f"{index}:{value}" for index, value in pairs.items())]
        lines.append(rng.choice([" ", "\t", "  ", "\xa0"]).join(fields) + rng.choice(["", " ", "#5:5", " # é"]))
        rows.append((len(lines), label, pairs))
    table = read_table(("\n".join(lines) + ending).encode(), Source())
    assert table.lines.tolist() == [line for line, _, _ in rows]
    assert table.frame["y"].to_list() == [label for _, label, _ in rows]
    expected = [[float(pairs.get(index, 0)) for index in range(1, 31)] for _, _, pairs in rows]
    assert np.array_equal(table.matrix.toarray(), expected)


@pytest.mark.parametrize(
    "odd", ["3:", ":3", "3", "x:1", "-3:1", "3:x", "3:.", "3:-", "3:1:2", "3:nan", "3:1e999", "qid:", "9" * 20 + ":1"]
)
def test_the_first_field_that_is_no_pair_is_named_with_its_line(odd):
    text = "1 1:0.5 2:1e-3\n" * 70 + f"0 1:1e2 {odd} 5:y\n" + "1 oops\n" * 200
    with pytest.raises(Invalid) as refusal:
        read_table(text.encode(), Source())
    assert refusal.value.detail.startswith(f"Line 71: '{odd}' is not index:number")
