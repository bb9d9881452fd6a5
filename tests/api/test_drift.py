"""/drift and the `drift` warning, on tables whose changes are planted."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from tests.service import XOR, in_parts, ok, refused, running, warned

MAIN = {"Authorization": "Bearer main"}
LIMITED = {"Authorization": "Bearer limited"}


def labelled(rng, scores, **columns):
    return pd.DataFrame(columns).assign(y=np.where(scores + rng.logistic(size=len(scores)) > 0, "yes", "no"))


def customers(seed, n):
    rng = np.random.default_rng(seed)
    tenure = rng.integers(0, 73, n)
    charge = rng.normal(70, 20, n).round(2)
    service = rng.choice(["DSL", "Fiber optic", "No"], n, p=[0.34, 0.44, 0.22])
    gain = rng.exponential(5, n).round(1) * (rng.random(n) < 0.15)
    scores = (36 - tenure) / 20 + (charge - 70) / 25 + 2 * (service == "Fiber optic") + gain / 5 - 1
    return labelled(rng, scores, tenure=tenure, charge=charge, service=service, gain=gain, shoe=rng.normal(size=n))


def shops(seed, n):
    """Six classes, heavy ties, empty cells, and a category with a long tail."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(0, 6, n)
    size = np.where(rng.random(n) < 0.1, np.nan, rng.poisson(1 + kind))
    shop = [f"shop {at}" for at in (rng.zipf(1.3, n) + kind) % 400]
    return pd.DataFrame({"size": size, "flag": 1 * (rng.random(n) < 0.02), "shop": shop, "y": kind})


def notes(seed, n, angry=0.3):
    rng = np.random.default_rng(seed)
    is_angry = rng.random(n) < angry
    words = [[f"w{at}" for at in rng.zipf(1.3, rng.integers(4, 14))] for _ in range(n)]
    texts = [" ".join([*each, "refund" if flag else "thanks"]) for each, flag in zip(words, is_angry, strict=True)]
    return labelled(rng, 6 * is_angry - 3, note=texts)


@pytest.fixture(scope="module")
def api():
    with running(api_key="main", predict_key="limited") as api:
        api.headers.update(MAIN)
        yield api


@pytest.fixture(scope="module")
def model(api):
    return trained(api, customers(0, 2_000), "auto")


def trained(api, rows, algorithm="logistic", **fields):
    return ok(api.upload(rows.to_csv(index=False), "y", algorithm, **fields), 201)


def sent(api, model, route, rows, headers=None):
    file = rows if isinstance(rows, bytes) else rows.to_csv(index=False)
    return api.form(f"/models/{model['id']}/{route}", file, headers)


def drift(api, model, rows):
    return ok(sent(api, model, "drift", rows))


def drifted(api, model, rows):
    """Return the columns that have drifted, once it is checked that the warning names just those."""
    answer = drift(api, model, rows)
    names = [each["column"] for each in answer["columns"] if each["drifted"]]
    assert answer["drifted"] == bool(names)
    warning = warned(ok(sent(api, model, "predict", rows))).get("drift", "")
    assert {each["column"] for each in answer["columns"] if repr(each["column"]) in warning} == set(names)
    return names


def imported(api, snapshot):
    return api.post("/models/import", json=snapshot)


@pytest.mark.parametrize("n", [200, 3_000])
@pytest.mark.parametrize(
    ("column", "change", "mentions"),
    [
        ("tenure", lambda cells: cells / 12, ["The median is ", ", and was 3"]),
        ("tenure", lambda cells: 0, ["Every value is 0"]),
        ("charge", lambda cells: 0, ["Every value is 0"]),
        ("gain", lambda cells: 0, ["100% of rows are below"]),
        ("charge", lambda cells: cells.where(cells.index % 2 == 0), ["50% of cells are empty, and 0% were"]),
        ("service", lambda cells: cells.replace("Fiber optic", "Fibre"), ["'Fibre' is new", "'Fiber optic' is gone"]),
    ],
)
def test_a_broken_column_is_reported_first(api, model, n, column, change, mentions):
    rows = customers(1, n)
    rows[column] = change(rows[column])
    assert drifted(api, model, rows) == [column]
    first = drift(api, model, rows)["columns"][0]
    assert first["column"] == column
    assert [each for each in mentions if each not in first["message"]] == []
    assert column in warned(ok(sent(api, model, "evaluate", rows)))["drift"]


def test_held_out_rows_seldom_raise_the_warning(api):
    rng = np.random.default_rng(0)
    alarms = 0
    for table, size in (customers, 40), (customers, 3_000), (shops, 150), (shops, 2_000), (notes, 300):
        model = trained(api, table(0, size))
        header, *lines = table(1, 20_000).to_csv(index=False).splitlines()
        for n in np.geomspace(200, 20_000, 20).astype(int):
            file = "\n".join([header, *(lines[at] for at in rng.permutation(len(lines))[:n])]).encode()
            answer = sent(api, model, "predict", file, {"Accept": "application/x-npy"})
            assert answer.is_success
            alarms += "drift" in str(answer.headers)
    assert alarms <= 2


def test_a_change_in_a_column_that_is_barely_used_is_no_drift(api, model):
    rows = customers(1, 3_000)
    rows["shoe"] += 1
    assert drifted(api, model, rows) == []
    first = drift(api, model, rows)["columns"][0]
    assert first["column"] == "shoe"
    assert first["psi"] > 0.5
    assert "hardly moves the scores" in first["message"]


def test_a_wider_spread_moves_scores_without_a_shift(api):
    model = trained(api, customers(0, 4_000), options={"terms": "linear"})
    rows = customers(1, 4_000)
    rows["charge"] = 70 + 3 * (rows["charge"] - 70)
    first, *_ = drift(api, model, rows)["columns"]
    assert (first["column"], first["drifted"]) == ("charge", True)
    assert abs(first["shift"]) < 0.1
    assert "middle half" in first["message"]
    # A line moves each row by its slope times the change in the cell.
    weights = dict(zip(model["features"], model["hyperplanes"][0]["weights"], strict=True))
    moved = (weights["charge"] * (rows["charge"] - 70) * 2 / 3).abs().mean()
    scores = [each["score"] for each in ok(sent(api, model, "predict", customers(0, 4_000)))["predictions"]]
    assert first["movement"] == pytest.approx(moved / np.std(scores), rel=0.2)


def test_a_column_that_acts_only_in_a_pair_counts(api):
    def table(seed, share):
        rng = np.random.default_rng(seed)
        a, b = rng.random(2_000) < share, rng.random(2_000) < 0.5
        return labelled(rng, 6 * (a ^ b) - 3, a=np.where(a, "up", "down"), b=np.where(b, "left", "right"))

    model = trained(api, table(0, 0.5), "auto")
    assert drifted(api, model, table(1, 0.5)) == []
    assert drifted(api, model, table(1, 0.9)) == ["a"]
    shifts = [each["shift"] for each in drift(api, model, table(1, 0.9))["columns"]]
    before, after = (ok(sent(api, model, "predict", rows))["predictions"] for rows in (table(0, 0.5), table(1, 0.9)))
    assert sum(shifts) == pytest.approx(pd.DataFrame(after)["score"].mean() - pd.DataFrame(before)["score"].mean())


def test_psi_and_label_shares_equal_a_plain_count(api):
    before, after = customers(0, 400), customers(1, 1_000).query("service != 'DSL' or tenure < 20")
    model = trained(api, before, threshold=0.2)
    answer = drift(api, model, after)
    p, q = (rows["service"].value_counts(normalize=True) for rows in (before, after))
    [service] = [each for each in answer["columns"] if each["column"] == "service"]
    assert service["psi"] == pytest.approx(((q - p) * np.log(q / p)).sum())
    for rows, field in (before, "training_share"), (after, "share"):
        labels = pd.DataFrame(ok(sent(api, model, "predict", rows))["predictions"])["label"]
        expected = labels.value_counts(normalize=True).to_dict()
        assert {each["label"]: each[field] for each in answer["labels"]} == pytest.approx(expected)


def test_many_classes_and_many_categories(api):
    model = trained(api, shops(0, 2_000))
    rows = shops(1, 500)
    assert drifted(api, model, rows.assign(shop="new " + rows["shop"])) == ["shop"]
    answer = drift(api, model, rows.assign(size=0))
    assert answer["columns"][0]["column"] == "size"
    assert answer["columns"][0]["label"] in (0, 5)
    assert answer["labels"][0]["share"] > answer["labels"][0]["training_share"]


def test_text_drifts_by_its_words(api):
    model = trained(api, notes(0, 1_000))
    assert drifted(api, model, notes(1, 500)) == []
    assert "'refund' is in 8" in drift(api, model, notes(1, 500, angry=0.85))["columns"][0]["message"]
    foreign = notes(1, 500).assign(note=lambda rows: rows["note"].str.replace("w", "v"))
    assert drifted(api, model, foreign) == ["note"]
    assert "1.0 known words" in drift(api, model, foreign)["columns"][0]["message"]


def test_time_moving_on_is_no_drift(api):
    def table(seed, start, days, n):
        rng = np.random.default_rng(seed)
        when = pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(0, days * 24, n)), "h")
        x = rng.normal(size=n)
        trend = (when - pd.Timestamp("2021-01-01")).days.to_numpy() / 300
        return labelled(rng, x + 3 * (when.day_of_week >= 5) + trend - 1, when=when, x=x)

    model = trained(api, table(0, "2020-01-01", 730, 3_000), "auto", time_column="when")
    assert any("weekday" in name for name in model["features"])
    sunday = table(1, "2022-03-06", 1, 500)
    assert drifted(api, model, sunday) == []
    assert drifted(api, model, sunday.assign(x=0)) == ["x"]


def test_rows_count_by_their_weights(api):
    def table(seed):
        return customers(seed, 3_000).assign(w=lambda rows: np.where(rows["service"] == "DSL", 10, 1))

    model = trained(api, table(0), weight_column="w")
    rows = table(1)
    assert drifted(api, model, rows) == []
    assert "drift" not in warned(ok(sent(api, model, "evaluate", rows)))
    assert drifted(api, model, rows.sample(500, weights="w", replace=True, random_state=0).drop(columns="w")) == []
    assert drifted(api, model, rows.drop(columns="w")) == ["service"]


def test_parts_are_summarised_and_judged_together(api):
    def dataset(rows):
        ordered = rows.sort_values("tenure")
        return in_parts(api, [ordered[at : at + 150].to_csv(index=False) for at in range(0, 600, 150)])[-1]["id"]

    fields = {"dataset_id": dataset(customers(0, 600)), "target": "y", "algorithm": "least_squares"}
    model = ok(api.post("/models", json=fields), 201)
    rows = customers(1, 600)
    for batch, expected in (rows, False), (rows.assign(charge=0), True):
        answer = ok(api.post(f"/models/{model['id']}/evaluate", json={"dataset_id": dataset(batch)}))
        assert ("drift" in warned(answer)) == expected


def test_a_wide_sparse_model_keeps_its_important_columns(api):
    def file(seed, share):
        rng = np.random.default_rng(seed)
        X = sparse.random_array((1_000, 3_000), density=0.003, rng=rng).tolil()
        y = rng.random(1_000) < share
        X[:, [1_500]] = 5.0 * y[:, None]
        dump_svmlight_file(X.tocsr(), y, out := io.BytesIO(), zero_based=False)
        return out.getvalue()

    model = ok(api.form("/models", file(0, 0.3), algorithm="logistic"), 201)
    assert len(drift(api, model, file(1, 0.3))["columns"]) == 256
    assert drifted(api, model, file(1, 0.3)) == []
    assert drifted(api, model, file(1, 0.8)) == ["x1501"]


def test_learned_categories_and_words_leave_it_consistent(api):
    def table(seed, n):
        return customers(seed, n).assign(note=notes(seed, n)["note"])

    model = trained(api, table(0, 1_000))
    ok(sent(api, model, "learn", table(2, 1_000).replace("Fiber optic", "Fibre")))
    copy = ok(imported(api, api.read(model, "/snapshot")), 201)
    assert drifted(api, model, table(1, 1_000)) == []
    answer = drift(api, model, table(1, 1_000).replace("DSL", "Fibre"))
    assert "'Fibre' is new" in answer["columns"][0]["message"]
    assert answer["labels"][0]["training_share"] is None
    assert drift(api, copy, table(1, 1_000).replace("DSL", "Fibre"))["columns"] == answer["columns"]


def test_the_predict_key_gets_the_warning_in_every_format_and_no_value(api, model):
    rows = customers(1, 200).assign(tenure=0).drop(columns="y")
    inputs = [
        {"name": name, "shape": [200], "datatype": "BYTES" if name == "service" else "FP64", "data": cells.tolist()}
        for name, cells in rows.items()
    ]
    message = warned(ok(sent(api, model, "predict", rows, LIMITED)))["drift"]
    assert not any(map(str.isdigit, message))
    assert "drift" in str(sent(api, model, "predict", rows, LIMITED | {"Accept": "text/csv"}).headers)
    answer = ok(api.post(f"/v2/models/{model['id']}/infer", json={"inputs": inputs}, headers=LIMITED))
    assert answer["parameters"]["drift"] == message
    refused(sent(api, model, "drift", rows, LIMITED), "predict_only", status=403)
    assert "drift" not in warned(ok(sent(api, model, "predict", rows[:199])))


def test_a_snapshot_without_a_summary_says_to_train_again(api, model):
    snapshot = api.read(model, "/snapshot")
    del snapshot["statistics"]["summary"]
    old = ok(imported(api, snapshot), 201)
    rows = customers(1, 200).assign(tenure=0)
    refused(sent(api, old, "drift", rows), "train_again", status=409)
    assert "drift" not in warned(ok(sent(api, old, "predict", rows)))


@pytest.mark.parametrize(
    ("kind", "column", "change"),
    [
        ("categories", "service", {"known": 9}),
        ("categories", "service", {"common": [0, 1, 7]}),
        ("numbers", "tenure", {"edges": list(range(40))}),
        ("numbers", "tenure", {"words": 3}),
    ],
)
def test_a_summary_that_does_not_fit_is_refused(api, model, kind, column, change):
    snapshot = api.read(model, "/snapshot")
    snapshot["statistics"]["summary"][kind][column] |= change
    assert imported(api, snapshot).status_code == 422


def test_a_kernel_model_is_refused(api):
    model = api.train(XOR, "dual_perceptron", kernel={"name": "rbf"})
    refused(api.post(f"/models/{model['id']}/drift", json={"x": XOR["x"]}), "no_weights")
    assert len(api.predict(model, XOR["x"] * 50)) == 200


@pytest.mark.parametrize("cell", [None, 0, 1e300, -1e-300])
@pytest.mark.parametrize("n", [1, 200])
def test_extreme_batches_get_an_answer(api, cell, n):
    model = api.train({"x": [[at, 1] for at in range(50)], "y": [at > 20 for at in range(50)]}, "least_squares")
    answer = ok(api.post(f"/models/{model['id']}/drift", json={"x": [[cell, cell]] * n}))
    assert answer["rows"] == n
    assert answer["drifted"] or n == 1
