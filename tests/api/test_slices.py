"""`/evaluate?by=` and `?against=`, checked against scikit-learn and plain arithmetic on the models' predictions."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

from tests.service import THREE_POINTS, XOR, in_parts, ok, refused, running, warned

FEATURES = ["tenure", "charge", "plan"]


def customers(seed=0, n=600):
    rng = np.random.default_rng(seed)
    tenure = rng.uniform(0, 70, n).round(1)
    charge = rng.normal(60, 20, n).round(2)
    leaves = rng.random(n) < 1 / (1 + np.exp(0.08 * tenure - 0.03 * charge))
    return pl.DataFrame(
        {
            "tenure": tenure,
            "charge": charge,
            "plan": rng.choice(["Basic", "Plus"], n),
            "Home Region": rng.choice(["north", "south", "west"], n),
            "age": rng.integers(18, 90, n),
            "w": rng.uniform(0.2, 3, n).round(2),
            "churn": np.where(leaves, "yes", "no"),
        }
    )


def trained(api, frame=None, algorithm="logistic", columns=FEATURES, **fields):
    frame = customers() if frame is None else frame
    return ok(api.upload(frame.write_csv(), "churn", algorithm, columns=columns, **fields), 201)


def asked(api, model, frame, query):
    return api.form(f"/models/{model['id']}/evaluate?{query}", frame.write_csv())


def evaluated(api, model, frame, query=""):
    return ok(asked(api, model, frame, query))


def predicted(api, model, frame):
    """The labels, and the probabilities of yes."""
    rows = ok(api.form(f"/models/{model['id']}/predict", frame.write_csv()))["predictions"]
    return np.array([row["label"] for row in rows]), np.array([row["probabilities"]["yes"] for row in rows])


def sizes(api, model, cells):
    frame = customers(1, len(cells)).with_columns(extra=pl.Series(cells))
    return {each["value"]: each["rows"] for each in evaluated(api, model, frame, "by=extra")["slices"]}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("by", ["home_region", "plan", "tenure", "age"])
def test_slices_equal_scikit_learn(api, by, weighted):
    model = trained(api, threshold=0.4, **({"weight_column": "w"} if weighted else {}))
    frame = customers(1)
    labels, probabilities = predicted(api, model, frame)
    answer = evaluated(api, model, frame, f"by={by}")
    cells = frame[answer["by"]].to_numpy()
    assert len(answer["slices"]) == {"home_region": 3, "plan": 2}.get(by, 5)
    assert sum(each["rows"] for each in answer["slices"]) == pytest.approx(answer["rows"])
    for each in answer["slices"]:
        rows = cells == each["value"]
        if by in ("tenure", "age"):
            rows = (cells >= each.get("start", -np.inf)) & (cells < each.get("end", np.inf))
            assert each["rows"] == pytest.approx(answer["rows"] / 5, rel=0.25)
            assert each.get("end", 0) % 0.5 == 0
        truth = frame["churn"].to_numpy()[rows]
        weights = frame["w"].to_numpy()[rows] if weighted else np.ones(rows.sum())
        assert each["accuracy"] == pytest.approx(metrics.accuracy_score(truth, labels[rows], sample_weight=weights))
        assert np.allclose(each["confusion"], metrics.confusion_matrix(truth, labels[rows], sample_weight=weights))
        assert each["flagged"] == pytest.approx(weights[labels[rows] == "yes"].sum())
        for name, figure in [
            ("log_loss", metrics.log_loss),
            ("roc_auc", metrics.roc_auc_score),
            ("average_precision", metrics.average_precision_score),
        ]:
            assert each[name] == pytest.approx(figure(truth == "yes", probabilities[rows], sample_weight=weights))
        assert "thresholds" not in each
        if not weighted:
            wilson = stats.binomtest(int((truth == labels[rows]).sum()), len(truth)).proportion_ci(method="wilson")
            assert each["accuracy_interval"] == pytest.approx({"lower": wilson.low, "upper": wilson.high})


def test_every_way_to_send_rows_gives_the_same_answer(api):
    model = trained(api)
    other = trained(api, columns=["age", "tenure"])
    days = [str(date(2024, 1, 1) + timedelta(i)) if i >= 200 else None for i in range(600)]
    frame = customers(1).with_columns(day=pl.Series(days))
    stored = in_parts(api, [frame.write_csv()])[-1]
    parts = in_parts(api, [frame[start : start + 200].write_csv() for start in (0, 200, 400)])[-1]
    inline = {"x": frame.drop("churn").to_dicts(), "y": frame["churn"].to_list()}
    for by in "day", "age", "Home Region", "plan", "churn":
        query = f"by={by}&against={other['id']}"
        expected = evaluated(api, model, frame, query)
        assert len(expected["slices"]) == {"day": 15, "age": 5, "Home Region": 3}.get(by, 2)
        for body in {"dataset_id": stored["id"]}, {"dataset_id": parts["id"]}, {"dataset": inline}:
            answer = ok(api.post(f"/models/{model['id']}/evaluate?{query}", json=body))
            assert answer["slices"] == expected["slices"]


def test_values_spellings_and_empty_cells(api):
    model = trained(api, missing_values=["-999"])
    assert sizes(api, model, ["Oslo", "oslo ", "Oslo", None, "Bergen"]) == {"Oslo": 3, "Bergen": 1, None: 1}
    assert sizes(api, model, ["yes", "yes", "TRUE", "no"]) == {"yes": 3, "no": 1}
    assert sizes(api, model, [2.0, 0.5, 2.0, None, -999.0]) == {0.5: 1, 2: 2, None: 2}
    assert sizes(api, model, [None, None]) == {None: 2}
    assert sizes(api, model, ["007", "7", "007"]) == {"007": 2, "7": 1}
    assert sizes(api, model, ["1"] * 200 + ["lots"]) == {"1": 200, "lots": 1}
    assert sizes(api, model, [0] * 400 + list(range(1, 101)))["0"] == 400
    assert "05:00:00 to under 10:00:00" in sizes(api, model, [f"{hour:02}:30" for hour in range(24)])
    frame = customers(1, 4).with_columns(plan=pl.Series(["BASIC", "basic", "Gold", None]))
    assert [each["value"] for each in evaluated(api, model, frame, "by=plan")["slices"]] == ["Basic", "Gold", None]


def test_the_smallest_values_are_pooled(api):
    frame = customers(1, 171).with_columns(shop=pl.Series([f"s{i}" for i in [*range(120), *range(70, 120)]] + [None]))
    *kept, pooled, empty = evaluated(api, trained(api), frame, "by=shop")["slices"]
    assert {each["value"] for each in kept} == {f"s{i}" for i in range(70, 120)}
    assert (pooled["value"], pooled["pooled"], pooled["rows"], empty["rows"]) == ("(other)", 70, 70, 1)


@pytest.mark.parametrize(
    ("days", "name"),
    [
        (1, lambda t: f"{t:%Y-%m-%dT%H}:00"),
        (20, lambda t: f"{t:%Y-%m-%d}"),
        (70, lambda t: f"week of {t - timedelta(t.weekday()):%Y-%m-%d}"),
        (400, lambda t: f"{t:%Y-%m}"),
        (1200, lambda t: f"{t.year}-Q{(t.month + 2) // 3}"),
        (4000, lambda t: f"{t.year}"),
        (25000, lambda t: f"{t.year // 10}0s"),
    ],
)
def test_dates_are_cut_by_a_period_that_suits_them(api, days, name):
    moments = [datetime(1969, 12, 20, tzinfo=UTC) + timedelta(days * i / 288) for i in range(288)]
    moments.append(datetime(1900, 1, 1, tzinfo=UTC))
    names = [name(each) for each in sorted(moments)]
    found = sizes(api, trained(api), [f"{each:%Y-%m-%d %H:%M:%S}" for each in moments])
    assert list(found.items()) == [(each, names.count(each)) for each in dict.fromkeys(names)]


def test_matrices_and_many_classes(api):
    dataset = {"x": [[0, 1], [0, 2], [5, 1], [5, 2], [9, 9]], "y": ["a", "a", "b", "b", "c"]}
    model = api.train(dataset, "logistic")
    for by, values in ("x1", [0, 5, 9]), ("y", ["a", "b", "c"]):
        answer = ok(
            api.post(f"/models/{model['id']}/evaluate?by={by}&against={model['id']}", json={"dataset": dataset})
        )
        assert [each["value"] for each in answer["slices"]] == values
        assert "flagged" not in answer["slices"][0]
        assert answer["against"]["difference"]["accuracy"] == {"estimate": 0, "lower": 0, "upper": 0}
    file = "1 1:2 3:1\n-1 2:1\n1 1:3\n-1 2:2 3:1\n"
    model = ok(api.upload(file), 201)
    answer = ok(api.form(f"/models/{model['id']}/evaluate?by=x3&against={model['id']}", file))
    assert [(each["value"], each["rows"]) for each in answer["slices"]] == [(0, 2), (1, 2)]


def test_against_is_the_paired_difference(api):
    model = trained(api)
    other = trained(api, columns=["age", "tenure"], name="old", positive_label="no", threshold=0.7)
    frame = customers(1)
    truth = frame["churn"].to_numpy()
    (labels, yes), (their_labels, their_yes) = (predicted(api, each, frame) for each in (model, other))
    answer = evaluated(api, model, frame, "against=old&by=plan")
    assert (answer["against"]["id"], answer["against"]["threshold"]) == (other["id"], pytest.approx(0.3))
    for each in answer, *answer["slices"]:
        rows = (frame["plan"] == each["value"]).to_numpy() if "value" in each else slice(None)
        against = each["against"]
        is_yes = truth[rows] == "yes"
        assert against["changed"] == (labels != their_labels)[rows].sum()
        assert against["confusion"] == metrics.confusion_matrix(truth[rows], their_labels[rows]).tolist()
        assert against["average_precision"] == pytest.approx(metrics.average_precision_score(is_yes, their_yes[rows]))
        assert against["difference"]["accuracy"]["estimate"] == pytest.approx(each["accuracy"] - against["accuracy"])
        ours, theirs = (-np.log(np.where(is_yes, p[rows], 1 - p[rows])) for p in (yes, their_yes))
        lower, upper = stats.ttest_rel(ours, theirs).confidence_interval()
        expected = {"estimate": (ours - theirs).mean(), "lower": lower, "upper": upper}
        assert against["difference"]["log_loss"] == pytest.approx(expected)


def test_the_other_model_reads_the_rows_its_own_way_and_takes_this_ones_weights(api):
    def coded(frame):
        return frame.with_columns(code=pl.when(pl.col("churn") == "yes").then(pl.lit("1.50")).otherwise(pl.lit("1.5")))

    model = trained(api, columns=["tenure"], weight_column="w")
    numbered = coded(customers()).with_columns(pl.col("churn").replace({"yes": "1", "no": "0"}))
    numbered[0, "code"] = "unknown"
    other = trained(api, numbered, "least_squares", ["code", "plan"], types={"code": "category"})
    frame = coded(customers(1)).with_columns(plan=pl.lit("Gold"))
    answer = evaluated(api, model, frame, f"against={other['id']}")
    against = answer["against"]
    assert against["accuracy"] == 1
    assert against["rows"] == pytest.approx(frame["w"].sum())
    assert against["classes"] == ["no", "yes"]
    assert list(against["difference"]) == ["accuracy"]
    assert "Gold" in str(warned(against))
    assert "Gold" not in str(warned(answer))


def test_rows_without_names_are_in_this_models_order(api):
    frame = customers().select("tenure", "charge", "churn")
    model = trained(api, frame, columns=["tenure", "charge"])
    other = trained(api, frame.select("charge", "tenure", "churn"), columns=["charge", "tenure"])
    path = f"/models/{model['id']}/evaluate?against={other['id']}"
    inline = {"x": frame.drop("churn").rows(), "y": frame["churn"].to_list()}
    for response in api.post(path, json={"dataset": inline}), api.form(path, frame.write_csv(include_header=False)):
        assert ok(response)["against"]["changed"] == 0


@pytest.mark.parametrize("kind", ["group_column", "id", "repeats", "weights"])
def test_copies_of_a_row_do_not_narrow_the_intervals(api, kind):
    def copied(frame):
        if kind == "weights":
            return frame.with_columns(w=5)
        frame = pl.concat([frame.with_row_index("patient_id" if kind == "id" else "family")] * 5)
        return frame if kind == "repeats" else frame.with_columns(pl.col("charge") + np.arange(len(frame)) * 1e-7)

    fields = {"group_column": {"group_column": "family"}, "weights": {"weight_column": "w"}}.get(kind, {})
    model = trained(api, copied(customers()), **fields)
    query = f"against={trained(api, columns=['tenure'])['id']}"
    once = evaluated(api, model, customers(1).drop("w"), query)
    answer = evaluated(api, model, copied(customers(1)), query)
    assert answer["rows"] == 3000
    assert answer.get("groups") == (None if kind == "weights" else 600)
    assert answer["accuracy_interval"] == pytest.approx(once["accuracy_interval"], abs=1e-3)
    for name, estimate in once["against"]["difference"].items():
        assert answer["against"]["difference"][name] == pytest.approx(estimate, abs=1e-3)


def test_repeats_are_found_across_parts(api):
    parts = in_parts(api, [customers(1).write_csv()] * 2)[-1]
    answer = ok(api.post(f"/models/{trained(api)['id']}/evaluate?by=plan", json={"dataset_id": parts["id"]}))
    assert (answer["rows"], answer["groups"]) == (1200, 600)


def test_a_table_of_counts_is_its_rows(api):
    rows = customers().select("plan", "Home Region", "churn")
    counts = rows.group_by(rows.columns, maintain_order=True).len("w")
    model = trained(api, counts, columns=["plan", "Home Region"], weight_column="w", threshold=0.35)
    query = f"against={trained(api, columns=['plan'])['id']}"
    short, long = (evaluated(api, model, each, query) for each in (counts, rows))
    assert short["against"]["changed"] == long["against"]["changed"] > 0
    assert short["accuracy_interval"] == pytest.approx(long["accuracy_interval"])
    for name, estimate in long["against"]["difference"].items():
        assert short["against"]["difference"][name] == pytest.approx(estimate)


def test_equally_good_models_are_seldom_told_apart(api):
    def patients(seed):
        """Each patient has ten visits, and two instruments err alike on all of them."""
        rng = np.random.default_rng(seed)
        state, a, b = np.repeat(rng.normal(size=(3, 50)), 10, axis=1) + 0.1 * rng.normal(size=(3, 500))
        return pl.DataFrame({"patient": np.arange(500) // 10, "a": state + a, "b": state + b, "churn": state > 0})

    model = trained(api, patients(0), columns=["a"], group_column="patient")
    twin = trained(api, patients(0).with_columns(b="a"), columns=["b"])
    answers = [evaluated(api, model, patients(seed), f"against={twin['id']}") for seed in range(1, 41)]
    for name in "accuracy", "log_loss":
        intervals = [answer["against"]["difference"][name] for answer in answers]
        assert sum(each["lower"] <= 0 <= each["upper"] for each in intervals) >= 35


def test_refusals(api):
    model = trained(api)
    frame = customers(1)
    for name in "city", "y", "":
        refused(asked(api, model, frame, f"by={name}"), "unknown_column", "by names", "Home Region")
    assert asked(api, model, frame, "against=nobody").status_code == 404
    refused(asked(api, model, frame, f"against={api.train(XOR, 'logistic')['id']}"), "different_classes", "yes", "-1")
    query = f"against={trained(api, columns=['age'])['id']}"
    refused(asked(api, model, frame.drop("age"), query), "missing_column", "against", "age")


def test_the_predict_key_may_not_slice_or_compare():
    with running(api_key="m" * 32, predict_key="p" * 32) as api:
        api.headers["Authorization"] = "Bearer " + "m" * 32
        id = api.train()["id"]
        api.headers["Authorization"] = "Bearer " + "p" * 32
        response = api.post(f"/models/{id}/evaluate?by=x1&against={id}", json={"dataset": THREE_POINTS})
        refused(response, "predict_only", status=403)
