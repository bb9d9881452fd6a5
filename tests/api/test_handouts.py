"""Traces and plots as a teacher would hand them out."""

import csv
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.learning.problems import noisy
from tests.service import XOR, plane


def table(api, model, format, **query):
    return api.get(f"/models/{model['id']}/trace", params={"format": format, **query}).text


def test_a_handout_has_step_zero_and_the_test_that_each_row_failed(api):
    model = api.train()
    rows = list(csv.DictReader(table(api, model, "csv", handout=True).splitlines()))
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
