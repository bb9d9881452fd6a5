import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from separatrix.workflows.plots.scales import compress_tails
from tests.clock import PAIRED, TERMS, events
from tests.learning.problems import noisy
from tests.service import THREE_POINTS, XOR, ok, refused

KINDS = ["boundary", "learning", "weights"]


def texts(api, model, **query):
    response = api.get(f"/models/{model['id']}/plot", params=query)
    assert response.headers["content-type"] == "image/svg+xml", response.text
    return ["".join(node.itertext()) for node in ElementTree.fromstring(response.content).iterfind(".//{*}text")]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("algorithm", "d", "classes", "options"),
    [
        ("perceptron", 2, 3, {}),
        ("logistic", 5, 3, {}),
        ("lms", 1, 2, {"max_epochs": 2}),
        ("pocket", 3, 2, {"max_epochs": 0}),
    ],
)
def test_every_kind_draws_for_every_shape_of_data(api, kind, algorithm, d, classes, options):
    X, y = noisy(0, d=d, classes=classes)
    model = api.train({"x": X, "y": y}, algorithm, **options)
    expected = {"boundary": "x2" if d == 2 else "Score g(x)", "learning": "Learning curve", "weights": "x1"}[kind]
    assert any(expected in text for text in texts(api, model, kind=kind))


def test_a_step_is_drawn_with_its_own_weights(api):
    model = api.train()
    assert {"Weights for 1 after step 1", "3"} <= set(texts(api, model, kind="weights", step=1))
    first, last = (
        imread(io.BytesIO(api.get(f"/models/{model['id']}/plot?format=png&step={n}").content)) for n in (1, 7)
    )
    assert first.shape == (880, 1280, 4)
    assert (first != last).mean() > 0.05
    for kind in KINDS:
        refused(api.get(f"/models/{model['id']}/plot?kind={kind}&step=8"), "invalid_step")


@pytest.mark.every_database
def test_names_stay_text(api):
    names = {"feature_names": ["$\\frac$", "<script>\x01重量"], "y": ["_a", "_a", "b"]}
    model = api.train(THREE_POINTS | names)
    assert {"$\\frac$", "<script> 重量", "_a"} <= set(texts(api, model))
    assert api.get(f"/models/{model['id']}/plot?format=png").is_success


def test_a_kernel_has_a_boundary_and_no_weights(api):
    model = api.train(XOR, "dual_perceptron", kernel={"name": "rbf"})
    assert "Decision boundary" in texts(api, model)
    refused(api.get(f"/models/{model['id']}/plot?kind=weights"), "no_weights")


def planted(rows=1500):
    """A file with a line, a category, a pair, and a heavy-tailed amount whose rare large values decide the label."""
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, rows)).round(2)
    plan = random.choice(["basic", "gold"], rows)
    amount = random.lognormal(8, 1.5, rows).round()
    score = a + 2 * b * c + (plan == "gold") + 12 * (amount > 30_000) + random.logistic(size=rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "plan": plan, "amount": amount, "y": score > 1}).to_csv(index=False)


def groups(api, model, **query):
    drawing = ElementTree.fromstring(api.get(f"/models/{model['id']}/plot", params={"kind": "effects"} | query).content)
    return {group.get("id"): group for group in drawing.iterfind(".//{*}g")}


def test_effects_are_drawn_with_their_intervals_and_extremes_stay_readable(api):
    model = ok(api.upload(planted(), algorithm="auto"), 201)
    drawn = groups(api, model)
    assert "band" in drawn
    assert len(drawn["whiskers"]) == 2
    [pair] = [term for term in api.read(model, "/effects")["terms"] if set(term["columns"]) == {"b", "c"}]
    assert 0 < sum(point["lower"] <= 0 <= point["upper"] for point in pair["points"]) < len(pair["points"])
    shown = texts(api, model, kind="effects")
    assert "Effect (small cells may be 0)" in shown
    assert shown.count("The axis is compressed in the tails") == 1
    assert "The axis is compressed in the tails" in texts(api, model, kind="effects", column="amount")


def test_a_model_without_intervals_gets_no_bands(api):
    model = ok(api.upload(planted(100)), 201)
    assert not {"band", "whiskers"} & set(groups(api, model))


def test_a_model_without_terms_says_so(api):
    options = {"variances": {"line": {"x": 0}}}
    model = ok(api.upload("x,y\n1,a\n2,b\n3,a\n4,b\n", algorithm="logistic", options=options), 201)
    assert any("No column has an effect" in text for text in texts(api, model, kind="effects"))


def test_a_date_has_a_panel_for_each_of_its_terms(api):
    table = events(1500)
    table.loc[::50, "when"] = None
    model = ok(api.upload(table.to_csv(index=False), algorithm="logistic", options=PAIRED), 201)
    shown = texts(api, model, kind="effects", column="when")
    assert {shown[at - 1] for at, text in enumerate(shown) if text.startswith("importance")} == TERMS - {"size"}
    for ticks in "0:00 6:00 12:00 18:00 24:00", "Mon Tue Wed Thu Fri Sat Sun", "Jan Mar May", "20 22 (empty)":
        assert ticks in " ".join(shown)
    drawing = api.get(f"/models/{model['id']}/plot?kind=effects&column=when").text
    assert drawing.count('id="band"') == 4


def test_a_plot_of_held_out_rows_says_how_they_were_held_out(api):
    file = events(300).to_csv(index=False)
    model = ok(api.upload(file, cross_validate=True), 201)
    start = pd.Timestamp(model["cross_validation"]["spans"][0]["start"])
    assert f"Validated forward in time, from {start} on" in texts(api, model, kind="roc")
    model = ok(api.upload(file, cross_validate=True, time_column=False), 201)
    assert "Validated in random folds" in texts(api, model, kind="precision_recall")


def test_no_tick_is_minus_zero():
    for start in range(1500, 1520):
        axes = Figure().add_subplot()
        assert compress_tails(axes, np.array([0, *range(start, start + 700, 100), 4000], float))
        assert axes.get_xticklabels()[0].get_text() == "0"
