"""Traces and plots as a teacher would hand them out."""

import csv
import re
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.learning.problems import noisy
from tests.service import XOR, plane


def table(api, model, format, **query):
    return api.get(f"/models/{model['id']}/trace", params={"format": format, **query}).text


def test_a_handout_has_step_zero_and_the_test_that_each_row_failed(api):
    model = api.train()
    rows = list(csv.DictReader(table(api, model, "csv", handout=True).split("\r\n\r\n")[0].splitlines()))
    assert list(rows[0].values()) == ["0", "", "", "", "0.0", "0.0", "0.0"]
    assert [float(row["y·g(x)"]) for row in rows[1:]] == [0, -7, -4, -1, -2, -5, -2]
    later = list(csv.DictReader(table(api, model, "csv", handout=True, offset=4).splitlines()))
    assert later == rows[5:]
    assert r"y$\cdot$g(x)" in table(api, model, "latex", handout=True)
    assert table(api, model, "csv").startswith("step,epoch,rows,w(x1),w(x2),bias\r\n1,")


def test_the_margins_of_a_kernel_are_its_sums_over_the_gram_matrix(api):
    model = api.train(XOR, "dual_perceptron", kernel={"name": "rbf"})
    gram, y = np.array(api.read(model, "/matrices")["gram"]), np.array(XOR["y"])
    alpha, bias = np.zeros(4), 0
    for step in api.all(model, "/trace", "steps", handout=True, limit=3):
        [i] = step["rows"]
        assert step["margin"] == pytest.approx(y[i] * (gram[i] @ (alpha * y) + bias))
        alpha, bias = np.array(step["alpha"]), step["bias"]


@pytest.mark.parametrize("format", ["markdown", "latex"])
def test_rounding_residue_reads_as_zero_and_stays_exact_for_programs(api, format):
    model = api.train(learning_rate=0.1)
    assert "e-17" in table(api, model, "csv")
    assert not re.search(r"e-\d", table(api, model, format, handout=True))
    assert not re.search(r"e-\d|0000|9999", table(api, model, "csv", handout=True))


@pytest.mark.parametrize("format", ["csv", "markdown", "latex"])
def test_residue_that_decided_a_mistake_is_shown(api, format):
    model = api.train({"x": [[0, 0], [0, 1], [1, 0], [1, 1]], "y": [-1, -1, -1, 1]}, learning_rate=0.1)
    text = table(api, model, format, handout=True)
    assert "rounding decided" in text
    assert repr(model["hyperplanes"][0]["bias"]) == "-0.20000000000000004" in text


def test_the_run_can_be_redone_from_the_handout_alone(api):
    data = {"x": [[0.3, 1], [0.4, 0.123456789012], [1, 1.5]], "y": ["in", "in", "out"]}
    options = {"learning_rate": 0.3, "margin": 0.2, "initial": {"weights": [0.1, -1], "bias": 0.5}}
    text = table(api, api.train(data, arithmetic="exact", **options), "csv", handout=True)
    steps, notes, points = (list(csv.reader(part.splitlines())) for part in text.split("\r\n\r\n"))
    notes = dict(notes)
    assert "+1 for class out" in notes["Classes"]
    assert "not standardised" in notes["Units"]
    w = np.array([Fraction(number) for number in re.findall(r"-?[\d.]+", notes["Start"])])
    redone = []
    for _, *x, _, y in points[1:] * int(notes["Max epochs"]):
        z = int(y) * np.array([*map(Fraction, x), 1])
        if z @ w <= Fraction(notes["Margin"]):
            w = w + Fraction(notes["Learning rate"]) * z
            redone.append(list(map(float, w)))
    assert redone == [list(map(float, step[-3:])) for step in steps[2:]] != []


def test_a_handout_keeps_labels_as_text_and_caps_its_points(api):
    model = api.train({"x": np.arange(300.0)[:, None], "y": ["<b>|\\x", "=1+1%"] * 150}, max_epochs=1)
    text = {format: table(api, model, format, handout=True, limit=1) for format in ("csv", "markdown", "latex")}
    assert text["csv"].endswith("199,199.0,'=1+1%,1\r\n")
    assert r"| 0 | 0 | \<b\>\|\\x | -1 |" in text["markdown"]
    assert "first 200 of 300" in text["markdown"]
    assert text["latex"].isascii()
    assert not re.search(r"[^\\]%|\\x", text["latex"])


def test_a_tiny_weight_on_a_huge_feature_is_no_residue(api):
    X, y = noisy(0, d=2)
    model = api.train({"x": X * [1e18, 1], "y": y}, "least_squares")
    assert f"{plane(model)[0]:.10g}" in table(api, model, "markdown")


@pytest.mark.parametrize("step", range(1, 8))
def test_a_plot_of_a_step_shows_its_line_and_rings_its_row(api, step):
    model = api.train()
    picture = ElementTree.fromstring(api.get(f"/models/{model['id']}/plot", params={"step": step}).content)
    groups = {group.get("id"): group for group in picture.iterfind(".//{*}g")}
    assert len(groups["causes"].findall(".//{*}path")) == 1
    has_line = any(plane(api.read(model, "/trace", offset=step - 1)["steps"][0])[:-1])
    assert ("boundary-1" in groups) == has_line
