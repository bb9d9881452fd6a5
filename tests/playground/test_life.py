"""A model in Your data, from its review to next month's file."""

import csv
import io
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
    previewed,
    shown_id,
    shown_model,
    wait,
)
from tests.service import ok

CHURN = pl.read_csv(EXAMPLES / "churn.csv")


def save_goal(page, kind, text):
    page.get_by_label("Or aim for").select_option(kind)
    page.locator("#decision form input").fill(text)
    click(page, "Save this goal")


def test_a_model_is_reviewed_checked_and_trained_again(data, server):
    first, later = CHURN[: len(CHURN) // 2], CHURN[len(CHURN) // 2 :]
    choose_file(data, csv_file(first.write_csv(), "january.csv"))
    expect(data.get_by_label("Keep rows together by")).to_be_visible()
    expect(data.get_by_label("Weigh rows by")).to_be_visible()
    expect(data.get_by_label("Direction of contract")).to_have_count(0)
    data.get_by_label("Class to look for").select_option("no")
    data.get_by_label("Direction of tenure").select_option(label="only raises")
    data.get_by_label("Class to look for").select_option("yes")
    expect(data.get_by_label("Direction of tenure")).to_have_value("decreasing")
    click(data, "Train")
    old = shown_model(data, server)
    assert old["options"]["monotone"] == {"tenure": "decreasing"}
    data.get_by_label("Model name").fill("monthly")
    click(data, "Save name")
    expect(data.locator("#export")).to_contain_text("Saved as “monthly”")

    save_goal(data, "recall", "lots")
    expect(data.locator("#decision [role=alert]")).to_contain_text("such as 80%")
    save_goal(data, "threshold", "0,004")
    expect(data.locator("#decision")).to_contain_text("“monthly”, has 0.004.")
    save_goal(data, "recall", "80%")
    expect(data.locator("#decision")).not_to_contain_text("0.004")
    named = ok(server.http.get("/models/monthly"))
    recall = named["cross_validation"]["per_class"][1]["recall"]
    assert (named["id"], 0.8 <= recall < 0.85) == (old["id"], True)
    expect(data.locator("#decision")).to_contain_text(f"Recall{recall:.1%}")
    expect(data.locator("#summary")).to_contain_text("Accuracy on training rows")

    assert b"tenure" in downloaded(data, "Download report")
    data.get_by_label("With reasons").check()
    database = sqlite3.connect(":memory:")
    later.to_pandas().to_sql("data", database)
    assert "tenure" in pl.read_database(downloaded(data, "Download SQL").decode(), database)["reason_1"]
    database.close()

    in_years = later.with_columns(pl.col("tenure") / 12).drop("churn")
    data.get_by_label("Choose a file to check").set_input_files(csv_file(in_years.write_csv()))
    expect(data.locator("#drift")).to_contain_text("have drifted")
    expect(data.locator("#drift li strong").first).to_have_text("tenure")
    expect(data.locator("#check")).to_contain_text("With labels in a column “churn”")

    february = csv_file(later.write_csv(), "february.csv")
    data.get_by_label("Train again on a new file").set_input_files(february)
    wait(data, lambda: shown_id(data) not in (None, old["id"]))
    new = shown_model(data, server)
    assert (new["request"]["threshold"], new["options"]["monotone"]) == ({"recall": 0.8}, {"tenure": "decreasing"})
    expect(data.get_by_label("Model name")).to_have_value("monthly")

    data.get_by_label("Choose a file to check").set_input_files(csv_file(first.write_csv()))
    expect(data.locator("#drift")).to_contain_text("no drift")
    data.get_by_label("Break down by").select_option("region")

    def is_right(model):
        answer = ok(server.http.post(f"/models/{model['id']}/predict", json={"x": first.to_dicts()}))
        return np.array([row["label"] for row in answer["predictions"]]) == first["churn"].to_numpy()

    east = is_right(new)[first["region"].to_numpy() == "east"]
    expect(data.locator("#slices tr", has_text="east")).to_contain_text(f"east{len(east)}{east.mean():.1%}")
    changed = (is_right(new) != is_right(old)).sum()
    expect(data.locator("#comparison")).to_contain_text(f"{is_right(old).mean():.1%}. They label {changed} rows")
    expect(data.locator("#comparison")).to_contain_text("95% interval")


def test_a_german_file_keeps_its_numbers_and_its_own_columns(data, server):
    random = np.random.default_rng(0)
    income = random.uniform(1000, 9000, 200).round(2)
    months = random.integers(1, 60, 200)
    risks = np.where(income + 80 * months + random.normal(0, 900, 200) < 7000, "ja", "nein")
    lines = [
        f"{str(amount).replace('.', ',')};{age} Monate;{risk}"
        for amount, age, risk in zip(income, months, risks, strict=True)
    ]
    choose_file(data, csv_file("\n".join(["Einkommen;Dauer;Risiko", *lines])))
    click(data, "Train")
    model = shown_model(data, server)
    amount = data.locator("#try").get_by_label("Einkommen")
    expect(amount).to_have_value(str(income[0]).replace(".", ","))
    data.locator("#try").get_by_label("Dauer").fill("2")
    for typed, value, shown in ("7703,19", 7703.19, "7703,19"), ("5.703", 5703, "5703"):
        amount.fill(typed)
        answer = ok(server.http.post(f"/models/{model['id']}/predict", json={"x": [[value, 2]]}))
        expect(data.locator("#prediction")).to_contain_text(f"Einkommen = {shown}")
        expect(data.locator("#prediction")).to_contain_text(f"ja{answer['predictions'][0]['probabilities']['ja']:.1%}")
    expect(data.locator("#prediction")).to_contain_text("Dauer = 2 Monate")

    own = {"Customer Number": "007", "Name": "Jörg", "email": "j@x.de", "Einkommen": "1.200,50", "Dauer": "30 Monate"}
    data.get_by_label("Choose a file to score").set_input_files(csv_file(f"{';'.join(own)}\n{';'.join(own.values())}"))
    [row] = csv.DictReader(io.StringIO(downloaded(data, "Download predictions").decode("utf-8-sig")))
    assert list(row.items())[:6] == [*own.items(), ("label", "ja")]
    expect(data.locator("#score tbody")).to_contain_text("Jörg")
    expect(data.locator("#score tbody")).to_contain_text("Einkommen = 1200,5")


def test_messages_name_the_controls_and_a_text_gives_its_words(data, server):
    def rows(cell):
        notes = ["win a free prize now", "see you at lunch today"]
        lines = [f"{cell if i == 7 else i % 9},{notes[i % 2]} item{i},{['spam', 'ham'][i % 2]}" for i in range(60)]
        return csv_file("\n".join(["size,note,kind", *lines]))

    choose_file(data, rows("time_column"))
    previewed(data)
    alert = data.get_by_role("alert")
    expect(alert).to_contain_text("name it in “Also read as empty”, untick the column, or choose another type")
    expect(alert).to_contain_text("'time_column'")  # The user's own cell stays as it is.
    choose_file(data, rows("7"))
    click(data, "Train")
    data.locator("#try").get_by_label("note").fill("prize")
    expect(data.locator("#prediction .centred li").first).to_contain_text("note: prize +")
