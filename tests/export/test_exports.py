"""SQL in SQLite and PostgreSQL, and ONNX in onnxruntime, give the service's predictions."""

import sqlite3
from contextlib import closing

import numpy as np
import onnx
import onnxruntime
import polars as pl
import psycopg
import pytest
from scipy.special import expit, softmax

from tests.model.test_terms import bent
from tests.service import XOR, ok, refused, running

ODD = 'o\'; DROP TABLE "t"; -- \\ 5% %s %(x)s :name ? $1 \\'
TYPES = {pl.Float64: "double precision", pl.Int64: "bigint", pl.Boolean: "boolean", pl.String: "text"}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, api, dialect, connection):
        self.api = api
        self.dialect = dialect
        self.connection = connection

    def run(self, model, frame, table="scores", **query):
        columns = ", ".join(f"{quote(name)} {TYPES[kind]}" for name, kind in frame.schema.items())
        self.connection.execute(f"CREATE TABLE loaded ({columns})")
        marks = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * frame.width)
        self.connection.cursor().executemany(f"INSERT INTO loaded VALUES ({marks})", frame.rows())
        self.connection.execute(f"CREATE VIEW {quote(table)} AS SELECT * FROM loaded")
        response = self.api.get(f"/models/{model['id']}/sql", params={"dialect": self.dialect, "table": table} | query)
        assert response.status_code == 200, response.text
        cursor = self.connection.execute(response.text)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def predict(self, model, frame, **options):
        names, rows = self.run(model, frame, **options)
        chances = [f"probability_{str(c).lower() if type(c) is bool else c}" for c in model["classes"]]
        assert names == [*frame.columns, "label", "score", *(chances if model["algorithm"] == "logistic" else [])]
        assert [row[: frame.width] for row in rows] == frame.rows()
        labels, scores, *chances = zip(*(row[frame.width :] for row in rows), strict=True)
        return list(labels), scores, np.transpose(chances)


class Onnx:
    def __init__(self, api):
        self.api = api

    def predict(self, model, frame, **_):
        query = {"probabilities": model["algorithm"] == "logistic"}
        content = self.api.get(f"/models/{model['id']}/onnx", params=query).content
        onnx.checker.check_model(content, full_check=True)
        session = onnxruntime.InferenceSession(content)
        frame = frame.cast({pl.Int64: pl.Float64}).fill_null("")
        names = [each.name for each in session.get_inputs()]
        parts = [frame] if names == ["x"] else [frame[[name.removesuffix("_")]] for name in names]
        labels, scores, *chances = session.run(None, {n: p.to_numpy() for n, p in zip(names, parts, strict=True)})
        return labels.tolist(), scores, chances[0] if chances else None


@pytest.fixture(scope="module")
def api():
    with running() as api:
        yield api


@pytest.fixture
def engine(request, api):
    if request.param == "onnx":
        yield Onnx(api)
        return
    if request.param == "sqlite":
        connection = sqlite3.connect(":memory:")
    else:
        connection = psycopg.connect(request.getfixturevalue("postgresql"), autocommit=True)
    with closing(connection):
        yield Database(api, request.param, connection)


in_sql = pytest.mark.parametrize("engine", ["sqlite", "postgresql"], indirect=True)
everywhere = pytest.mark.parametrize("engine", ["sqlite", "postgresql", "onnx"], indirect=True)


def train(api, frame, algorithm="logistic", **fields):
    return ok(api.upload(frame.write_csv(), "y", algorithm, **fields), 201)


def imported(api, W, classes, columns, special=None, **fields):
    """A logistic model with just these weights."""
    snapshot = api.read(api.train(algorithm="logistic", standardize=False), "/snapshot")
    encoding = {"columns": columns, "fills": [0.5] * len(columns), "special": special or {}}
    plane = snapshot["hyperplanes"][0]
    planes = [
        plane | {"label": c, "weights": w[:-1], "bias": w[-1]} for c, w in zip(classes[::-1], W[::-1], strict=False)
    ]
    recipe = {"encoding": encoding, "target": "y", "classes": classes}
    kept = {name: snapshot[name] for name in ("algorithm", "options", "training", "warnings")}
    return ok(api.post("/models/import", json=kept | {"recipe": recipe, "hyperplanes": planes[::-1]} | fields), 201)


def check(api, engine, model, frame, sent=None, **options):
    """`sent` is what the service gets, if that is not the frame. Return the labels."""
    expected = api.predict(model, (frame if sent is None else sent).to_dicts())
    labels, scores, chances = engine.predict(model, frame, **options)
    assert labels == [each["label"] for each in expected]
    assert list(scores) == pytest.approx([each["score"] for each in expected], abs=1e-9, rel=1e-14)
    if model["algorithm"] == "logistic":
        if len(model["classes"]) == 2:
            is_positive = np.array(model["classes"]) == model["hyperplanes"][0]["label"]
            every = np.outer([each["score"] for each in expected], is_positive)
        else:
            every = [list(each["scores"].values()) for each in api.predict(model, frame.to_dicts(), explain=True)]
        np.testing.assert_allclose(chances, softmax(every, axis=1), atol=1e-9, rtol=0)
    return labels


@everywhere
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"clip": True},
        {
            "terms": "pairs",
            "pairs": [["b", "a"], ["gappy", "same"], ["kind", "a"], ["gappy", "shop"], ["shop", "kind"]],
        },
    ],
    ids=["lines", "clipped", "pairs"],
)
def test_every_term_with_empty_and_unknown_cells(api, engine, options, classes):
    rng = np.random.default_rng(0)
    frame = bent(200, classes=classes).select("a", "b", "gappy", "kind", "y")
    frame = frame.with_columns(same=1.5, shop=rng.choice(list("ABCDEFGHIJKL"), 200))
    model = train(api, frame, options=options, missing_values=["-999", "unknown"])
    numbers = [*rng.uniform(-3, 3, 20), *frame["a"][:9], np.nan, -999, 1e5]
    cells = {name: rng.choice(numbers, 200) for name in ("a", "gappy", "same")}
    cells["b"] = rng.integers(-3, 4, 200)
    cells["kind"] = rng.choice(["p", "q", "r", "new", "", "unknown"], 200)
    cells["shop"] = [[*"ABCDEFGHIJKLZa", None][i] for i in rng.integers(15, size=200)]
    check(api, engine, model, pl.DataFrame(cells, nan_to_null=True))


@everywhere
@pytest.mark.parametrize("y", [[1, 1, -1], [False, False, True]])
def test_a_score_of_zero_is_positive(api, engine, y):
    model = api.train({"x": [[3, 3], [4, 3], [1, 1]], "y": y})
    check(api, engine, model, pl.DataFrame({"x1": [1, 2, 0, 4], "x2": [2, 1, 0, 3]}))


@everywhere
def test_the_first_class_may_be_the_positive_one(api, engine):
    frame = pl.DataFrame({"a": [1.0, 2, 3, 4, 5, 6], "y": ["no", "no", "yes", "no", "yes", "yes"]})
    assert set(check(api, engine, train(api, frame, positive_label="no"), frame.drop("y"))) == {"no", "yes"}


@everywhere
def test_a_threshold_and_extreme_scores(api, engine):
    model = imported(api, [[1, 0]], ["no", "yes"], ["a"], threshold=0.2)
    frame = pl.DataFrame({"a": [-1e300, -800, -745, -1.39, -1.38, 0, 800, 1e300]})
    labels, scores, chances = engine.predict(model, frame)
    assert labels == ["no"] * 4 + ["yes"] * 4  # The log odds of 0.2 are -1.386.
    assert list(scores) == pytest.approx(frame["a"].to_list(), rel=1e-15)
    np.testing.assert_allclose(chances, expit(np.outer(frame["a"], [-1, 1])), atol=1e-9, rtol=0)


@everywhere
def test_many_classes_and_their_ties(api, engine):
    model = imported(api, [[k // 2, 0] for k in range(151)], list(range(151)), ["a"])
    assert check(api, engine, model, pl.DataFrame({"a": [0, -1, 1, 10**6, -(10**6)]})) == [0, 0, 150, 150, 0]


@everywhere
def test_many_columns_and_categories(api, engine):
    rng = np.random.default_rng(0)
    columns = [f"c{j}" for j in range(1100)]
    special = {"c0": {"type": "category", "values": [f"v{i}" for i in range(3000)]}}
    model = imported(api, [rng.normal(0, 0.1, 4100).tolist()], [0, 1], columns, special)
    cells = {name: rng.integers(-2, 3, 3) for name in columns[1:]}
    nulls = {name: [None] * 3 for name in columns[400:]}  # A row must fit a page of PostgreSQL.
    frame = pl.DataFrame({"c0": ["v0", "v2999", "v3000"]} | cells | nulls).cast({pl.Null: pl.Int64})
    check(api, engine, model, frame)


def with_terms(api, W, classes, columns, derived):
    """A model whose terms are written as the release wrote them."""
    encoding = {"columns": columns, "fills": [0.5] * len(columns), "derived": derived}
    return imported(api, W, classes, columns, recipe={"encoding": encoding, "target": "y", "classes": classes})


@everywhere
def test_the_terms_of_a_released_snapshot(api, engine):
    rng = np.random.default_rng(0)
    derived = [
        {"type": "curve", "column": "a", "knots": [-2, -1, 0.5, 2]},
        {"type": "curve", "column": "b", "knots": [-1, 1]},
        {"type": "clipped", "column": "c", "low": -1, "high": 1},
        {"type": "empty", "column": "c"},
        {"type": "pair", "sides": [{"column": "a", "knots": [-2, 0, 1]}, {"column": "b", "knots": [-1, 1]}]},
    ]
    model = with_terms(api, rng.normal(size=(3, 15)).tolist(), [0, 1, 2], list("abc"), derived)
    cells = {name: rng.choice([*rng.uniform(-3, 3, 9), -2, -1, 1, 2, np.nan], 100) for name in "abc"}
    check(api, engine, model, pl.DataFrame(cells, nan_to_null=True))


@everywhere
@pytest.mark.parametrize("weight", [0, 2])
def test_columns_without_an_effect(api, engine, weight):
    model = imported(api, [[0, 0, weight, -1]], [0, 1], ["c", "a"], {"c": {"type": "category", "values": ["p", "q"]}})
    check(api, engine, model, pl.DataFrame({"c": ["p", "q"], "a": [0, 3]}))
    assert api.get(f"/models/{model['id']}/sql").text.count("planes.table_") == (weight != 0)


def test_more_classes_add_data_but_no_look_ups(api):
    rng = np.random.default_rng(0)
    curve = {"type": "curve", "column": "a", "knots": list(range(30))}
    models = [with_terms(api, rng.normal(size=(k, 31)).tolist(), list(range(k)), ["a"], [curve]) for k in (3, 40)]
    few, many = (api.get(f"/models/{model['id']}/sql").text for model in models)
    assert few.count("planes.table_") == many.count("planes.table_") == 2
    assert len(many) < 50 * 40 * 31


def test_sqlite_may_store_its_text_as_utf_16(api):
    model = imported(api, [[1.5, -2.5, 0]], [0, 1], ["c"], {"c": {"type": "category", "values": ["p", "q"]}})
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("PRAGMA encoding = 'UTF-16'")
        check(api, Database(api, "sqlite", connection), model, pl.DataFrame({"c": ["p", "q"]}))


@everywhere
def test_names_categories_and_labels_stay_text(api, engine):
    columns = [ODD, "label", "score", "probabilities", "value", "cell_0"]
    special = {ODD: {"type": "category", "values": [ODD, "\\", "'"]}}
    model = imported(api, [[9, -9, 3, 1, 1, 1, 1, 1, -5]], ["\\'", ODD], columns, special)
    frame = pl.DataFrame({ODD: [ODD, "\\", "'", "%"]} | {name: [1.0, 2, 0, 0] for name in columns[1:]})
    assert set(check(api, engine, model, frame, table=ODD)) == {"\\'", ODD}


@in_sql
def test_categories_match_in_the_spellings_that_the_service_takes(api, engine):
    values = ["New York", "A", "a", "Été", "Straße", "10", "0", "-3", "1.5", "007", "007.0", "Inc.", "İzmir"]
    special = {"c": {"type": "category", "values": values}}
    model = imported(api, [[*range(1, len(values) + 1), 0]], [0, 1], ["c"], special)
    others = [
        " NEW   york.\t\r\n\u00a0",
        "ÉTÉ",
        "été",
        "STRASSE",
        "10.00",
        "+10",
        "0.0",
        "-3.0",
        "1.50",
        "7",
        "1",
        "inc",
        "A.",
        " ",
    ]
    check(api, engine, model, pl.DataFrame({"c": [*values, *others, None]}))


@in_sql
def test_columns_of_other_types(api, engine):
    rng = np.random.default_rng(0)
    choices = {"code": [1, 2, 30], "real": [1, 2, 30], "member": ["Yes", "No"], "flag": [0, 1], "text": [1.5, 2, 7]}
    frame = pl.DataFrame({name: rng.choice(values, 80) for name, values in (choices | {"y": ["u", "v"]}).items()})
    model = train(api, frame, types={"code": "category", "real": "category"}, missing_values=["-999", "refused"])
    truths = [True, False, None, True, False, True]
    cells = {"code": [1, 2, 30, 4, None, 1], "real": [1.0, 2, 30, 2.5, None, 1], "member": truths, "flag": truths}
    new = pl.DataFrame(cells | {"text": [" 2.5 ", "", "NA", "-999.0", "Refused", "1e1"]})
    check(api, engine, model, new, new.with_columns(text=pl.Series([2.5, None, None, None, None, 10])))


@in_sql
@pytest.mark.parametrize("cell", ["many", "1,5"])
def test_text_that_is_no_number_stops_the_query(api, engine, cell):
    with pytest.raises((sqlite3.OperationalError, psycopg.DataError), match=cell):
        engine.run(api.train(), pl.DataFrame({"x1": ["1", cell], "x2": [1, 2]}))


def test_a_table_may_be_in_a_schema(api):
    query = api.get(f"/models/{api.train()['id']}/sql", params={"table": "a.b", "schema": "other"}).text
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("""ATTACH '' AS other; CREATE TABLE other."a.b" AS SELECT 3 x1, 3 x2""")
        connection.execute('CREATE TABLE "a.b" (x1, x2)')
        assert connection.execute(query).fetchall() == [(3, 3, 1, 3)]


def test_what_cannot_be_exported_is_refused(api):
    path = f"/models/{api.train()['id']}"
    refused(api.get(f"{path}/onnx?probabilities=true"), "invalid_request", "no probabilities")
    refused(api.get(f"{path}/sql?dialect=oracle"), "invalid_request", "dialect")
    refused(api.get(f"{path}/sql?table=a%00"), "not_exportable", "NUL")
    curved = api.train(XOR, "dual_perceptron", kernel={"name": "polynomial"})
    refused(api.get(f"/models/{curved['id']}/sql"), "not_exportable", "kernel")
    wide = imported(api, [[0] * 2001], [0, 1], [f"c{j}" for j in range(2000)])
    refused(api.get(f"/models/{wide['id']}/sql"), "not_exportable", "2000")
