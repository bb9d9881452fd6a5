"""The report states what the API does, for any model, and users' text in it stays text."""

import gzip
import re
from html.parser import HTMLParser

import numpy as np
import pytest

from tests.api.test_explanations import PAIRS, as_csv, churn_model, customers
from tests.browsers import chromium
from tests.export.test_exports import imported
from tests.formats.test_stored_formats import HERE, stored
from tests.service import XOR, ok, refused, running

MARKUP = "<img src=x>\"'</svg></title><b id=planted>{{ 7 * 7 }}&amp;"


class Report(HTMLParser):
    """A report's text, its elements, and the cells of each row of its tables."""

    def __init__(self, api, model, **query):
        super().__init__()
        self.response = api.get(f"/models/{model['id']}/report", params=query)
        assert self.response.status_code == 200, self.response.text
        self.elements = []
        self.pieces = []
        self.feed(self.response.text.replace("</td>", "|").replace("</tr>", "¶"))
        self.text = " ".join("".join(self.pieces).split())
        self.rows = [[cell.strip() for cell in row.split("|")[:-1]] for row in self.text.split("¶")]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)

    def styled(self, style):
        return [attributes for _, attributes in self.elements if attributes.get("class") == style]


def numbers(cells):
    return [float(each.replace("−", "-")) for each in re.findall(r"−?[\d.]+", " ".join(cells))]


def test_figures_and_effects_are_those_of_the_api(api):
    model = churn_model(api, options=PAIRS | {"monotone": {"tenure": "decreasing"}}, cross_validate=True, threshold=0.3)
    report = Report(api, model)
    validation = model["cross_validation"]
    (_, false_alarms), (missed, found) = validation["confusion"]
    assert f"{validation['accuracy']:.1%} of its labels were right" in report.text
    assert (
        f"flagged {found + false_alarms}. Of those, {false_alarms} were false alarms. It missed {missed}" in report.text
    )
    assert "its probability is at least 30.0%" in report.text
    assert "as “tenure” rises, the score for “yes” never rises" in report.text
    for bin in validation["calibration"]:
        assert [f"{bin['predicted']:.1%}", f"{bin['observed']:.1%}", str(bin["rows"])] in report.rows

    terms = api.read(model, "/effects")["terms"]
    assert sum(tag == "figcaption" for tag, _ in report.elements) == len(terms)
    for point in next(term for term in terms if term["kind"] == "categories")["points"]:
        row = next(row for row in report.rows if row and row[0] == point["value"])
        assert numbers(row[1:]) == pytest.approx(
            [point[name] for name in ("rows", "effect", "lower", "upper")], abs=0.005
        )

    # The first band is that of the leading term. Its corners are the intervals, stretched and turned upside down.
    points = terms[0]["points"]
    xs, ys = np.array([pair.split(",") for pair in report.styled("band")[0]["points"].split()], float).T
    bounds = [point["lower"] for point in points] + [point["upper"] for point in points[::-1]]
    assert np.corrcoef(ys, bounds)[0, 1] < -0.999
    assert np.corrcoef(xs[: len(points)], [point["value"] for point in points])[0, 1] > 0.999


def test_a_new_threshold_keeps_the_figures_and_the_bands(api):
    model = churn_model(api, options={"terms": "curves"}, cross_validate=True)
    before = Report(api, model)
    ok(api.patch(f"/models/{model['id']}", json={"threshold": 0.25}))
    after = Report(api, model)
    assert "its probability is at least 25.0%" in after.text
    assert "Of 400 held-out rows" in after.text
    assert after.styled("band") == before.styled("band") != []


def test_forward_folds_list_their_spans(api):
    model = churn_model(api, time_column="joined", cross_validate=True)
    report = Report(api, model)
    assert "Forward in time" in report.text
    for span in model["cross_validation"]["spans"]:
        assert f"{span['start']}|{span['end']}|{span['rows']}|{span['accuracy']:.1%}" in report.text


def test_a_rare_word_and_a_whole_text_are_not_shown(api):
    rows = [row | {"note": f"{row['note']} account{i}"} for i, row in enumerate(customers())]
    model = ok(api.upload(as_csv(rows), "churn", "logistic", types={"note": "text"}), 201)
    words = next(term for term in api.read(model, "/effects")["terms"] if term["kind"] == "words")
    assert any(point["value"].startswith("account") for point in words["points"])
    assert not re.search(r"account\d", Report(api, model).text)


def test_many_classes_share_the_panels_unless_one_is_asked_for(api):
    X = np.random.default_rng(0).normal(size=(600, 14))
    model = api.train({"x": X, "y": X[:, :12].argmax(axis=1)}, "logistic", {"cross_validate": True})
    report = Report(api, model)
    assert "only the 10 most important terms of each class are drawn" in report.text
    assert len(report.styled("band")) == 120
    confusion = np.array(model["cross_validation"]["confusion"])
    true, predicted = np.unravel_index((confusion * (1 - np.eye(12))).argmax(), confusion.shape)
    assert f"{true}|{predicted}|{confusion[true, predicted]}|" in report.text
    assert len(Report(api, model, label=11).styled("band")) == 14
    refused(api.get(f"/models/{model['id']}/report?label=12"), "unknown_label")


def test_it_says_what_a_model_lacks(api):
    perceptron = Report(api, api.train()).text
    assert "has not been validated" in perceptron
    assert "These effects have no intervals" in perceptron
    assert "nonlinear kernel" in Report(api, api.train(XOR, "dual_perceptron", kernel={"name": "rbf"})).text
    bare = Report(api, imported(api, [[1, 2, 0]], ["no", "yes"], ["a", "b"])).text
    assert "It was imported" in bare
    assert "The request was not stored" in bare
    assert "stored without the facts about its training rows" in bare

    model = churn_model(api, cross_validate=True)
    snapshot = api.read(model, "/snapshot")
    snapshot["cross_validation"]["per_class"].pop()
    assert "No further figures" in Report(api, ok(api.post("/models/import", json=snapshot), 201)).text
    ok(api.form(f"/models/{model['id']}/learn", as_csv(customers()[:50])))
    learned = Report(api, model)
    assert "earlier figures no longer describe it" in learned.text
    assert "first trained on 400 rows" in learned.text
    assert not learned.styled("band")


@pytest.mark.parametrize("version", sorted(path.parent.name for path in HERE.glob("*/store.db.gz")))
def test_every_stored_model_has_a_report(tmp_path, version):
    store = tmp_path / "store.db"
    store.write_bytes(gzip.decompress((HERE / version / "store.db.gz").read_bytes()))
    with running(str(store)) as api:
        for name in stored(version, "requests"):
            report = Report(api, {"id": name})
            assert f"{name}: model report" in report.text
            assert not re.search(r"\b(None|nan)\b", report.response.text), name


def test_in_a_browser_names_stay_text_and_nothing_is_fetched(api, tmp_path):
    rows = [
        {f"a{MARKUP}": i % 9, f"b{MARKUP}": f"{i % 3}{MARKUP}", f"y{MARKUP}": f"{i % 9 > 3}{MARKUP}"} for i in range(90)
    ]
    options = {"terms": "pairs", "pairs": [[f"a{MARKUP}", f"b{MARKUP}"]]}
    fields = {"options": options, "cross_validate": True, "types": {f"b{MARKUP}": "category"}}
    report = Report(api, ok(api.upload(as_csv(rows), "last", "logistic", **fields), 201))
    assert report.response.headers["content-security-policy"].startswith("default-src 'none'; style-src 'sha256-")
    assert not {"img", "script", "link"} & {tag for tag, _ in report.elements}
    file = tmp_path / "report.html"
    file.write_bytes(report.response.content)
    with chromium() as browser:
        page = browser.new_context(offline=True).new_page()
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(file.as_uri())
        assert page.locator("#planted").count() == 0
        assert f"a{MARKUP} × b{MARKUP}" in page.inner_text("body")
        assert page.locator("body").bounding_box()["width"] < 800  # The policy lets the styles through.
        assert events == [file.as_uri()]
