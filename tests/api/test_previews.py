import pytest

from separatrix.tables import thinning
from tests.clock import events
from tests.service import in_parts, ok, refused

ROWS = "".join(f"{100 + 7 * i},{20 + i % 9}.5,{'red' if i % 3 else 'blue'},{i % 4},{'ab'[i % 2]}\n" for i in range(30))
FILE = f"customer_id,age,colour,grade,label\n{ROWS}"


def by_name(preview, field):
    return {column["name"]: column[field] for column in preview["columns"] if field in column}


def test_it_shows_what_training_then_does_and_stores_nothing(api):
    fields = {"types": {"grade": "category"}, "ignore": "colour"}
    preview = ok(api.form("/previews", FILE, **fields))
    assert api.is_empty()
    assert list(by_name(preview, "role").values()) == ["left_out", "feature", "left_out", "feature", "target"]
    assert list(by_name(preview, "note")) == ["customer_id"]
    assert (preview["rows"], len(preview["preview"]), preview["error"]) == (30, 10, None)
    model = ok(api.upload(FILE, **fields), 201)
    used = [(each["name"], each["type"]) for each in preview["columns"] if each["role"] == "feature"]
    assert used == [(each["name"], each["type"]) for each in model["columns"]]
    assert (preview["target"], preview["classes"]) == (model["target"], model["classes"])


def test_every_column_with_an_odd_cell_has_a_note(api):
    file = FILE.replace("100,20.5,blue,0", "100,2o.5,blue,0").replace("107,21.5,red,1", "107,21.5,red,one")
    preview = ok(api.form("/previews", file))
    assert preview["error"] == {name: api.upload(file).json()[name] for name in ("code", "detail")}
    notes = by_name(preview, "note")
    assert "Line 2" in notes["age"]
    assert "Line 3" in notes["grade"]
    mended = ok(api.form("/previews", file, missing_values="2o.5", types={"grade": "category"}))
    assert mended["error"] is None


def test_a_wrong_target_still_shows_the_columns(api):
    for target, code in ("nothing", "unknown_column"), ("age", "fractional_label"):
        preview = ok(api.form("/previews", FILE, target=target))
        assert (preview["error"]["code"], preview["classes"], len(preview["columns"])) == (code, None, 5)
    refused(api.form("/previews", b"\0\1\2"), "unreadable_file")


def test_a_stored_dataset_in_parts(api):
    dataset = in_parts(api, [FILE, FILE])[-1]
    preview = ok(api.post("/previews", json={"dataset_id": dataset["id"], "group_column": "customer_id"}))
    assert (preview["rows"], by_name(preview, "role")["customer_id"]) == (60, "group")


def test_a_time_column_is_refused_as_training_refuses_it(api):
    file = events(200).astype(str)
    assert ok(api.form("/previews", file.to_csv(index=False), time_column="when"))["error"] is None
    file.loc[7, "when"] = "soon"
    for name in "when", "y", "nothing":
        fields = {"time_column": name, "ignore": "when"}
        refusal = ok(api.upload(file.to_csv(index=False), cross_validate=True, **fields), 422)
        assert ok(api.form("/previews", file.to_csv(index=False), **fields))["error"]["detail"] == refusal["detail"]


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr("separatrix.api.routes.datasets.WHOLE_BYTES", 10_000)
    for name, size in {"WHOLE": 10_000, "_SAMPLE": 4_000, "_CHUNK": 5_000, "_HEAD": 2_000}.items():
        monkeypatch.setattr(thinning, f"{name}_BYTES", size)


def sorted_file(note="plain", end="\n"):
    """It is sorted by label, with one row of a rare class, an empty row, a blank line and a repeated header."""
    labels = ["a"] * 2_000 + ["rare"] + ["z"] * 2_000
    lines = [f"{i % 97}.5,{note if i % 3 else 'other'},{label}" for i, label in enumerate(labels)]
    lines[3_000:3_000] = [",,", "", "size,note,label"]
    return end.join(["size,note,label", *lines])


@pytest.mark.parametrize(("note", "end"), [("plain", "\n"), ('"two,\n""lines"""', "\r\n")])
def test_a_large_file_is_sampled_but_its_rows_and_classes_are_those_of_training(api, small_samples, note, end):
    file = sorted_file(note, end)
    preview = ok(api.form("/previews", file))
    model = ok(api.upload(file, algorithm="least_squares"), 201)
    assert (preview["rows"], preview["classes"]) == (model["training"]["rows"], ["a", "rare", "z"])
    assert preview["rows_checked"] < 1_000
    assert preview["warnings"][0]["code"] == "rows_sampled"
    assert [each["type"] for each in preview["columns"][:2]] == [each["type"] for each in model["columns"]]


def test_a_sampled_row_keeps_its_line(api, small_samples):
    file = sorted_file('"two\nlines"').replace('60.5,"two\nlines",rare', "6o.5,other,rare")
    assert ok(api.form("/previews", file))["error"]["detail"] == ok(api.upload(file), 422)["detail"]


def test_a_file_with_stray_quotes_is_read_whole(api, small_samples):
    preview = ok(api.form("/previews", sorted_file('5" disk')))
    assert preview["rows"] == preview["rows_checked"] == 4_001
