"""JSON rows give the bits that the same rows give in a file, without polars or a thread."""

import subprocess
import sys
import unicodedata

import numpy as np
import polars as pl
import pytest

from separatrix.features.request_rows import encode_rows
from separatrix.learning.compiled.rows import dense
from separatrix.limits import Limits
from separatrix.tables.parsing.dates import DateStyle, parse_date, parse_dates
from separatrix.tables.parsing.words import words
from tests.features.test_feature_map import fitted, table_of
from tests.service import ok, running

DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d %H:%M",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%dT%H:%M:%S-05:30",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%B %d, %Y %I:%M %p",
    "%d/%m/%y",
    "%d.%m.%Y",
]
CELLS = {
    "number": [1.5, 0, -2, 1e-7, None],
    "category": ["Red", " red ", "RED.", "blue", 7, "7.0", True, "never seen", "", None],
    "text": ["Free free prize", "免费奖 now", "ǅ Straße ﬁne", "!", " ", 12, None],
    "date": ["2020-01-02", "3 Mar 2021 12:07:11", "NA", None],
}


def random_rows(rng, types, count):
    return [[CELLS[kind][rng.integers(len(CELLS[kind]))] for kind in types.values()] for _ in range(count)]


def as_table(rows, names):
    texts = [[None if cell is None else str(cell).strip() or None for cell in row] for row in rows]
    return table_of(dict(zip(names, zip(*texts, strict=True), strict=True)))


@pytest.mark.parametrize("seed", range(12))
def test_rows_alone_together_and_in_a_table_have_the_same_features(seed):
    rng = np.random.default_rng(seed)
    types = {f"c{j}": str(kind) for j, kind in enumerate(rng.choice(list(CELLS), 1 + seed // 2))}
    feature_map = fitted(as_table(random_rows(rng, types, 8), types), types)
    rows = random_rows(rng, types, 30)
    expected = feature_map.encode(as_table(rows, types), Limits())
    together = encode_rows(feature_map, rows, Limits())
    alone = [encode_rows(feature_map, [dict(zip(types, row, strict=True))], Limits()).X for row in rows]
    assert np.array_equal(dense(together.X), dense(expected.X))
    assert np.array_equal(np.vstack(list(map(dense, alone))), dense(expected.X))
    assert str(together.warnings).lower() == str(expected.warnings).lower()  # The table spells true as True.


@pytest.mark.parametrize("spelling", DATE_FORMATS)
def test_one_date_has_the_bits_that_it_has_in_a_column(spelling):
    moments = np.random.default_rng(0).integers(0, 2 * 10**15, 200).astype("datetime64[us]").tolist()
    texts = [moment.strftime(spelling) for moment in moments]
    style = DateStyle("day_first")
    expected = parse_dates(pl.Series(texts), style).values.to_list()
    assert [parse_date(text, style) for text in texts] == expected
    assert [parse_dates(pl.Series([text]), style).values[0] for text in texts[:20]] == expected[:20]


def test_words_are_those_of_another_engine_for_every_character():
    characters = [c for c in map(chr, range(0x30000)) if unicodedata.category(c) not in ("Cn", "Cs", "Co")]
    texts = pl.Series([f"a{''.join(characters[at : at + 3])}b" for at in range(0, len(characters), 3)])
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}"
    plain = texts.str.normalize("NFKC").str.to_lowercase()
    expected = plain.str.extract_all(rf"[\w&&[^{unspaced}]]+")
    unspaced_runs = plain.str.extract_all(f"[{unspaced}]+")
    found = words(texts.to_list())
    distinct = found.distinct.words_where(found.document_counts > 0)
    by_text = [[] for _ in texts]
    for number, at in zip(found.numbers.tolist(), found.texts.tolist(), strict=True):
        by_text[at].append(distinct[number])
    for text, ours, spaced, runs in zip(texts, by_text, expected.to_list(), unspaced_runs.to_list(), strict=True):
        pieces = [run[at : at + size] for run in runs for size in (1, 2) for at in range(len(run) - size + 1)]
        assert sorted(ours) == sorted(spaced + pieces), ascii(text)


PREDICT = """
import sys
from tests.service import running
with running(sys.argv[1]) as api:
    api.app.state.service.lanes.clear()
    print(api.predict({"id": "m"}, [{"size": 2, "skin": "Red", "day": "2024-01-05", "note": "so ripe"}])[0]["label"])
    api.predict({"id": "kinds"}, [["3 pm", "2h 5m", "1,200.5 kg", True, "yes", "25/12/2020"], [-999] * 6])
print("polars" in sys.modules)
"""


def test_a_small_prediction_needs_neither_polars_nor_a_thread(tmp_path):
    table = "size,skin,day,note,y\n1,red,2024-01-04,it is so very ripe,good\n9,green,2024-03-01,it is not at all,bad\n"
    kinds = "t,d,m,b,n,e,y\n9:00,1 h,5kg,yes,0,2020-01-01,p\n17:30,5 min,7kg,no,1,2020-05-01,q\n"
    with running(str(tmp_path / "store.db")) as api:
        ok(api.upload(table, name="m"), 201)
        ok(api.upload(kinds, name="kinds", missing_values="-999"), 201)
    printed = subprocess.check_output([sys.executable, "-c", PREDICT, tmp_path / "store.db"], text=True)
    assert printed.split() == ["good", "False"]
