"""The model as a scikit-learn estimator."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from separatrix import Classifier
from separatrix.model.training import train
from tests.clock import events
from tests.learning.problems import noisy
from tests.service import ok
from tests.tables.samples import as_csv, customers


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("algorithm", "options"), [("logistic", {"tolerance": 1e-12, "c": 0.01}), ("least_squares", {})]
)
def test_it_passes_the_checks_of_scikit_learn(algorithm, options):
    results = check_estimator(Classifier(algorithm, options), on_fail=None)
    assert not {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}


def curved(n=1500):
    """Of five columns, only the second and the fourth matter, and the second has no slope."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5)).round(3)
    return X, (2 * np.abs(X[:, 1]) - 1.6 + X[:, 3] + rng.logistic(size=n) > 0).astype(int)


@pytest.mark.parametrize("algorithm", ["auto", "logistic", "svm"])
@pytest.mark.parametrize("as_frame", [False, True])
def test_sample_weight_gives_the_model_that_a_weight_column_does(api, algorithm, as_frame):
    X, y = curved(400)
    weights = np.arange(400) % 4 * 50.0
    frame = pl.DataFrame(X, [f"x{j}" for j in range(1, 6)])
    served = ok(api.upload(frame.with_columns(w=weights, y=y).write_csv(), "y", algorithm, weight_column="w"), 201)
    ours = Classifier(algorithm).fit(frame if as_frame else X, y, weights)
    scores = [row["score"] for row in api.predict(served, X.tolist())]
    assert ours.decision_function(frame if as_frame else X) == pytest.approx(scores, abs=1e-6)


def test_a_scalar_sample_weight_is_that_of_every_row():
    X, y = curved(200)
    scalar = Classifier("logistic").fit(X, y, sample_weight=3)
    assert scalar.coef_.tolist() == Classifier("logistic").fit(X, y, np.full(200, 3)).coef_.tolist()


def test_selectors_find_the_columns_that_matter():
    X, y = curved()
    assert RFE(Classifier(), n_features_to_select=2).fit(X, y).get_support(indices=True).tolist() == [1, 3]
    assert SelectFromModel(Classifier()).fit(pd.DataFrame(X, columns=[*"abcde"]), y).get_support().sum() == 2
    two = Classifier(options={"terms": "linear", "max_columns": 1}).fit(X, y, np.ones(len(y)))
    assert np.flatnonzero(two.coef_).tolist() == [3]
    assert two.decision_function(X) == pytest.approx(X @ two.coef_[0] + two.intercept_)


@pytest.mark.parametrize("classes", [2, 3])
def test_log_probabilities_stay_finite(classes):
    X, y = noisy(0, 200, 4, classes=classes, noise=0.3)
    model = Classifier("logistic").fit(X, y)
    assert model.predict_log_proba(X) == pytest.approx(np.log(model.predict_proba(X)))
    assert np.isfinite(model.predict_log_proba(X * 1e6)).all()


def test_a_goal_is_met_for_the_positive_label():
    X, y = curved()
    labels = np.where(y & (X[:, 3] > 0), "bad", "good")
    with pytest.raises(ValueError, match="positive_label"):
        Classifier(threshold={"recall": 0.9}).fit(X, labels)
    model = Classifier(threshold={"recall": 0.9}, positive_label="bad").fit(X, labels)
    assert 0.88 < (model.predict(X)[labels == "bad"] == "bad").mean() < 0.97


@pytest.mark.parametrize("layout", [np.asfortranarray, sparse.csc_matrix])
@pytest.mark.parametrize("classes", [2, 3])
def test_weighted_logistic_regression_is_that_of_scikit_learn(layout, classes):
    X, y = noisy(0, 200, 4, classes=classes, noise=0.3)
    weights = np.arange(200) % 3
    ours = Classifier("logistic", {"standardize": False, "tolerance": 1e-10}).fit(layout(X), y, weights)
    theirs = LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y, weights)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-5)
    assert ours.predict_proba(layout(X)) == pytest.approx(theirs.predict_proba(X), abs=1e-5)


def test_it_works_in_a_pipeline_and_a_grid_search():
    X, y = noisy(0, 200, 4, noise=0.1)
    grid = {"classifier__options": [{"c": 1e-9}, {"c": np.int64(1), "class_weight": {int(y[0]): 1.1}}]}
    pipeline = make_pipeline(StandardScaler(), Classifier("logistic"))
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss").fit(X, y)
    assert (search.best_index_, search.score(X, y) > -0.6) == (1, True)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize("algorithm", ["logistic", "auto"])
def test_a_frame_gives_the_model_that_its_file_does(api, read, algorithm):
    text = as_csv(customers())
    served = ok(api.upload(text, "bought", algorithm), 201)
    frame = read(io.StringIO(text))
    ours = Classifier(algorithm).fit(frame[[name for name in frame.columns if name != "bought"]], frame["bought"])
    assert ours.features_ == served["features"]
    assert ours.coef_.tolist() == [plane["weights"] for plane in served["hyperplanes"]]
    assert pickle.loads(pickle.dumps(ours)).predict(frame).tolist() == ours.predict(frame).tolist()


@pytest.mark.parametrize(("target", "positive"), [("city", None), ("bought", 0), ("bought", 1)])
def test_a_snapshot_scores_bit_for_bit_as_the_service_does(api, tmp_path, target, positive):
    text = as_csv(customers())
    frame = pl.read_csv(io.StringIO(text))
    fields = {} if positive is None else {"positive_label": sorted(set(frame[target]))[positive]}
    model = ok(api.form("/models", text, target=target, algorithm="logistic", **fields), 201)
    (path := tmp_path / "model.json").write_bytes(api.get(f"/models/{model['id']}/snapshot").content)
    served = ok(api.form(f"/models/{model['id']}/predict?explain=true", text))["predictions"]
    scores = np.array([list(row["scores"].values()) for row in served])
    loaded = Classifier.from_snapshot(path)
    for X in frame, pd.read_csv(io.StringIO(text)), frame.to_dicts():
        assert loaded.decision_function(X).tolist() == (scores if positive is None else scores[:, 1]).tolist()
        assert loaded.predict(X).tolist() == [row["label"] for row in served]
        chosen = loaded.predict_proba(X)[np.arange(len(served)), np.searchsorted(loaded.classes_, loaded.predict(X))]
        assert chosen.tolist() == [row["probability"] for row in served]


def test_a_very_wide_sparse_matrix_keeps_a_weight_for_each_column():
    X = sparse.csr_array(([1.0, 1.0], [5, 69_000], [0, 1, 2]), shape=(2, 70_000))
    model = Classifier("perceptron").fit(X, ["a", "b"])
    assert model.decision_function(X).tolist() == (X @ model.coef_[0] + model.intercept_).tolist()


def test_it_says_what_it_lacks_and_what_it_left_out():
    frame = pd.DataFrame({"id": [7, 3, 9, 4], "a": [0, 1, 0, 1], "b": [0, 1, 1, 0]})
    with pytest.warns(ConvergenceWarning), pytest.warns(UserWarning, match="'id' was left out"):
        model = Classifier("perceptron").fit(frame, [0, 0, 1, 1])
    assert not hasattr(model, "predict_proba")
    with pytest.raises(ValueError, match="lacks 'b'"):
        model.predict(frame[["a"]])
    with pytest.raises(ValueError, match="Choose one of"):
        Classifier("forest").fit(frame, [0, 0, 1, 1])


def test_it_loads_nothing_of_the_server():
    code = "import sys; from separatrix import Classifier; print({'fastapi', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("sent", "found"), [(None, "when"), ("size", "size"), (False, None)])
def test_the_time_column_survives_cloning_and_a_snapshot(tmp_path, sent, found):
    table = events(300)
    snapshot = clone(Classifier(time_column=sent)).fit(table[["when", "size"]], table["y"]).model_.snapshot
    assert snapshot.preprocessor.time_column == found
    assert snapshot.cross_validation.scheme == ("forward" if found else "random")
    assert snapshot.request.get("time_column") == sent
    (path := tmp_path / "model.json").write_text(snapshot.model_dump_json())
    assert Classifier.from_snapshot(path).get_params()["time_column"] == sent


def test_a_fit_has_one_blas_thread_and_gives_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def watched(*arguments, **keywords):
        seen.append(threads())
        return train(*arguments, **keywords)

    seen = []
    monkeypatch.setattr("separatrix.estimator.train", watched)
    with threadpool_limits(2, "blas"):
        before = threads()
        Classifier("logistic").fit([[0], [1], [2]], [0, 0, 1])
        assert (seen, threads()) == ([{1}], before)
