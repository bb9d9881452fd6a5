"""A dataset in parts is the same dataset as in one file."""

import numpy as np
import pytest
from scipy import sparse
from sqlalchemy import func, select

from separatrix.store.schema import pieces
from tests.learning.problems import noisy, tie_heavy
from tests.servers import until
from tests.service import ASYNC, THREE_POINTS, in_parts, npz, ok, plane, refused, running, warned
from tests.tables.samples import as_csv, customers

HEADER, *LINES = as_csv(customers(90)).splitlines(keepends=True)
CUTS = slice(0, 40), slice(40, 41), slice(41, None)


def trained(api, dataset, algorithm, target=None, status=201, **options):
    request = {"dataset_id": dataset["id"], "algorithm": algorithm, "target": target, "options": options}
    response = api.post("/models", json=request)
    return ok(response, 201) if status == 201 else response


def both(api, whole, parts, *arguments, **options):
    return [trained(api, in_parts(api, files)[-1], *arguments, **options) for files in ([whole], parts)]


def tables():
    return HEADER + "".join(LINES), [HEADER + "".join(LINES[cut]) for cut in CUTS]


def arrays(X, y, cuts=CUTS):
    def saved(X, y):
        return npz(
            y=y,
            **(
                {"x": X}
                if isinstance(X, np.ndarray)
                else {n: getattr(X, n) for n in ("data", "indices", "indptr", "shape")}
            ),
        )

    return saved(X, y), [saved(X[cut], y[cut]) for cut in cuts]


def weights(model):
    return np.array([plane(each) for each in model["hyperplanes"]])


@pytest.mark.parametrize(
    ("algorithm", "target", "options", "tolerance"),
    [
        ("least_squares", "bought", {}, 1e-9),
        ("least_squares", "city", {"ridge": 2, "standardize": True, "class_weight": "balanced"}, 1e-9),
        ("batch_perceptron", "city", {"standardize": True, "max_epochs": 8}, 1e-9),
        ("logistic", "city", {"tolerance": 1e-10, "class_weight": "balanced"}, 1e-6),
        ("svm", "bought", {}, 1e-6),
        ("auto", "bought", {}, 1e-6),
    ],
)
def test_a_mixed_table_gives_the_same_model(api, algorithm, target, options, tolerance):
    whole, parted = both(api, *tables(), algorithm, target, **options)
    for field in "algorithm", "features", "classes", "columns":
        assert parted[field] == whole[field]
    assert weights(parted) == pytest.approx(weights(whole), rel=tolerance, abs=tolerance)
    for field in "rows", "accuracy", "loss":
        assert parted["training"][field] == pytest.approx(whole["training"][field], abs=1e-6)


@pytest.mark.parametrize("width", [6, 2_500])
def test_least_squares_on_sparse_and_on_very_wide_parts(api, width):
    X = sparse.random_array((90, width), density=0.3, format="csr", rng=0)
    whole, parted = both(api, *arrays(X, np.arange(90) % 3), "least_squares", ridge=0.5)
    assert weights(parted) == pytest.approx(weights(whole), abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_batch_perceptron_keeps_every_bit_and_every_step(api, seed):
    X, y = tie_heavy(seed, classes=2 + seed % 2)
    models = both(api, *arrays(X, y, [slice(0, 1), slice(1, 3), slice(3, None)]), "batch_perceptron", max_epochs=12)
    whole, parted = (api.all(model, "/trace", "steps", metrics=True, limit=5) for model in models)
    assert parted == [step | {"loss": pytest.approx(step["loss"])} for step in whole]
    assert models[0]["hyperplanes"] == models[1]["hyperplanes"]


@pytest.mark.parametrize("algorithm", ["batch_perceptron", "perceptron"])
@pytest.mark.every_database
def test_rows_keep_their_numbers_past_gaps_and_a_part_without_labels(api, algorithm):
    parts = ["a,y\n1,p\n2,\n3,p\n", "a,y\n9,\n", "Y;A\nq;5\n;7\nq;6\n"]
    whole, parted = both(api, "a,y\n1,p\n2,\n3,p\n9,\n5,q\n7,\n6,q\n", parts, algorithm, "y")
    for path, query in ("/trace", {}), ("/rows", {}), ("/rows", {"indices": "6,0,4,6"}), ("/separability", {}):
        assert api.read(parted, path, **query) == api.read(whole, path, **query)
    refused(api.get(f"/models/{parted['id']}/rows?indices=3"), "unknown_row")
    assert "Later parts with such a warning: 2" in warned(parted)["unlabelled_rows"]
    assert api.get(f"/models/{parted['id']}/plot").is_success
    evaluation = ok(api.post(f"/models/{whole['id']}/evaluate", json={"dataset_id": parted["dataset_id"]}))
    assert evaluation["confusion"] == [[2, 0], [0, 2]]


def test_classes_categories_and_columns_may_first_appear_in_a_later_part(api):
    parts = ["a,b,y\nred,,no\nRed,,no\n", "a,b,y\nblue,big,yes\nred,small,No\n", "blue,big,maybe\nred,big,no\n"]
    whole = parts[0] + parts[1].partition("\n")[2] + parts[2]
    dataset = in_parts(api, parts[:2])[-1]
    dataset = ok(api.form(f"/datasets/{dataset['id']}/parts", parts[2], header="false"), 201)
    assert (dataset["rows"], dataset["parts"], dataset["columns"][1]) == (
        6,
        3,
        {"name": "b", "type": "category", "missing": 2},
    )
    expected, model = ok(api.upload(whole), 201), trained(api, dataset, "least_squares", "y")
    assert (model["classes"], model["features"]) == (["maybe", "no", "yes"], expected["features"])
    assert weights(model) == pytest.approx(weights(expected), abs=1e-9)


def test_libsvm_parts_differ_in_width_and_first_index(api):
    parts = ["1 1:3 2:3\n-1 1:1\n", "1 0:1 5:2\n", "-1 2:1\n"]
    whole, parted = both(api, "".join(parts), parts, "batch_perceptron")
    assert (parted["features"], plane(parted)) == (whole["features"], plane(whole))


@pytest.mark.every_database
def test_a_part_that_does_not_match_is_refused_and_an_odd_cell_names_its_part(api):
    [base] = in_parts(api, ["a,b,y\n1,2,p\n3,4,q\n"])
    path = f"/datasets/{base['id']}/parts"
    refused(api.form(path, "a,c,y\n1,2,p\n"), "part_mismatch", "lacks 'b' and adds 'c'")
    refused(api.form(path, "1,2\n3,4\n"), "part_mismatch", "2 columns and no header")
    refused(api.post(path, json=THREE_POINTS), "part_mismatch", "is a table")
    refused(api.form("/datasets/none/parts", "a\n1\n"), "dataset_not_found", status=404)
    assert len(ok(api.get("/datasets"))["items"]) == 1
    odd = ok(api.form(path, "a,b,y\n1,2,p\n3,four,q\n"), 201)
    refused(trained(api, odd, "logistic", "y", 422), "odd_cell", "Part 2, line 3, column 'b'")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
@pytest.mark.every_database
def test_deleting_one_leaves_the_others_whole_and_the_last_leaves_nothing(api, order):
    datasets = dict(enumerate(in_parts(api, tables()[1])))
    for at in order:
        for dataset in datasets.values():
            model = trained(api, dataset, "least_squares", "bought")
            assert model["training"]["rows"] == dataset["rows"]
            api.delete(f"/models/{model['id']}")
        assert api.delete(f"/datasets/{datasets.pop(at)['id']}").status_code == 204
    with api.app.state.service.database.read() as tx:
        assert tx.scalar(select(func.count()).select_from(pieces)) == 0


@pytest.mark.every_database
def test_data_beyond_one_process_trains_only_by_sums(database):
    with running(database, max_cells=300, max_parts=3, data_cache_bytes=4_000) as api:
        dataset = in_parts(api, arrays(*noisy(0, 90, 5))[1])[-1]
        refused(
            trained(api, dataset, "perceptron", status=413),
            "too_large",
            "perceptron needs all rows",
            "logistic",
            status=413,
        )
        refused(api.post(f"/datasets/{dataset['id']}/parts", json=THREE_POINTS), "too_large", "MAX_PARTS", status=413)
        job = ok(api.post("/models", json={"dataset_id": dataset["id"]}, headers=ASYNC), 202)
        model = until(lambda: (shown := api.read(job))["progress"] == 1 and shown)
        assert (model["algorithm"], model["training"]["rows"]) == ("logistic", 90)
        assert model["cross_validation"]["rows"] == 90
        assert len(api.read(trained(api, dataset, "least_squares"), "/matrices")["correlation"]) == 6


@pytest.mark.every_database
def test_a_model_learns_from_parts(api):
    whole, parts = arrays(*noisy(0, 90, 2))
    models = [api.train({"x": [[1, 1], [2, 0]], "y": [0, 1]}) for _ in range(2)]
    for model, files in zip(models, ([whole], parts), strict=True):
        ok(api.post(f"/models/{model['id']}/learn", json={"dataset_id": in_parts(api, files)[-1]["id"]}))
    assert api.read(models[0], "/trace") == api.read(models[1], "/trace")


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("0,1,2,label\n", "1.5,2.5,3.5,a\n2.5,0.5,1.5,b\n", "3,1,2,a\n"),
        ("v\tk\n", "1,5\ta\n2.000,5\tb\n", "1.234\ta\n2.500\tb\n"),
        ("v,k\n", "low,a\nhigh,b\nmid,a\n10%,b\n", "10%,b\n"),
        ("v,k\n", "low,a\nhigh,b\nmid,b\n3.10,a\n", "3.10,b\n"),
        ("v,k\n", "None,0\nlow,1\nhigh,0\n", "None,1\nNone,0\n"),
        ("v,k\n", "None,b\nNone,a\n", "None,a\nlow,b\nhigh,a\n"),
        ("v,k\n", "1,None\n2,1\n3,2+\n", "4,None\n5,1\n6,None\n"),
        ("zip,k\n", "10001,a\n10002,b\n", "02134,a\n10001,b\n"),
        ("t,v,k\n", "x,1,a\ny,2,b\n", ",,b\nx,3,a\ny,4,a\n"),
        ("v,k,w\n", "1,a,2\n2,b,3\n", "3,a,\n4,b,\n"),
        ("", "p,x,s,a\ne,x,s,b\np,b,s,a\np,x,y,b\n", "p,x,x,a\n"),
        ("", "see you at home\tham\nwin a prize now\tspam\nsee it at noon\tham\n", "call me, at home\tham\n"),
    ],
)
@pytest.mark.parametrize("repeated", [True, False])
def test_a_part_is_read_in_the_light_of_its_dataset(api, header, first, second, repeated):
    def rows(*later):
        dataset = ok(api.form("/datasets", header + first + "".join(later[:1]), header=bool(header)), 201)
        for part in later[1:]:
            dataset = ok(api.form(f"/datasets/{dataset['id']}/parts", part), 201)
        model = trained(api, dataset, "least_squares", "k" if "k" in header else "last")
        return model["features"], api.read(model, "/rows")["rows"]

    assert rows("", header * repeated + second) == rows(second)


def test_a_part_inherits_a_code_page_but_not_the_decimal_mark_of_another_dialect(api):
    polish = "city,v,k\nŁódź,1.5,a\nKraków,2.5,b\n".encode("cp1250")
    path = f"/datasets/{ok(api.form('/datasets', polish, encoding='cp1250'), 201)['id']}/parts"
    assert len(trained(api, ok(api.form(path, polish), 201), "logistic", "k")["features"]) == 3
    other = ok(api.form(path, "city;v;k\nKraków;1,234;a\nKraków;2,125;b\n"), 201)
    refused(trained(api, other, "logistic", "k", 422), "ambiguous_number", "Part 2")


def test_parts_without_a_header_are_matched_to_a_model_by_position(api):
    model = ok(api.upload("x2,x1,x3\n1,9,a\n2,8,a\n8,1,b\n9,2,b\n"), 201)
    dataset = in_parts(api, ["1,9,a\n8,1,b\n", "2,8,a\n9,2,b\n"])[-1]
    assert ok(api.post(f"/models/{model['id']}/evaluate", json={"dataset_id": dataset["id"]}))["accuracy"] == 1


def test_a_table_may_follow_inline_rows(api):
    base = ok(api.post("/datasets", json={"x": [[1], [2]], "y": [True, False]}), 201)
    dataset = ok(api.form(f"/datasets/{base['id']}/parts", "x1,y\n3,True\n4,False\n"), 201)
    model = trained(api, dataset, "least_squares")
    assert (len(model["classes"]), model["training"]["rows"]) == (2, 4)


def test_decimal_commas_in_a_later_part_cast_doubt_on_the_first(api):
    [base] = in_parts(api, ["v\tk\n1.234\ta\n2.500\tb\n"])
    refused(api.form(f"/datasets/{base['id']}/parts", "v\tk\n1,5\ta\n"), "ambiguous_number", "first part")


def test_an_overflow_in_evaluation_names_its_row_in_the_whole_dataset(api):
    _, dataset = in_parts(api, ["a,b,y\n1,2,1\n3,4,\n", "a,b,y\n5,6,\n1e308,1e308,1\n7,8,-1\n"])
    model = api.train(THREE_POINTS | {"feature_names": ["a", "b"]})
    answer = api.post(f"/models/{model['id']}/evaluate", json={"dataset_id": dataset["id"], "target": "y"})
    refused(answer, "numeric_overflow", "row 3 ")
