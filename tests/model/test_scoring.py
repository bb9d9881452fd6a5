"""Rows that are scored without their matrix of features get the bits that a plain loop over that matrix gives."""

import numpy as np
import pytest
from scipy import sparse

from separatrix.additive.axes import Curve, Words
from separatrix.additive.design import Design
from separatrix.additive.terms import Term
from separatrix.features.encoded import Encoded
from separatrix.features.readers import Category, Number, Text
from separatrix.learning.hyperplanes import Hyperplanes


@pytest.mark.parametrize("curved", [False, True])
def test_scores_are_summed_from_left_to_right_in_every_block(curved):
    random = np.random.default_rng(0)
    n = 50_000
    text = Text(column="t", values=["red", "green", "blue"])
    columns = {
        "a": Number(column="a"),
        "t": text,
        "c": Category(column="c", values=["x", "y"]),
        "b": Number(column="b"),
    }
    a, b = (Curve(column=name, knots=[-1.0, 0.0, 2.0]) for name in "ab")
    terms = [Term.of(a), Term.of(Words(column="t", idf=[1.0, 2.0, 3.0])), Term.of(a, b)] if curved else []
    design = Design(columns, np.array([0.5, 0, 0, 0.25]), terms)
    values = np.column_stack([random.normal(size=n), np.zeros(n), random.integers(-1, 2, n), random.normal(size=n)])
    values[::7, 0] = np.nan
    bags = text.bags([" ".join(row) for row in random.choice(["blue", "red", "green", "other"], (n, 3)).tolist()])
    encoded = Encoded(values, [], design=design, bags=[bags])
    W = random.normal(size=(3, design.width + 1))
    expected = np.zeros((n, 3))
    for feature, weights in zip(sparse.csr_array(encoded.X).toarray().T, W.T[:-1], strict=True):
        expected += np.outer(feature, weights)
    expected += W[:, -1]
    assert np.array_equal(encoded.scores(Hyperplanes(W)), expected)
    assert np.array_equal(encoded.band(slice(n - 1, n)).scores(Hyperplanes(W)), expected[-1:])
