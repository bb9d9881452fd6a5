"""The predict key learns no training value from a warning, an error or the metadata."""

import io
import re

import numpy as np
import pytest
from scipy import sparse

from tests.service import ok, running

MAIN = {"Authorization": "Bearer main"}
LIMITED = {"Authorization": "Bearer limited"}
COLUMNS = ["salary", "born", "starts", "parcel", "ward", "note"]
USUAL = dict(zip(COLUMNS, [7777000, "1971-05-05", "08:30", "7777 kg", "other", "fine"], strict=True))
# Every training number starts with 777, every date is in 1971, and every word has "secret" in it.
TRAINING_VALUE = re.compile(r"777|7,77|7\.77|1971|08:\d\d|secret", re.IGNORECASE)


def staff():
    rows = [
        f"{7770000 + 37 * i},1971-{1 + i % 12:02}-{1 + i % 28:02},08:{i % 60:02},{7770 + i % 9} kg,"
        f"secret{'abc'[i % 3]},the secretword{i % 7} and secretly {'x' * (2 + i % 23)} went,{'yes' if i > 90 else 'no'}"
        for i in range(200)
    ]
    return "\n".join([",".join([*COLUMNS, "left"]), *rows])


@pytest.fixture(scope="module")
def keyed():
    with running(api_key="main", predict_key="limited") as api:
        api.headers.update(MAIN)
        ok(api.upload(staff(), algorithm="logistic", name="staff"), 201)
        yield api


def answers(api, row, key):
    """Send the row as JSON, as a file and as tensors."""
    path = "/models/staff/predict"
    file = f"{','.join(row)}\n{','.join('' if cell is None else str(cell) for cell in row.values())}\n"
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if isinstance(cell, str) else "FP64", "data": [cell]}
        for name, cell in row.items()
    ]
    return [
        api.post(path, json={"x": [row]}, headers=key),
        api.form(path, file, headers=key),
        api.post("/v2/models/staff/infer", json={"inputs": inputs}, headers=key),
    ]


def said(response):
    """Return an answer without the parts whose digits are arbitrary."""
    return str(
        {name: part for name, part in response.json().items() if name not in ("predictions", "outputs", "model_id")}
    )


@pytest.mark.parametrize("column", COLUMNS)
def test_no_cell_makes_an_answer_quote_the_training_data(keyed, column):
    others = {name: cell for name, cell in USUAL.items() if name != column}
    cells = None, 1e15, -1e15, "2999-01-01", "23:59", "5 miles", "900000000 kg", "1,234", "secre", "unheard of", [1]
    for row in [others, *(others | {column: cell} for cell in cells)]:
        for response in answers(keyed, row, LIMITED):
            assert response.status_code < 500
            assert not TRAINING_VALUE.search(said(response)), response.text


def test_the_metadata_quotes_no_training_data(keyed):
    for path in "/v2", "/v2/models/staff", "/v2/models/staff/ready":
        assert not TRAINING_VALUE.search(str(ok(keyed.get(path, headers=LIMITED))))


def test_both_keys_are_warned_and_only_the_main_one_sees_the_range(keyed):
    for key in MAIN, LIMITED:
        for response in answers(keyed, USUAL | {"salary": 1e15}, key):
            assert re.search("out_of_range.*salary", said(response))
            assert bool(TRAINING_VALUE.search(said(response))) == (key is MAIN)


def test_the_value_at_which_the_warning_starts_does_not_give_the_largest_salary(keyed):
    def first_warned(model, key):
        low, high = 50_000, 1_000_000
        while high - low > 1:
            middle = (low + high) // 2
            answer = ok(keyed.post(f"/models/{model['id']}/predict", json={"x": [[middle]]}, headers=key))
            low, high = (low, middle) if answer["warnings"] else (middle, high)
        return high

    salaries = [*range(30_000, 80_000, 1000)]
    models = [
        keyed.train({"x": [[each] for each in [*salaries, largest]], "y": [0] * 25 + [1] * 26}, "least_squares")
        for largest in (83_117, 85_940)
    ]
    assert len({first_warned(model, MAIN) for model in models}) == 2
    assert len({first_warned(model, LIMITED) for model in models}) == 1


def test_a_sparse_file_is_warned_about_without_the_range(keyed):
    model = keyed.train({"x": [[7770 + i % 9, i] for i in range(40)], "y": [0, 1] * 20}, "least_squares")
    sparse.save_npz(file := io.BytesIO(), sparse.csr_array(np.array([[1e9, 0], [7774, 3]])))
    response = keyed.form(f"/models/{model['id']}/predict", file.getvalue(), headers=LIMITED)
    assert "training range: 1, in 'x1'." in said(response)
