"""Whether the default model keeps its promise on later rows.

It is trained on the flights before each of several dates, shuffled, and tested on the next three months.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks import data
from benchmarks.accuracy import PEERS, our_figures, upload
from benchmarks.measure import fresh_server, row, table
from tests.service import ok

RECALL = 0.8


def csv_of(frame):
    return frame.to_csv(index=False).encode()


def boosted_loss(past, later):
    """LightGBM cannot read a time, so it gets the hour and the weekday."""
    both = pd.concat([past, later])
    times = both.pop("departure").dt
    y = both.pop("y")
    X = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    X = X.assign(hour=times.hour + times.minute / 60, weekday=times.weekday)
    peer = PEERS["LightGBM"](X[: len(past)], y[: len(past)])
    return log_loss(y[len(past) :], peer.predict_proba(X[len(past) :]))


def trial(server, past, later):
    model = upload(server, csv_of(past), target="y")
    accuracy, loss = our_figures(server, model, csv_of(later))
    shares = past["y"].value_counts(normalize=True).sort_index()
    goal = {"threshold": f'{{"recall": {RECALL}}}', "positive_label": str(shares.idxmin())}
    flagging = upload(server, csv_of(past), target="y", **goal)
    report = ok(server.http.post(f"/models/{flagging['id']}/evaluate", files={"file": csv_of(later)}))
    recall = report["per_class"][shares.argmin()]["recall"]
    constant = log_loss(later["y"], np.tile(shares, (len(later), 1)))
    boosted = boosted_loss(past, later) if "LightGBM" in PEERS else np.nan
    return model["cross_validation"]["accuracy"], accuracy, recall, loss, constant, boosted


def run():
    path = data.real("tables/flights.csv.gz")
    if not path:
        print("\nLater rows are not measured: set DATA to a folder with tables/flights.csv.gz.")
        return
    flights = pd.read_csv(path, parse_dates=["departure"]).sample(frac=1, random_state=0)
    headings = ["Promised", "Accuracy", f"Recall, for {RECALL}", "Log loss", "A constant's", "LightGBM's"]
    table("The next three months of flights", "Trained before", *headings)
    results = []
    with fresh_server() as server:
        for start in pd.date_range("2013-03-01", "2013-10-01", freq="MS"):
            is_later = flights["departure"].between(start, start + pd.DateOffset(months=3), inclusive="left")
            results.append(trial(server, flights[flights["departure"] < start], flights[is_later]))
            row(start.month_name(), *map(float, results[-1]))
    row("Mean", *np.mean(results, axis=0).tolist())
