"""How a batch for `/learn` is sorted does not matter to a logistic model."""

import numpy as np
import pandas as pd
import pytest

from tests.service import in_parts, ok, plane


def customers(n, seed, classes=2):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "tenure": rng.integers(0, 60, n),
            "plan": rng.choice(["a", "b", "c", f"new{seed}"], n),
            "note": [f"w{first} w{second} calls" for first, second in rng.integers(0, 5 + 5 * seed, (n, 2))],
            "weight": rng.integers(1, 3, n),
        }
    )
    risk = 1.5 * (frame["plan"] == "a") - frame["tenure"] / 15 + rng.logistic(size=n)
    return frame.assign(y=np.digitize(risk, [-1, -3][: classes - 1]))


def csv(frame):
    return frame.to_csv(index=False)


def copy_of(api, model):
    return ok(api.post("/models/import", json=api.read(model, "/snapshot")), 201)


def learned(api, model, frame):
    return ok(api.form(f"/models/{copy_of(api, model)['id']}/learn", csv(frame)))


@pytest.mark.parametrize(("terms", "classes"), [("linear", 2), ("pairs", 2), ("curves", 3)])
def test_every_order_gives_the_same_bits(api, terms, classes):
    fields = {"types": {"note": "text"}, "weight_column": "weight", "options": {"terms": terms}}
    model = ok(api.upload(csv(customers(200, 0, classes)), "y", "logistic", **fields), 201)
    batch = customers(300, 1, classes)
    batch = pd.concat([batch, batch[:50].assign(weight=5), batch[:50].assign(y=0)])
    wanted = learned(api, model, batch)["hyperplanes"]
    assert wanted != model["hyperplanes"]
    by_label = batch.sort_values("y")
    for other in by_label, batch.sort_values(["plan", "tenure"]), batch[::-1]:
        assert learned(api, model, other)["hyperplanes"] == wanted
    *_, parts = in_parts(api, [csv(by_label[:150]), csv(by_label[150:])])
    assert ok(api.post(f"/models/{model['id']}/learn", json={"dataset_id": parts["id"]}))["hyperplanes"] == wanted


@pytest.mark.parametrize("columns", [["tenure", "plan", "y"], ["plan", "y"]], ids=["distinct", "repeated"])
def test_a_sorted_batch_is_nearly_as_good_as_training_again(api, columns):
    first, batch, new = (customers(n, 0)[columns] for n in (500, 1500, 4000))

    def loss(model):
        return ok(api.form(f"/models/{model['id']}/evaluate", csv(new)))["log_loss"]

    model = ok(api.upload(csv(first), "y", "logistic"), 201)
    again = ok(api.upload(csv(pd.concat([first, batch])), "y", "logistic"), 201)
    assert loss(learned(api, model, batch.sort_values("y"))) < loss(again) + 0.005


def test_the_trace_names_the_rows_as_they_were_sent(api):
    model = ok(api.upload(csv(customers(100, 0)[["tenure", "y"]]), "y", "logistic"), 201)
    batch = customers(40, 1)[["tenure", "y"]].sort_values("y").astype({"y": "Int64"}).reset_index(drop=True)
    batch.loc[3, "y"] = None
    latest = ok(api.form(f"/models/{model['id']}/learn", csv(batch)))
    steps = [step for step in api.all(model, "/trace", "steps") if step["version"] == 2]
    rows = [step["rows"][0] for step in steps]
    assert sorted(rows) == batch.dropna().index.tolist() != rows
    assert [[*step["x"], max(0, step["y"])] for step in steps] == batch.loc[rows].to_numpy().tolist()
    assert plane(steps[-1]) == plane(latest)
    one_by_one = ok(api.post("/models/import", json=api.read(model, "/snapshot", version=1)), 201)
    for step in steps:
        assert plane(ok(api.learn(one_by_one, {"x": [step["x"]], "y": [max(0, step["y"])]}))) == plane(step)
