"""Sparse files whose width dwarfs their values."""

import io

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from separatrix.learning.algorithms import ALGORITHMS
from separatrix.tables import sparse_columns
from tests.service import in_parts, npz, ok, plane, refused, warned

TWO_ROWS = "1 1:1 1000000:1\n-1 2:1\n"
WIDTH = 70_000


def as_npz(X, y):
    return npz(data=X.data, indices=X.indices, indptr=X.indptr, shape=X.shape, y=y)


def as_libsvm(X, y):
    dump_svmlight_file(X, y, file := io.BytesIO(), zero_based=False)
    return file.getvalue()


def rows(seed, n=30):
    """Each seed fills its own 20 of the same 40 columns, and the last column."""
    rng = np.random.default_rng(seed)
    X = sparse.lil_array((n, WIDTH))
    X[:, rng.choice(np.arange(1, 41) * 1_000, 20, replace=False)] = rng.integers(-3, 4, (n, 20))
    X[0, WIDTH - 1] = 1
    return X.tocsr(), np.arange(n) % 2


def full_weights(model):
    weights = np.zeros(WIDTH)
    weights[[int(name[1:]) - 1 for name in model["features"]]] = plane(model)[:-1]
    return weights


def predicted(api, model, file):
    return api.form(f"/models/{model['id']}/predict", file)


def scores(response):
    return [prediction["score"] for prediction in ok(response)["predictions"]]


def one_pass(X, y, w, b):
    for x, sign in zip(X.toarray(), 2 * y - 1, strict=True):
        if sign * (x @ w + b) <= 0:
            w = w + sign * x
            b += sign
    return w, b


@pytest.mark.parametrize("algorithm", ["auto", *ALGORITHMS])
def test_a_model_has_only_the_columns_that_hold_values(api, algorithm):
    model = ok(api.upload(TWO_ROWS, algorithm=algorithm), 201)
    assert model["features"] == ["x1", "x2", "x1000000"]
    assert "999,997 of 1,000,000" in warned(model)["column_left_out"]
    answer = ok(predicted(api, model, TWO_ROWS))
    assert [prediction["label"] for prediction in answer["predictions"]] == [1, -1]
    assert not answer.get("warnings")


def test_a_dataset_lists_only_those_columns(api):
    dataset = ok(api.form("/datasets", "1 0:2 5000000:3\n-1 7:4\n"), 201)
    assert [column["name"] for column in dataset["columns"]] == ["x0", "x7", "x5000000", "y"]
    assert [row[:3] for row in dataset["preview"]] == [[2, 0, 3], [0, 4, 0]]
    assert "column_left_out" in warned(dataset)


@pytest.mark.parametrize(
    ("last", "values", "features"), [(65_536, 2, 65_536), (65_537, 2, 3), (65_537, 65_537, 65_537)]
)
def test_ordinary_widths_keep_every_column(last, values, features):
    X = sparse.csr_array((np.ones(values), np.ones(values, np.int32), np.arange(values + 1)), shape=(values, last))
    kept, names = sparse_columns.compacted(X)
    assert kept.shape[1] == len(names) == features


@pytest.mark.parametrize("first", [as_libsvm, as_npz])
@pytest.mark.parametrize("later", [as_libsvm, as_npz])
def test_later_files_are_matched_by_index(api, first, later):
    X, y = rows(0)
    model = ok(api.upload(first(X, y), algorithm="perceptron", options={"max_epochs": 1}), 201)
    w, b = one_pass(X, y, np.zeros(WIDTH), 0)
    assert np.array_equal(full_weights(model), w)

    fresh, y = rows(1)
    known = sparse.csr_array(fresh.multiply(abs(X).sum(axis=0) > 0))
    lost = f"passed over: {fresh.count_nonzero() - known.count_nonzero()}."
    answer = predicted(api, model, later(fresh, y))
    assert scores(answer) == (fresh @ w + b).tolist()
    assert lost in warned(ok(answer))["unseen_features"]
    evaluation = ok(api.form(f"/models/{model['id']}/evaluate", later(fresh, y)))
    assert list(warned(evaluation)) == ["unseen_features"]

    learned = ok(api.form(f"/models/{model['id']}/learn", later(fresh, y)))
    assert np.array_equal(full_weights(learned), one_pass(fresh, y, w, b)[0])
    assert "unseen_features" not in warned(learned)
    assert plane(api.all(model, "/trace", "steps")[-1]) == plane(learned)


@pytest.mark.parametrize("write", [as_libsvm, as_npz])
def test_a_model_with_every_column_reads_a_file_that_left_some_out(api, write, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sparse_columns, "ORDINARY_WIDTH", WIDTH)
        model = ok(api.upload(write(*rows(0)), algorithm="perceptron"), 201)
    assert len(model["features"]) == WIDTH
    X, y = rows(1)
    answer = predicted(api, model, write(X, y))
    assert scores(answer) == (X @ full_weights(model) + plane(model)[-1]).tolist()
    assert not ok(answer).get("warnings")


@pytest.mark.parametrize("write", [as_libsvm, as_npz])
def test_parts_with_other_columns_give_the_model_of_one_file(api, write):
    parts = [rows(seed) for seed in range(3)]
    X = sparse.vstack([X for X, _ in parts], format="csr")
    file = write(X, np.concatenate([y for _, y in parts]))
    dataset = in_parts(api, [write(*part) for part in parts])[-1]
    single = ok(api.form("/datasets", file), 201)
    assert (dataset["columns"], dataset["preview"]) == (single["columns"], single["preview"])
    for algorithm in ("batch_perceptron", "auto"):
        whole = ok(api.upload(file, algorithm=algorithm), 201)
        parted = ok(api.post("/models", json={"dataset_id": dataset["id"], "algorithm": algorithm}), 201)
        assert parted["features"] == whole["features"]
        assert plane(parted) == pytest.approx(plane(whole), abs=1e-4)


def test_a_matrix_of_another_width_is_refused(api):
    X, y = rows(0)
    model = ok(api.upload(as_npz(X, y)), 201)
    for width in (len(model["features"]), WIDTH - 1):
        refused(predicted(api, model, as_npz(X[:, :width], y)), "shape_mismatch", f"has {width} columns", str(WIDTH))
    [dataset] = in_parts(api, [as_npz(X, y)])
    refused(api.form(f"/datasets/{dataset['id']}/parts", as_npz(X[:, :-1], y)), "part_mismatch", str(WIDTH - 1))


def test_a_dense_matrix_has_the_full_width_or_the_columns_of_the_model(api):
    X, y = rows(0, n=4)
    model = ok(api.upload(as_npz(X, y), algorithm="perceptron"), 201)
    expected = (X @ full_weights(model) + plane(model)[-1]).tolist()
    kept = [int(name[1:]) - 1 for name in model["features"]]
    assert scores(predicted(api, model, npz(x=X.toarray()))) == expected
    assert scores(predicted(api, model, npz(x=X[:, kept].toarray()))) == expected


def test_an_empty_column_can_be_named_and_then_learned(api):
    file = TWO_ROWS * 10
    assert ok(api.upload(file, algorithm="auto", columns=["x9", "x2"]), 201)["features"] == ["x9", "x2"]
    model = ok(api.upload(file, algorithm="perceptron", types={"x9": "number"}, ignore=["x5"]), 201)
    assert model["features"] == ["x1", "x2", "x9", "x1000000"]
    assert plane(ok(api.form(f"/models/{model['id']}/learn", "1 9:4\n")))[2] == 4
    refused(api.upload(file, columns=["x1000001"]), "unknown_column", "x1000001")
