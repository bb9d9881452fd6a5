"""The step panels of relaxation, Ho–Kashyap, Fisher's discriminant and the SVM, against sums done by hand."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.playground.pages import go_to_step, open_link, store
from tests.playground.test_learn import numbers
from tests.service import THREE_POINTS

SQUARES = [[0, 0], [2, 0], [0, 2], [2, 2], [4, 3], [6, 3], [4, 5], [6, 5]]


@pytest.fixture
def shown(learn, server):
    """Open a stored model at its last step, and return the step's panel."""

    def show(algorithm, data, **options):
        model = store(server, dataset=data, algorithm=algorithm, options=options)
        open_link(learn, f"model={model['id']}&view=learn")
        expect(learn.locator("#algorithm")).to_have_value(algorithm)
        return learn.locator("#update")

    return show


def line(panel, name):
    return numbers(" ".join(panel.locator("tr", has_text=name).locator("td").all_inner_texts()))


def test_relaxation_shows_the_shortfall_and_the_step(learn, shown):
    panel = shown("relaxation", THREE_POINTS, margin=19)
    go_to_step(learn, 2)
    expect(panel).to_contain_text("g(x) = 3·1 + 3·1 + 1 = 7margin − y·g(x) = 19 − (−7) = 26")
    expect(panel).to_contain_text("‖x‖² + 1 = 1² + 1² + 1 = 3s = 1·26/3 = 8.667")
    expect(panel).to_contain_text("w ← (3, 3) + 8.667·(−1)·(1, 1) = (−5.667, −5.667)b ← 1 + 8.667·(−1) = −7.667")


def test_ho_kashyap_shows_the_margins_grow(learn, shown):
    x, y = np.array([[0, 0], [1, 1], [2, 0], [3, 1], [20, 0], [20, 1]]), np.array([-1, -1, -1, 1, 1, 1])
    Y = np.column_stack([x, np.ones(6)]) * y[:, None]
    first = Y @ np.linalg.pinv(Y) @ np.ones(6) - 1
    b = 1 + first.clip(min=0)
    panel = shown("ho_kashyap", {"x": x.tolist(), "y": y.tolist()})
    expect(panel).to_contain_text("Every y·g(x) is above 0")
    go_to_step(learn, 2)
    expect(panel).to_contain_text(f"b₅ ← 1 + 0.5·2·{first[5]:.4g} = {b[5]:.4g}")
    assert line(panel, "margin b") == pytest.approx(b, rel=1e-3)
    assert line(panel, "error e") == pytest.approx(Y @ np.linalg.pinv(Y) @ b - b, abs=1e-3)


def test_ho_kashyap_refutes_xor(learn, shown):
    panel = shown("ho_kashyap", {"x": [[0, 0], [0, 1], [1, 0], [1, 1]], "y": [0, 1, 1, 0]})
    expect(panel).to_contain_text("w = (0, 0), bias = 0")
    expect(panel).to_contain_text("No error is positive, and some are negative")
    assert line(panel, "error e") == [-1] * 4
    expect(learn.locator("#outcome")).to_contain_text("Its errors prove")


def test_fisher_shows_the_means_and_the_scatter(shown):
    panel = shown("fisher", {"x": SQUARES, "y": [0] * 4 + [1] * 4})
    expect(panel).to_contain_text("m₊ = (5, 4)m₋ = (1, 1)")
    assert numbers(panel.locator(".matrix").inner_text()) == [8, 0, 0, 8]
    expect(panel).to_contain_text("= 8·S⁻¹·(4, 3) = (4, 3)")
    expect(panel).to_contain_text("= −19.5 + ln 1 = −19.5")
    shown("fisher", {"x": [*SQUARES, [0, 9]], "y": [0] * 4 + [1] * 4 + [2]})
    expect(panel).to_contain_text("mₖ = (1, 1)m = (2.667, 3.222)")


def test_the_svm_shows_alpha_and_its_sum(learn, shown):
    panel = shown("svm", THREE_POINTS, standardize=False)
    expect(panel).to_contain_text("w = Σ α·y·x = 0.25·1·(3, 3) + 0.25·(−1)·(1, 1) = (0.5, 0.5)b = −2")
    assert (line(panel, "row"), line(panel, "y·g(x)")) == ([0, 2], [1, 1])
    go_to_step(learn, 1)
    expect(panel).to_contain_text("w: (0, 0) →")
