"""Learning from feedback, against River."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
from river import feature_extraction, linear_model

from benchmarks import data
from benchmarks.measure import fresh_server, race, row, table
from separatrix.learning.algorithms.logistic import LogisticOptions
from separatrix.learning.fit import fit
from separatrix.learning.problem import Problem
from separatrix.learning.run import Budget
from tests.service import ok

MINIMAL = {"Prefer": "return=minimal"}
NEW_KINDS = [
    "Hey it's me, I lost my phone, can you send money to my new account today",
    "Your parcel is waiting, pay the small fee at the link to get it",
    "Hi dear, my uncle taught me crypto staking, shall I show you his wallet",
]


def run():
    changing_rules()
    with fresh_server() as server:
        teaching(server.http)
        batches(server.http)


def generated_messages(n):
    frame, labels = data.messages(n)
    return frame.assign(label=labels)


def messages():
    """The name and the rows of UCI's SMSSpamCollection if it is in the folder that DATA names, or of generated text."""
    if path := data.real("SMSSpamCollection"):
        lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
        return path.name, pd.DataFrame([line.split("\t", 1) for line in lines], columns=["label", "message"])
    return "generated messages", generated_messages(5_500)


def upload(frame):
    return {"file": frame.to_csv(index=False).encode()}


def train(http, frame):
    return ok(http.post("/models", files=upload(frame), data={"target": "label", "classes": ["ham", "spam"]}), 201)


def learn(http, model, files):
    ok(http.post(f"/models/{model['id']}/learn", files=files, headers=MINIMAL))


def accuracy(http, model, frame):
    metrics = ok(http.post(f"/models/{model['id']}/evaluate", files=upload(frame)))
    return f"{metrics['accuracy']:.4f}"


def river_pass(frame, features=feature_extraction.BagOfWords):
    model = features() | linear_model.LogisticRegression()
    for text, label in zip(frame["message"].tolist(), frame["label"].tolist(), strict=True):
        model.learn_one(text, label == "spam")
    return model


def teaching(http):
    name, frame = messages()
    held_out = frame[3::4]
    training = frame.drop(held_out.index)
    table(f"Teaching the default model, on {name}", "Lesson", "Calls", "Accuracy on held-out rows")
    model = train(http, training)
    row("None", 0, accuracy(http, model, held_out))
    snapshot = ok(http.get(f"/models/{model['id']}/snapshot"))
    for text in NEW_KINDS:
        model = ok(http.post("/models/import", json=snapshot), 201)
        calls = 0
        while calls < 100 and label_of(http, model, text) != "spam":
            learn(http, model, upload(pd.DataFrame({"message": [text], "label": ["spam"]})))
            calls += 1
        row(text, calls, accuracy(http, model, held_out))
    model = train(http, training[:1])
    starts = range(1, len(training), 100)
    for start in starts:
        learn(http, model, upload(training[start : start + 100]))
    row("One pass, from one row", len(starts), accuracy(http, model, held_out))
    is_spam = list(map(river_pass(training).predict_one, held_out["message"]))
    row("One pass of River", len(training), f"{np.mean((held_out['label'] == 'spam') == is_spam):.4f}")


def label_of(http, model, text):
    return ok(http.post(f"/models/{model['id']}/predict", json={"x": [[text]]}))["predictions"][0]["label"]


def batches(http):
    """Each round has new rows. Ours are sent over HTTP as records and stored, and River's are in its own process."""
    name, frame = messages()
    rounds = [frame[start : start + 1000] for start in range(1000, 5000, 1000)] * 4
    models = [model for _ in range(4) for model in [train(http, frame[:1000])] * 4]
    calls = iter([(model["id"], records(rows)) for model, rows in zip(models, rounds, strict=True)])
    for_tf_idf, for_counts = iter(rounds), iter(rounds)

    def ours():
        id, body = next(calls)
        ok(http.post(f"/models/{id}/learn", content=body, headers=MINIMAL | {"Content-Type": "application/json"}))

    seconds, _ = race(
        ours,
        lambda: river_pass(next(for_tf_idf), feature_extraction.TFIDF),
        lambda: river_pass(next(for_counts)),
        rounds=len(rounds) - 1,
    )
    table(f"Batches of 1,000 rows of {name}", "Learner", "Rows a second", "Ours over it")
    for learner, taken in zip(["Ours, tf-idf", "River, tf-idf", "River, word counts"], seconds, strict=True):
        row(learner, f"{1000 / taken:,.0f}", taken / seconds[0])


def records(frame):
    return json.dumps({"dataset": {"x": frame[["message"]].to_dict("records"), "y": frame["label"].tolist()}})


def changing_rules(n=4000):
    title = f"Progressive accuracy over {n:,} rows, whose rule changes halfway"
    table(title, "Features", "New rule", "Noise", "logistic", "River's LogisticRegression")
    for d in 3, 20, 100:
        for change, noise in ("Unrelated", 0.0), ("Unrelated", 0.5), ("Reversed", 0.5):
            rng = np.random.default_rng(d)
            X = rng.normal(size=(n, d))
            old, new = np.linalg.qr(rng.normal(size=(d, 2)))[0].T
            scores = np.append(X[: n // 2] @ old, X[n // 2 :] @ (-old if change == "Reversed" else new))
            y = scores + noise * rng.normal(size=n) > 0
            row(d, change, noise, progressive(X, y), river_progressive(X, y))


def progressive(X, y):
    """Each row after the first is predicted, and then learned."""
    problem = Problem.of(X, y)
    result = fit("logistic", LogisticOptions(), problem.band(slice(0, 1)), Budget())
    right = 0
    for i in range(1, len(y)):
        right += (result.model.scores(X[i : i + 1])[0, 0] >= 0) == y[i]
        one = replace(problem.band(slice(i, i + 1)), resume=result.run.state)
        result = fit("logistic", result.options, one, Budget(), result.scaling)
    return float(right / (len(y) - 1))


def river_progressive(X, y):
    model = linear_model.LogisticRegression()
    is_right = []
    for values, label in zip(X.tolist(), y.tolist(), strict=True):
        x = dict(enumerate(values))
        is_right.append(model.predict_one(x) == label)
        model.learn_one(x, label)
    return float(np.mean(is_right[1:]))
