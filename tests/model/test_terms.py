"""Curves, empty cells, pairs and weighted text, and how `auto` chooses among them."""

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from tests.service import in_parts, ok, plane, refused

FIXED = {"terms": "pairs", "knots": 7, "pairs": [["a", "b"], ["kind", "a"]], "c": 0.5, "curve_variance": 3.0}


def bent(n=600, seed=0, classes=2):
    """The label depends on a curve, on a pair, and on whether a cell is empty."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.uniform(-2, 2, (3, n)).round(2)
    gap = rng.random(n) < 0.2
    score = 3 * np.cos(2 * a) + 2 * a * b + 3 * gap + rng.logistic(size=n)
    y = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    columns = {"a": a, "b": b, "gappy": np.where(gap, np.nan, noise), "kind": rng.choice(list("pqr"), n), "y": y}
    return pl.DataFrame(columns, nan_to_null=True)


def trained(api, frame, algorithm="auto", **options):
    return ok(api.upload(frame.write_csv(), "y", algorithm, options=options), 201)


def accuracy(api, model, frame):
    return ok(api.form(f"/models/{model['id']}/evaluate", frame.write_csv()))["accuracy"]


def features_of(api, model):
    return np.array([row["x"] for row in api.all(model, "/rows", "rows", limit=1000)])


def knots_of(model, column):
    return np.array(
        [float(name.split("@")[1]) for name in model["features"] if name.startswith(f"{column}@") and "×" not in name]
    )


def test_each_feature_is_what_its_name_says(api):
    frame = bent(80)
    model = trained(api, frame, "logistic", **FIXED)
    filled = frame.fill_null(frame["gappy"].mean())

    def factor(name, group):
        if name.endswith(" is empty"):
            return frame[name.removesuffix(" is empty")].is_null().to_numpy()
        if "=" in name:
            return (frame["kind"] == name.removeprefix("kind=")).to_numpy()
        column, knot = name.split("@")
        knots = sorted({float(each.split("@")[1]) for each in group if each.startswith(f"{column}@")})
        return np.interp(filled[column], knots, np.equal(knots, float(knot)))

    singles = [name for name in model["features"] if "×" not in name]
    sides = [side for name in model["features"] if "×" in name for side in name.split(" × ")]
    for name, values in zip(model["features"], features_of(api, model).T, strict=True):
        expected = np.prod([factor(side, sides if "×" in name else singles) for side in name.split(" × ")], axis=0)
        assert np.allclose(values, expected, rtol=0, atol=1e-12), name
    assert [column["name"] for column in model["columns"]] == ["a", "b", "gappy", "kind"]
    assert "gappy is empty" in model["features"]


def hats_of(values, knots):
    return np.column_stack([np.interp(values, knots, hat) for hat in np.eye(len(knots))])


def line_and_rest(hats, knots, shapes):
    """Return the heights of a line of mean 0 and variance 1, and what the shapes add to any line."""
    shares = hats.mean(axis=0)
    line = (knots - shares @ knots)[:, None]
    line /= np.sqrt(shares @ line**2)
    shapes = shapes - shares @ shapes
    return line, shapes - line * (shares @ (line * shapes))


def side_of_a_pair(hats, knots):
    """Return the waves of a rough random walk on each row, with a line for the slowest. Their variances sum to 1."""
    steps = np.diff(np.eye(len(knots)), axis=0)
    stiffness, waves = np.linalg.eigh(steps.T @ steps + 0.1 * np.eye(len(knots)))
    waves = (waves / np.sqrt(stiffness))[:, 1:]
    shares = hats.mean(axis=0)
    line, rest = line_and_rest(hats, knots, waves)
    shapes = np.hstack([line * np.sqrt(np.cov(waves[:, 0], aweights=shares, ddof=0)), rest[:, 1:]])
    return hats @ shapes / np.sqrt(shares @ (shapes**2).sum(axis=1))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fit_with_fixed_terms_is_scikit_learns(api, classes):
    """There a curve is a line and a ramp between each two knots, and a pair is the products of its centred sides.

    Each is scaled by the root of its variance.
    """
    frame = bent(300, classes=classes)
    model = trained(api, frame, "logistic", **FIXED, pair_variance=0.3, tolerance=1e-10)
    filled = frame.fill_null(frame["gappy"].mean())
    kinds = frame["kind"].to_dummies().to_numpy()
    groups = [kinds * 0.5**0.5, frame.select(pl.col("gappy").is_null()).to_numpy() * 0.5**0.5]
    sides = {"kind": kinds - kinds.mean(axis=0)}
    for column in "a", "b", "gappy":
        knots = knots_of(model, column)
        hats = hats_of(filled[column], knots)
        line, ramps = line_and_rest(hats, knots, np.tri(len(knots))[:, 1:])
        groups += [hats @ line * 0.5**0.5, hats @ ramps * (3 / ramps.shape[1]) ** 0.5]
    for column, axis in zip("ab", api.read(model, "/snapshot")["recipe"]["encoding"]["terms"][-2]["axes"], strict=True):
        sides[column] = side_of_a_pair(hats_of(filled[column], axis["knots"]), np.array(axis["knots"]))
    for first, second in FIXED["pairs"]:
        for rank, each in enumerate(sides[first].T, 1):  # The products of two fine waves are left out.
            groups.append(each[:, None] * sides[second][:, : None if first == "kind" else 20 // rank] * 0.3**0.5)
    peer = LogisticRegression(C=1, tol=1e-12, solver="newton-cholesky").fit(np.hstack(groups), frame["y"])
    ours = [row["probability"] for row in api.predict(model, frame.drop("y").to_dicts())]
    assert np.allclose(ours, peer.predict_proba(np.hstack(groups)).max(axis=1), rtol=0, atol=1e-6)


def test_weighted_text_is_scikit_learns_tf_idf(api):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice([f"w{j}" for j in range(12)], 9)) for _ in range(40)]
    model = trained(api, pl.DataFrame({"note": texts, "y": np.arange(40) % 2}), "logistic", terms="curves")
    assert np.allclose(features_of(api, model), TfidfVectorizer(sublinear_tf=True).fit_transform(texts).toarray())


@pytest.mark.parametrize("classes", [2, 3])
def test_auto_uses_what_earns_its_place_and_its_options_give_the_same_model(api, classes):
    frame, fresh = bent(classes=classes), bent(seed=1, classes=classes)
    models = {terms: trained(api, frame, terms=terms) for terms in ("linear", "curves", "pairs")}
    scores = [accuracy(api, model, fresh) for model in models.values()]
    assert scores[0] + 0.05 < scores[1] < scores[2] - 0.05
    assert models["linear"]["features"] == ["a", "b", "gappy", "kind=p", "kind=q", "kind=r"]
    assert models["pairs"]["options"]["pairs"][0] == ["a", "b"]
    assert trained(api, frame)["hyperplanes"] == models["pairs"]["hyperplanes"]
    for terms, model in models.items():
        assert (model["algorithm"], model["options"]["terms"]) == ("logistic", terms)
        assert trained(api, frame, "logistic", **model["options"])["hyperplanes"] == model["hyperplanes"]
        assert [trial["options"]["terms"] for trial in model["selection"] if trial["chosen"]] == [terms]


def test_straight_data_keeps_its_lines_and_they_stop_at_the_training_range(api):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    model = api.train({"x": X, "y": rng.logistic(size=2000) < X @ [1, -2, 0.5]}, "auto")
    assert (model["options"]["terms"], model["features"]) == ("linear", ["x1", "x2", "x3"])
    edge, beyond = api.predict(model, [[X[:, 0].max(), 0, 0], [1e6, 0, 0]])
    assert edge["score"] == beyond["score"]


def test_sparse_input_stays_linear(api):
    model = ok(api.upload("1 1:3 2:3\n1 1:4 2:3\n-1 1:1 5:1\n-1 1:2 5:2\n", "last", "auto"), 201)
    assert (model["options"]["terms"], model["features"]) == ("linear", ["x1", "x2", "x3", "x4", "x5"])


def test_max_columns_keeps_the_columns_that_matter_and_no_copy_of_one(api):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(500, 12)), [f"c{j}" for j in range(12)])
    frame = frame.with_columns(c0=pl.col("c3") * 2, y=(2 * pl.col("c3") + pl.col("c7") ** 2 > 1).cast(int))
    model = trained(api, frame, max_columns=2)
    kept = [column["name"] for column in model["columns"]]
    assert kept in (["c0", "c7"], ["c3", "c7"])
    assert accuracy(api, model, frame.select(*kept, "y")) > 0.95
    assert accuracy(api, model, frame) > 0.95
    assert trained(api, frame, "logistic", **model["options"])["hyperplanes"] == model["hyperplanes"]


def test_choosing_among_many_useless_columns_promises_nothing(api):
    """The validated accuracy of one such table strays from a half by about 0.08, so several are averaged."""
    tables = np.random.default_rng(0).normal(size=(4, 120, 400))
    models = [api.train({"x": x, "y": np.arange(120) % 2}, "auto", max_columns=10) for x in tables]
    assert np.mean([model["cross_validation"]["accuracy"] for model in models]) < 0.6
    assert min(model["training"]["accuracy"] for model in models) > 0.65


def test_parts_give_the_terms_and_nearly_the_weights_of_one_file(api):
    frame = bent()
    dataset = in_parts(api, [part.write_csv() for part in frame.iter_slices(250)])[-1]
    divided = ok(api.post("/models", json={"dataset_id": dataset["id"], "target": "y"}), 201)
    whole = trained(api, frame)
    assert (divided["features"], divided["options"]) == (whole["features"], whole["options"])
    assert np.allclose(plane(divided), plane(whole), atol=0.02)
    assert plane(api.all(divided, "/trace", "steps")[-1]) == plane(divided)


def test_a_row_scores_the_same_alone_in_a_file_and_from_a_snapshot(api):
    frame = bent(100).with_columns(note=pl.format("a note about {} and {}", "kind", pl.col("a").round()))
    model = ok(api.upload(frame.write_csv(), "y", "logistic", options=FIXED, types={"note": "text"}), 201)
    copy = ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)
    in_file = ok(api.form(f"/models/{model['id']}/predict", frame.write_csv()))["predictions"]
    assert [api.predict(copy, [row])[0] for row in frame.to_dicts()] == in_file


def test_terms_that_do_not_match_the_columns_are_refused(api):
    frame = bent(50)
    refused(
        api.upload(frame.write_csv(), "y", "logistic", options=FIXED | {"pairs": [["a", "z"]]}),
        "invalid_options",
        "'z'",
    )
    snapshot = api.read(trained(api, frame, "logistic", **FIXED), "/snapshot")
    snapshot["recipe"]["encoding"]["terms"][0]["axes"][0]["column"] = "kind"
    refused(api.post("/models/import", json=snapshot), "invalid_request", "does not match")
