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
