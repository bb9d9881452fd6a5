"""Parts that a browser sends as files, because it has no other way to give them a media type."""

from tests.service import ok, refused, running

FILE = ("file", ("table.csv", b"a,y\n0,0\n2,1\n"))
FIELDS = {"target": "y", "algorithm": "perceptron"}


def blob(name, content):
    return name, ("blob", content, "application/json")


def test_json_fields_may_come_as_files(api):
    parts = [blob("options", b'{"learning_rate": 0.5}'), blob("types", b"null"), FILE]
    assert ok(api.post("/models", files=parts, data=FIELDS), 201)["options"]["learning_rate"] == 0.5


def test_they_keep_to_the_limit_on_json():
    with running(max_json_bytes=100) as api:
        response = api.post("/models", files=[blob("options", b" " * 100 + b"{}"), FILE], data=FIELDS)
        assert "the field options" in ok(response, 413)["detail"]


def test_no_second_table_is_passed_over(api):
    refused(api.post("/models", files=[FILE, FILE], data=FIELDS), "invalid_request", "twice")
    refused(api.post("/models", files=[FILE, blob("more", b"1")], data=FIELDS), "invalid_request", "named file")
