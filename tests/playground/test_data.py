"""The Your data view, as an analyst uses it."""

import csv
import json
import os
import re
import sqlite3

import numpy as np
import polars as pl
from playwright.sync_api import expect

from tests.playground.pages import (
    EXAMPLES,
    choose_file,
    click,
    csv_file,
    downloaded,
    open_link,
    previewed,
    run_curl,
    set_option,
    shown_model,
    shows_a_step,
    store,
    stored,
    train_on,
)
from tests.service import THREE_POINTS, ok

CHURN = EXAMPLES / "churn.csv"


def test_from_a_file_to_a_decision(data, server):
    model = train_on(data, server, CHURN)
    path = f"/models/{model['id']}"
    assert model["selection"]  # A file starts with auto.
    terms = ok(server.http.get(f"{path}/effects"))["terms"]
    expect(data.locator("#effects h3")).to_have_text([" × ".join(term["columns"]) for term in terms[:6]])
    expect(data.get_by_role("img", name="The effect of tenure")).to_be_visible()

    data.get_by_label("Threshold", exact=True).fill("0.2")
    [row] = [each for each in model["cross_validation"]["thresholds"] if each["threshold"] == 0.2]
    expect(data.locator("#decision")).to_contain_text(f"Precision{row['precision']:.1%}")
    expect(data.locator("#decision")).to_contain_text(f"Recall{row['recall']:.1%}")

    data.locator("#try").get_by_label("tenure").fill("2")
    data.locator("#try").get_by_label("contract").select_option("monthly")
    record = pl.read_csv(CHURN).row(0, named=True) | {"tenure": 2, "contract": "monthly"}
    [served] = ok(server.http.post(f"{path}/predict?explain=true&threshold=0.2", json={"x": [record]}))["predictions"]
    expect(data.locator("#prediction")).to_contain_text(f"Predicted {served['label']}")
    expect(data.locator("#prediction")).to_contain_text(f"yes{served['probabilities']['yes']:.1%}")
    expect(data.locator("#prediction .centred li").first).to_contain_text(served["reasons"][0]["column"])

    data.get_by_label("Choose a file to score").set_input_files(CHURN)
    scored = list(csv.DictReader(downloaded(data, "Download predictions").decode().splitlines()))
    labels = [each["label"] for each in scored]
    assert [each["id"] for each in scored] == pl.read_csv(CHURN)["id"].to_list()
    assert labels == ["yes" if float(each["probability_yes"]) >= 0.2 else "no" for each in scored]
    expect(data.locator("#score")).to_contain_text(f"yes ({labels.count('yes')} rows)")

    expect(data.locator("#export")).to_contain_text("the model's own threshold of 0.5")
    click(data, "Save this threshold")
    expect(data.locator("#decision")).to_contain_text("The stored model has 0.2")
    saved = shown_model(data, server)
    assert (saved["threshold"], saved["hyperplanes"]) == (0.2, model["hyperplanes"])
    expect(data.locator("#decision")).to_contain_text(f"Precision{row['precision']:.1%}")

    store(server, name="churn", dataset=THREE_POINTS)
    data.get_by_label("Model name").fill("churn")
    click(data, "Save name")
    click(data, "Move the name to this model")
    expect(data.locator("#export")).to_contain_text("Saved as “churn”")
    assert ok(server.http.get("/models/churn"))["id"] == model["id"]

    assert json.loads(downloaded(data, "Download snapshot"))["threshold"] == 0.2
    assert downloaded(data, "Download ONNX") == server.http.get("/models/churn/onnx?probabilities=true").content
    database = sqlite3.connect(":memory:")
    pl.read_csv(CHURN).to_pandas().to_sql("data", database)
    query = downloaded(data, "Download SQL").decode()
    assert pl.read_database(query, database)["label"].to_list() == labels
    database.close()
    copy = run_curl(data, server)
    assert (copy["threshold"], copy["hyperplanes"]) == (0.2, model["hyperplanes"])


def test_the_accuracy_for_new_rows_leads_and_text_stays_text(data, server):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(90, 30)), schema=["<img src=x>", *(f"c{j}" for j in range(29))])
    labels = np.where(frame[:, 0] + random.normal(size=90) > 0, "<i>yes</i>", "=no")
    file = csv_file(frame.with_columns(y=labels).write_csv(), "<b>.csv")
    choose_file(data, file)
    data.get_by_label("Algorithm").select_option("logistic")
    click(data, "Train")
    model = shown_model(data, server)
    validation = model["cross_validation"]
    assert model["training"]["accuracy"] > validation["accuracy"] + 0.1

    figures = data.locator("#summary .figure")
    expect(figures.nth(0)).to_contain_text(f"Accuracy to expect on new rows{validation['accuracy']:.1%}")
    expect(figures.nth(1)).to_contain_text(f"Baseline{validation['baseline']:.1%}")
    expect(figures.last).to_contain_text(f"Accuracy on training rows{model['training']['accuracy']:.1%}")
    expect(data.locator("#effects h3").first).to_have_text("<img src=x>")
    expect(data.locator("#decision")).to_contain_text("<i>yes</i>")
    expect(data.get_by_role("heading", name="<b>.csv")).to_be_visible()
    data.get_by_label("Choose a file to score").set_input_files(file)
    expect(data.locator("#score .name", has_text="=no")).to_have_text(re.compile(r"^=no \(\d+ rows\)$"))

    data.get_by_role("link", name="Step through its training").click()
    expect(data.locator("#outcome .figure").first).to_contain_text("on new rows")
    click(data, "Stored models")
    newest = data.locator("#library li").first
    expect(newest).to_contain_text(f"{validation['accuracy']:.1%} on new rows, baseline {validation['baseline']:.1%}")
    data.once("dialog", lambda dialog: dialog.accept())
    newest.get_by_role("button", name="Delete").click()
    expect(data.locator("#step")).to_contain_text("This model was deleted")
    assert model["id"] not in stored(server)


def test_the_preview_shows_what_training_would_do_and_keeps_its_choices(data, server):
    def row(name):
        return data.get_by_role("row").filter(has=data.get_by_role("rowheader", name=name))

    before = stored(server, "datasets")
    lines = [f"{i};{'oops' if i == 7 else i % 9};{i % 3 + 1};{'ab'[i % 2]};{i % 5}" for i in range(40)]
    choose_file(data, csv_file("\n".join(["customer_id;size;floor;kind;spare", *lines])))
    expect(row("size")).to_contain_text("oops")
    expect(row("customer_id")).to_contain_text("left out")
    expect(data.get_by_label("Use customer_id")).not_to_be_checked()

    data.get_by_label("Column to predict").select_option("kind")
    data.get_by_label("Type of floor").select_option("category")
    data.get_by_label("Use spare").uncheck()
    data.get_by_label("Use customer_id").check()
    data.get_by_text("More options").click()
    set_option(data, "Also read as empty", "oops")
    data.get_by_text("How the file is read").click()
    data.get_by_role("combobox", name="Header").select_option("no")
    expect(data.get_by_label("Use x1")).to_be_visible()
    data.get_by_role("combobox", name="Header").select_option("yes")
    expect(data.get_by_label("Column to predict")).to_have_value("kind")
    previewed(data)
    expect(data.get_by_role("alert")).to_have_count(0)
    assert stored(server, "datasets") == before

    data.get_by_label("Class to look for").select_option("a")
    click(data, "Train")
    model = shown_model(data, server)
    types = {column["name"]: column["type"] for column in model["columns"]}
    assert types == {"customer_id": "number", "size": "number", "floor": "category"}
    assert (model["target"], model["hyperplanes"][0]["label"]) == ("kind", "a")


def test_a_file_that_was_corrected_on_disk_is_asked_for_again(data, server, tmp_path):
    file = tmp_path / "fruit.csv"
    good = (EXAMPLES / "fruit.csv").read_text()
    file.write_text(good.replace("\n3,118,", "\n3,heavy,"))
    choose_file(data, file)
    data.get_by_label("Use skin").uncheck()
    previewed(data)
    click(data, "Train")
    expect(data.get_by_role("progressbar")).to_have_count(0)
    expect(data.get_by_role("alert")).to_contain_text("heavy")

    file.write_text(good)
    os.utime(file, (0, file.stat().st_mtime + 60))
    click(data, "Train")
    expect(data.get_by_role("alert")).to_contain_text("fruit.csv has changed")
    data.get_by_label("Choose the file again").set_input_files(file)
    click(data, "Train")
    assert [column["name"] for column in shown_model(data, server)["columns"]] == ["weight", "length", "width"]


def test_curl_gives_a_stored_model_again(data, server):
    fields = {"target": "fruit", "algorithm": "logistic", "weight_column": "width", "missing_values": "104"}
    files = {"file": (EXAMPLES / "fruit.csv").read_bytes()}
    model = ok(server.http.post("/models", files=files, data=fields | {"columns": ["length", "weight"]}), 201)
    open_link(data, f"model={model['id']}&view=data")
    expect(data.locator("#summary")).to_contain_text("accuracy on new rows is unknown")
    expect(data.locator("#confusion")).to_contain_text(re.compile("Mistakes on training rows.*lemon"))
    assert run_curl(data, server)["hyperplanes"] == model["hyperplanes"]
    open_link(data, f"model={model['id']}&step=1")
    shows_a_step(data)
    assert run_curl(data, server)["hyperplanes"] == model["hyperplanes"]

    snapshot = ok(server.http.get(f"/models/{model['id']}/snapshot"))
    open_link(data, f"model={ok(server.http.post('/models/import', json=snapshot), 201)['id']}&step=0")
    expect(data.get_by_role("heading", name="An imported model")).to_be_visible()
    expect(data.locator("#prediction")).to_contain_text("Predicted")
