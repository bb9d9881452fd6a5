"""What is learnt from, as what, and how later files are matched to it."""

import csv

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

from separatrix.learning.algorithms import ALGORITHMS
from tests.learning.problems import noisy
from tests.service import npz, ok, plane, refused, warned
from tests.tables.samples import as_csv

FRUIT = "size,skin,fruit\n1,red,apple\n2,green,apple\n6,green,pear\n7,yellow,pear\n"


def predict_file(api, model, file, **fields):
    return api.form(f"/models/{model['id']}/predict", file, **fields)


def scores(response):
    return [prediction["score"] for prediction in ok(response)["predictions"]]


def encoded(api, model):
    return [row["x"] for row in api.all(model, "/rows", "rows")]


def test_each_type_is_encoded(api):
    text = "n,c,d,t,y\n1,b,1970-01-02,the cat saw the dog,0\n,a,,A dog came by today,1\n4,,1970-01-05 12:00,免费,1\n"
    model = ok(api.upload(text, types={"t": "text"}), 201)
    rows = [
        {name: value for name, value in zip(model["features"], x, strict=True) if value} for x in encoded(api, model)
    ]
    assert rows[0] == {"n": 1, "c=b": 1, "d": 1, "t:the": 2, "t:cat": 1, "t:saw": 1, "t:dog": 1}
    assert (rows[1]["n"], rows[1]["d"], rows[1]["t:a"]) == (2.5, 2.75, 1)
    assert rows[2] == {"n": 4, "d": 4.5, "t:免": 1, "t:费": 1, "t:免费": 1}


def test_standardising_leaves_one_hot_features_alone(api):
    model = ok(api.upload(FRUIT, options={"standardize": True}), 201)
    assert model["scaling"] == {"mean": [4, 0, 0, 0], "scale": [pytest.approx(6.5**0.5), 1, 1, 1]}


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "id", "ID", "customer_id", "PassengerId", "PASSENGERID", "index"])
def test_an_index_or_an_id_is_left_out_and_reported(api, name):
    model = ok(api.upload(f"{name},size,y\n0,5,a\n1,3,a\n2,4,b\n3,6,b\n"), 201)
    assert model["features"] == ["size"]
    assert name in warned(model)["column_left_out"]


@pytest.mark.parametrize(("header", "name"), [("year,size,y\n", "year"), ("", "x1")])
def test_another_column_that_counts_up_is_kept_with_a_warning(api, header, name):
    model = ok(api.upload(f"{header}2001,5,a\n2002,3,a\n2003,4,b\n2004,6,b\n"), 201)
    assert model["features"][0] == name
    assert name in warned(model)["looks_like_row_number"]


def test_inline_data_and_lookalike_names_are_never_touched(api):
    model = api.train({"x": [[1], [2], [3]], "y": [0, 0, 1], "feature_names": ["id"]})
    assert (model["features"], model["warnings"]) == (["id"], [])
    assert len(ok(api.upload("paid,acid,NO,index,y\n5,2,.1,3,a\n1,1,.4,3,a\n3,7,.2,1,b\n"), 201)["features"]) == 4


def test_columns_ignore_and_types_override(api):
    text = "id,zip,size,y\n1,10,5,a\n2,20,3,a\n3,10,4,b\n"
    assert ok(api.upload(text, columns=["size", "ID"]), 201)["features"] == ["size", "id"]
    assert ok(api.upload(text, ignore=["size"], types={"zip": "category"}), 201)["features"] == ["zip=10", "zip=20"]
    refused(api.upload(text, ignore=["szie"]), "unknown_column", "ignore", "'size'")
    refused(api.upload(text, columns=["y"]), "invalid_columns", "target")


def test_a_first_line_of_words_that_recur_is_data(api):
    model = ok(api.upload("p,x,s\ne,x,y\ne,b,s\np,x,y\n", "first"), 201)
    assert (model["training"]["rows"], model["features"]) == (4, ["x2=b", "x2=x", "x3=s", "x3=y"])


def test_a_prediction_file_without_a_header_is_read_by_position(api):
    model = ok(api.upload(FRUIT), 201)
    expected = scores(predict_file(api, model, "skin,size\nred,1\nyellow,7\n"))
    for file in "1,red,apple\n7,yellow,pear\n", "1,red\n7,yellow\n", "1,red,\n7,yellow,\n":
        assert scores(predict_file(api, model, file)) == expected
    assert scores(predict_file(api, model, "1,red")) == expected[:1]
    refused(predict_file(api, model, "1,red,apple,4\n"), "shape_mismatch", "3 columns, or 2 without the target")
    refused(predict_file(api, model, "width,skin\n1,red\n"), "missing_column", "'size'")


def test_one_odd_cell_fails_the_training_and_not_the_upload(api):
    text = "a,b,y\n1,4.9,p\n\n2,approx 5.1,q\n5,4.7,p\n3,5.2,q\n"
    refused(api.upload(text), "odd_cell", "Line 4, column 'b'", "approx 5.1")
    assert api.is_empty()
    request = {"algorithm": "perceptron", "dataset_id": ok(api.form("/datasets", text), 201)["id"], "target": "y"}
    refused(api.post("/models", json=request), "odd_cell", "Line 4, column 'b'")
    assert ok(api.post("/models", json=request | {"ignore": ["b"]}), 201)["features"] == ["a"]


@pytest.mark.parametrize("cell", ["approx 5.1", "inf", "1e999"])
def test_an_odd_cell_far_down_a_file(api, cell):
    refused(api.upload("a,y\n" + "1.5,0\n2.5,1\n" * 3_000 + f"{cell},1\n"), "odd_cell", "Line 6002")


def test_gaps_and_new_categories_at_prediction_are_counted(api):
    model = ok(api.upload(FRUIT), 201)
    w = dict(zip([*model["features"], "bias"], plane(model), strict=True))
    expected = pytest.approx([4 * w["size"] + w["skin=red"] + w["bias"], 2 * w["size"] + w["bias"]])
    for response in (
        predict_file(api, model, "size,skin\n,red\n2,blue\n"),
        api.post(f"/models/{model['id']}/predict", json={"x": [[None, "Red"], {"skin": "blue", "size": 2}]}),
    ):
        assert scores(response) == expected
        assert "1, in 'size'" in warned(ok(response))["missing_values"]
        assert "1, in 'skin'" in warned(ok(response))["unseen_categories"]


def test_types_come_from_the_model(api):
    model = ok(api.upload("code,y\n007,a\n7,b\n1,a\nAB,b\n007,a\n"), 201)
    assert model["features"] == ["code=007", "code=1", "code=7", "code=AB"]
    answer = ok(predict_file(api, model, "code\n007\n7\n1.0\n"))
    assert ([prediction["label"] for prediction in answer["predictions"]], answer["warnings"]) == (["a", "b", "a"], [])


def test_na_and_none_are_categories_among_words(api):
    model = ok(api.upload("region,y\nNA,None\nEU,Some\nNone,None\nNA,Some\n"), 201)
    assert (model["features"], model["classes"]) == (["region=EU", "region=NA", "region=None"], ["None", "Some"])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["1", "+1", "2.0"], [1, 2]), (["007", "1", "1"], ["007", "1"]), (["true", "false", "TRUE"], ["false", "true"])],
)
def test_labels_in_a_file(api, labels, classes):
    assert ok(api.upload("a,y\n" + "".join(f"5.5,{label}\n" for label in labels)), 201)["classes"] == classes


def test_a_padded_label_far_down_a_file(api):
    assert ok(api.upload("a,y\n" + "1.5,7\n2.5,1\n" * 3_000 + "3.5,007\n"), 201)["classes"] == ["007", "1", "7"]


def test_fractional_labels_in_a_file(api):
    refused(api.upload("a,y\n1,1\n2,0.7\n"), "fractional_label", "Line 3")


def test_unbalanced_quotes_between_tabs_lose_no_row(api):
    messages = ['ham\t"Keep your chin up, she said', "spam\tWin a free prize now", 'ham\tsee you at home, then"'] * 4
    model = ok(api.upload("\n".join(messages), "first"), 201)
    assert (model["training"]["rows"], model["columns"]) == (12, [{"name": "x2", "type": "text"}])
    for file in "free prize, win now\nsee you, then\n", "spam\tfree prize, win now\nham\tsee you, then\n":
        assert [prediction["label"] for prediction in ok(predict_file(api, model, file))["predictions"]] == [
            "spam",
            "ham",
        ]


@pytest.mark.parametrize("row", ["3,4,5,b", "3,b"])
@pytest.mark.parametrize("before", [0, 1, 500])
def test_a_ragged_row_is_refused_with_its_line(api, row, before):
    text = "p,q,y\n" + "1,2,a\n" * before + f"{row}\n" + "2,1,b\n1,1,a\n" * 3
    refused(api.upload(text), "ragged_row", f"Line {before + 2} ")


def test_rows_without_a_label_are_counted_and_keep_the_others_numbers(api):
    model = ok(api.upload("a,b,y\n9,9,\n3,3,1\n4,3,1\n8,8,?\n1,1,-1\n", algorithm="perceptron"), 201)
    assert (plane(model), model["training"]["rows"]) == ([1, 1, -3], 3)
    assert "2" in warned(model)["unlabelled_rows"]
    assert [step["rows"] for step in api.read(model, "/trace")["steps"][:2]] == [[1], [4]]
    assert [row["index"] for row in api.read(model, "/rows")["rows"]] == [1, 2, 4]


def test_libsvm_gives_the_dense_trace_and_passes_over_new_indices(api):
    model = ok(api.upload("# three points\n+1 1:3 2:3\n+1 2:3 1:4 # unsorted\n-1 1:1 2:1\n", "", "perceptron"), 201)
    assert api.read(model, "/trace")["steps"] == api.read(api.train(), "/trace")["steps"]
    assert scores(predict_file(api, model, "+1 1:4 2:3 9:100\n-1 1:1\n+1\n")) == [4, -2, -3]
    assert scores(predict_file(api, model, "0:50 1:4\n")) == [1]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_sparse_data_is_never_made_dense(api, algorithm):
    X = sparse.random_array((1_000, 20_000), density=5e-4, rng=0, format="csr")
    file = npz(data=X.data, indices=X.indices, indptr=X.indptr, shape=X.shape, y=np.arange(1_000) % 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse.csr_array, "toarray", only_a_few_rows(sparse.csr_array.toarray))
        model = ok(api.upload(file, algorithm=algorithm, options={"standardize": True}), 201)
        assert not any(model["scaling"]["mean"])
        accuracy = ok(api.form(f"/models/{model['id']}/evaluate", file))["accuracy"]
        # The pseudo-inverse of a scatter ignores the directions without any, which are the best ones here.
        assert accuracy == model["training"]["accuracy"] > (0.75 if algorithm == "fisher" else 0.9)


def only_a_few_rows(toarray):
    def guarded(matrix):
        assert matrix.shape[0] <= 10 or matrix.shape[1] <= 256  # Drift keeps histograms of this many columns.
        return toarray(matrix)

    return guarded


def test_a_sparse_matrix_that_points_outside_itself(api):
    refused(
        api.upload(npz(data=[1.0], indices=[9], indptr=[0, 1, 1], shape=[2, 2], y=[0, 1])), "unreadable_file", "CSR"
    )


def test_labels_in_csv_never_become_formulas(api):
    model = api.train({"x": [[0], [1], [2]], "y": ["=1+1", "@x", "a;-b"]}, "perceptron")
    answer = predict_file(api, model, "x1\n0\n1\n2\n", headers={"accept": "text/csv"})
    labels = {row["label"] for row in csv.DictReader(answer.text.splitlines())}
    assert {"'=1+1", "a;'-b"} <= labels <= {"'=1+1", "'@x", "a;'-b"}
    assert answer.text.count("\n") == 4


@pytest.mark.parametrize("classes", [2, 4])
def test_evaluation_agrees_with_scikit_learn(api, classes):
    X, y = noisy(0, 300, 3, classes, noise=0.3)
    model = api.train({"x": X[:200].round(), "y": y[:200]}, "least_squares")
    X, y = X[200:].round(), y[200:]
    predictions = api.predict(model, X.tolist())
    labels = [prediction["label"] for prediction in predictions]
    path = f"/models/{model['id']}/evaluate"
    report = ok(api.post(path, json={"dataset": {"x": X.tolist(), "y": y.tolist()}}))
    assert (report["rows"], report["baseline"]) == (100, np.bincount(y).max() / 100)
    assert report["accuracy"] == metrics.accuracy_score(y, labels)
    assert report["confusion"] == metrics.confusion_matrix(y, labels).tolist()
    ours = [[entry[name] or 0 for entry in report["per_class"]] for name in ("precision", "recall", "f1", "rows")]
    assert np.allclose(ours, metrics.precision_recall_fscore_support(y, labels, zero_division=0))
    if classes == 2:
        assert report["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, [p["score"] for p in predictions]))
    file = as_csv([["x1", "x2", "x3", "truth"], *np.column_stack([X, y]).tolist()])
    assert ok(api.form(path, file, target="truth")) == report
    assert (
        ok(api.post(path, json={"dataset_id": ok(api.form("/datasets", file), 201)["id"], "target": "truth"})) == report
    )
    refused(api.post(path, json={"dataset": {"x": [[1, 2, 3]], "y": [9]}}), "unknown_label", "9")
