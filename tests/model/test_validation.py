"""Cross-validation, groups, and the figures that it shares with `/evaluate`."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from separatrix.cli import display
from separatrix.features.encoded import Cells
from separatrix.learning.algorithms import ALGORITHMS
from separatrix.validation.repeats import repeated_rows
from tests.service import ENDLESS, in_parts, ok, refused, running, warned


def table(X, y, **columns):
    return pl.DataFrame({f"f{j}": X[:, j] for j in range(X.shape[1])} | columns | {"y": y}, nan_to_null=True)


def signal(n=300, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)).round(3)
    score = 3 * X[:, 0] + X[:, 1] + rng.logistic(size=n)
    return X, np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)


def patients(count=60, jitter=0.1, column=None):
    """Each patient has four rows that are alike, and a label that is noise."""
    rng = np.random.default_rng(1)
    ids = rng.permutation(np.repeat(np.arange(count), 4))
    X = (rng.normal(size=(count, 40))[ids] + jitter * rng.normal(size=(len(ids), 40))).round(2)
    return table(X, ids % 2, **({column: ids + 100} if column else {}))


def rare(slope, n=3000):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(n, 3)).round(3)
    score = slope * X[:, 0] + rng.logistic(size=n)
    return table(X, np.where(score > np.quantile(score, 0.97), "yes", "no"))


def trained(api, frame, algorithm="auto", **fields):
    return ok(api.upload(frame.write_csv(), "y", algorithm, **fields), 201)


def assert_as_scikit_learn(figures, y, probabilities, positive=1, tolerance=1e-9):
    def near(value):
        return pytest.approx(value, abs=tolerance)

    labels = probabilities.argmax(axis=1)
    assert figures["accuracy"] == near(metrics.accuracy_score(y, labels))
    assert figures["baseline"] == near(np.bincount(y).max() / len(y))
    assert figures["confusion"] == metrics.confusion_matrix(y, labels).tolist()
    assert [each["f1"] for each in figures["per_class"]] == near(metrics.f1_score(y, labels, average=None))
    assert figures["log_loss"] == near(metrics.log_loss(y, probabilities))
    if probabilities.shape[1] > 2:
        assert not {"average_precision", "thresholds", "calibration"} & figures.keys()
        return
    truth = y == positive
    chances = probabilities[:, positive]
    assert figures["roc_auc"] == near(metrics.roc_auc_score(truth, chances))
    assert figures["average_precision"] == near(metrics.average_precision_score(truth, chances))
    observed, predicted = calibration_curve(truth, chances, n_bins=10)
    assert [each["observed"] for each in figures["calibration"]] == near(observed)
    assert [each["predicted"] for each in figures["calibration"]] == near(predicted)
    assert 50 < len(figures["thresholds"]) <= 101
    for row in figures["thresholds"][::10]:
        flagged = chances >= row["threshold"]
        assert row["flagged"] == flagged.sum()
        assert row["precision"] == near(metrics.precision_score(truth, flagged))
        assert row["recall"] == near(metrics.recall_score(truth, flagged))


@pytest.mark.parametrize(("classes", "positive"), [(2, 1), (2, 0), (3, None)])
def test_the_folds_give_what_a_pipeline_gives(api, folds, classes, positive):
    X, y = signal(classes=classes)
    X[::7, 1] = np.nan
    options = {"standardize": False, "tolerance": 1e-10, "class_weight": {"0": 3}}
    fields = {"cross_validate": True, "positive_label": positive}
    dataset = ok(api.form("/datasets", table(X, y).write_csv()), 201)
    request = {"dataset_id": dataset["id"], "target": "y", "algorithm": "logistic", "options": options}
    model = ok(api.post("/models", json=request | fields), 201)
    pipeline = make_pipeline(SimpleImputer(), LogisticRegression(tol=1e-10, class_weight={0: 3}, max_iter=1000))
    probabilities = cross_val_predict(pipeline, X, y, cv=PredefinedSplit(folds[0].of_rows), method="predict_proba")
    assert_as_scikit_learn(model["cross_validation"], y, probabilities, positive, tolerance=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_evaluate_gives_what_scikit_learn_gives(api, classes):
    model = trained(api, table(*signal(classes=classes)), "logistic")
    X, y = signal(classes=classes, seed=1)
    X = X.round()  # Many scores are then tied.
    scores = np.column_stack([(X * each["weights"]).sum(axis=1) + each["bias"] for each in model["hyperplanes"]])
    odds = np.exp(scores if classes > 2 else np.column_stack([np.zeros(len(y)), scores]))
    report = ok(api.form(f"/models/{model['id']}/evaluate", table(X, y).write_csv()))
    assert_as_scikit_learn(report, y, odds / odds.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [*((name, {}) for name in ALGORITHMS), ("dual_perceptron", {"kernel": {"name": "rbf"}, "standardize": True})],
)
def test_any_algorithm_is_validated_and_stays_the_same_model(api, algorithm, options):
    X, y = signal(150)
    plain = trained(api, table(X, y), algorithm, options=options)
    model = trained(api, table(X, y), algorithm, options=options, cross_validate="true")
    assert "cross_validation" not in plain
    assert model["hyperplanes"] == plain["hyperplanes"]
    validation = model["cross_validation"]
    least = 0.55 if algorithm == "relaxation" else 0.65  # On noisy rows, it ends wherever the last few put it.
    assert least < validation["accuracy"] < 0.95
    assert 1 < len(validation["thresholds"]) <= 101
    assert ("log_loss" in validation) == ("calibration" in validation) == (algorithm == "logistic")


def test_pairs_that_fit_noise_earn_nothing(api):
    rng = np.random.default_rng(0)
    frame = table(rng.normal(size=(200, 20)), rng.integers(2, size=200))
    model = trained(api, frame, "logistic", options={"terms": "pairs", "pair_variance": 4}, cross_validate="true")
    assert model["cross_validation"]["accuracy"] < 0.6 < 0.9 < model["training"]["accuracy"]


def test_the_time_limit_leaves_a_model_and_no_figure():
    with running(max_fit_seconds=0.2) as api:
        model = ok(api.post("/models", json=ENDLESS | {"cross_validate": True}), 201)
    assert "cross_validation" not in model
    assert "not_validated" in warned(model)


def test_too_few_rows_give_no_figure(api):
    model = api.train(fields={"cross_validate": True})
    assert "cross_validation" not in model
    assert "too_few_rows" in warned(model)


@pytest.mark.parametrize("frame", [patients(jitter=0), patients(column="patient_id")], ids=["repeats", "id"])
def test_repeats_and_ids_share_a_fold(api, frame):
    model = trained(api, frame)
    validation = model["cross_validation"]
    assert validation["accuracy"] < 0.7
    assert validation["groups"] == 60
    assert validation["standard_error"] > 0.05
    assert "60 groups" in warned(model)["grouped_folds"]


def test_repeats_among_a_few_categories_stay_apart(api):
    rng = np.random.default_rng(0)
    X = rng.choice(list("abc"), (400, 3), p=[0.6, 0.3, 0.1])
    model = trained(api, table(X, X[:, 0] == "a", row_id=np.arange(400)))
    assert model["cross_validation"]["accuracy"] == 1
    assert not {"grouped_folds", "too_few_groups", "no_better_than_baseline"} & warned(model).keys()


def test_repeated_texts_and_sparse_rows_are_found(api):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{at}" for at in rng.integers(200, size=8)) for _ in range(60)]
    model = trained(api, pl.DataFrame({"text": texts * 4, "y": [0, 1] * 120}), types={"text": "text"})
    assert model["cross_validation"]["groups"] == 60
    X = sparse.random_array((100, 20_000), density=0.001, format="csr", rng=rng)
    assert repeated_rows(Cells(X), np.ones(100)) is None
    assert len(set(repeated_rows(Cells(sparse.vstack([X, X], format="csr")), np.ones(200)))) == 100


def test_a_group_column_is_no_feature_and_holds_across_parts(api, folds):
    frame = patients(column="person")
    assert trained(api, frame.drop("person"), "svm", cross_validate="true")["cross_validation"]["accuracy"] > 0.8
    dataset = in_parts(api, [part.write_csv() for part in frame.iter_slices(100)])[-1]
    request = {"dataset_id": dataset["id"], "target": "y", "algorithm": "svm", "cross_validate": True}
    model = ok(api.post("/models", json=request | {"group_column": "person"}), 201)
    assert model["cross_validation"]["accuracy"] < 0.7
    assert len(set(zip(frame["person"], folds[-1].of_rows, strict=True))) == 60
    assert "person" not in [column["name"] for column in model["columns"]]
    ok(api.form(f"/models/{model['id']}/predict", frame.drop("person", "y").write_csv()))


def test_a_wrong_group_column_is_refused(api):
    file = patients(column="person").write_csv()
    refused(api.upload(file, "y", group_column="nobody"), "unknown_column", "group_column")
    refused(api.upload(file, "y", group_column="y"), "invalid_columns", "target")
    refused(api.upload(file, "y", group_column="person", columns=["f0", "person"]), "invalid_columns", "person")


def test_too_few_groups_are_owned_up_to(api):
    X, y = signal(90)
    three = trained(api, table(X, y, site=np.arange(90) % 3), group_column="site")
    assert three["cross_validation"]["folds"] == 3
    assert "rough" in warned(three)["too_few_groups"]
    for site in np.zeros(90), y:
        model = trained(api, table(X, y, site=site), group_column="site")
        assert "cross_validation" not in model
        assert "unknown" in warned(model)["too_few_groups"]
    assert "same groups" in warned(trained(api, table(X, y, patient_id=y)))["too_few_groups"]


def test_an_empty_id_is_a_group_of_its_own(api):
    X, y = signal(90)
    ids = np.where(np.arange(90) < 60, np.arange(90) // 2, np.nan)
    assert trained(api, table(X, y, user_id=ids))["cross_validation"]["groups"] == 60


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_rare_class_gets_its_baseline_recall_and_a_threshold(api, capsys, positive):
    model = trained(api, rare(slope=1), positive_label=positive)
    message = warned(model)["no_better_than_baseline"]
    assert "ranking is of use" in message
    threshold = float(message.split("Try threshold ")[1].split(",")[0])
    assert 0.02 < (threshold if positive == "yes" else 1 - threshold) < 0.3
    [listed] = ok(api.get("/models"))["items"]
    short = listed["cross_validation"]
    assert short.keys() == {"accuracy", "standard_error", "folds", "scheme", "rows", "baseline", "rare_class"}
    assert (short["baseline"], short["rare_class"]["label"]) == (0.97, "yes")
    display.model(model)
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("Cross-validated")
    assert lines[1].endswith("97.0%")
    assert lines[2].startswith("Recall of the rare class yes")
    display.models([listed])
    assert "0.97" in capsys.readouterr().out.split()


def test_noise_gets_no_threshold_to_try(api):
    assert "no threshold will help" in warned(trained(api, rare(slope=0)))["no_better_than_baseline"]


def test_a_snapshot_with_only_four_figures_opens(api, capsys):
    snapshot = api.read(trained(api, table(*signal(60))), "/snapshot")
    assert ok(api.post("/models/import", json=snapshot), 201)["cross_validation"] == snapshot["cross_validation"]
    four = {"accuracy": 0.8, "standard_error": 0.05, "folds": 5, "rows": 60}
    model = ok(api.post("/models/import", json=snapshot | {"cross_validation": four}), 201)
    assert model["cross_validation"] == four
    display.model(model)
    assert "80.0% ± 5.0%\n" in capsys.readouterr().out
