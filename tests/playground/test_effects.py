"""The intervals of effects, and the options of a model that `auto` chose."""

import json

from playwright.sync_api import expect

from tests.api.test_plots import planted
from tests.playground.pages import click, csv_file, open_link, set_option, shown_id, shown_model, train_on, wait
from tests.service import ok


def test_intervals_are_drawn_and_unsure_cells_recede(data, server):
    model = train_on(data, server, csv_file(planted()))
    terms = ok(server.http.get(f"/models/{model['id']}/effects"))["terms"][:6]
    cells = [point for term in terms if term["kind"] == "pair" for point in term["points"]]
    unsure = [point for point in cells if point["lower"] <= 0 <= point["upper"] or not point["rows"]]
    assert 0 < len(unsure) < len(cells)
    expect(data.locator("#effects td.unsure")).to_have_count(len(unsure))
    expect(data.locator("#effects .band")).to_have_count(sum(term["kind"] in ("line", "curve") for term in terms))
    expect(data.locator("#effects .whisker")).to_have_count(2)
    expect(data.locator(".term", has_text="compressed in the tails").locator("h3")).to_have_text("amount")


def test_variances_can_be_edited_and_may_leave_no_term(data, server):
    variances = {"line": {"x": 0}}
    fields = {"target": "y", "algorithm": "logistic", "options": json.dumps({"variances": variances})}
    file = "x,y\n" + "".join(f"{i % 7},{'ab'[i % 7 > 3]}\n" for i in range(40))
    model = ok(server.http.post("/models", files={"file": file.encode()}, data=fields), 201)
    open_link(data, f"model={model['id']}&view=data")
    expect(data.locator("#effects")).to_contain_text("No column has an effect")

    click(data, "Columns and options")
    data.get_by_text("More options").click()
    assert json.loads(data.get_by_label("Variances").input_value()) == variances
    set_option(data, "Variances", '{"line": {"x": 2}}')
    click(data, "Train")
    wait(data, lambda: shown_id(data) not in (None, model["id"]))
    assert shown_model(data, server)["options"]["variances"] == {"line": {"x": 2}}
    expect(data.locator("#effects h3")).to_have_text("x")
