"""The reader of JSON numbers agrees with the full parser, bit for bit, or else leaves the body to it."""

import json
import random

import numpy as np
import orjson
import pytest

from separatrix.features.json_matrix import json_matrix


@pytest.mark.parametrize("indent", [None, 1])
def test_every_float_comes_back(indent):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 20)) * 10.0 ** random.integers(-3, 15, (5000, 20))
    X[:, 0] = X[:, 0].round(3)
    X[:40] = random.normal(size=(40, 20)) * 10.0 ** random.integers(-320, 300, (40, 20))
    assert json_matrix(json.dumps({"x": X.tolist()}, indent=indent).encode(), 20).tobytes() == X.tobytes()


def test_long_decimals_and_ties_are_rounded_to_the_nearest():
    choose = random.Random(0)
    numbers = [f"{choose.randrange(10**17)}e-{choose.randrange(23)}" for _ in range(50_000)]
    numbers += [f"{2**53 + k}" for k in range(9)] + [f"{2**52 + k}.5" for k in range(9)] + ["0." + "3" * 40, "9" * 30]
    body = f'{{"x":[[{",".join(numbers)}]]}}'.encode()
    assert json_matrix(body, len(numbers))[0].tolist() == list(map(float, numbers))


def test_a_damaged_body_is_read_only_if_it_is_still_a_matrix():
    choose = random.Random(0)
    read = 0
    for _ in range(30_000):
        body = bytearray(b'{"x": [[-0, 10.25e+1], [null, -0.0], [3E-2, 1e308]]} ')
        for _ in range(choose.randrange(3)):
            at = choose.randrange(len(body))
            body[at : at + choose.randrange(3)] = choose.choices(b'[]{},-+.019eEnul" \n\0', k=choose.randrange(2))
        if (X := json_matrix(bytes(body), 2)) is not None:
            read += 1
            expected = np.array(orjson.loads(body)["x"], float)
            assert (X.shape, X.tobytes()) == (expected.shape, expected.tobytes()), body
    assert 10_000 < read < 25_000
