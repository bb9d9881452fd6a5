"""Learning from feedback, against River."""

import json
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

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
        batches(server)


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


def river_model(features):
    return features() | linear_model.LogisticRegression()


def river_pass(frame, model):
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
    river = river_pass(training, river_model(feature_extraction.BagOfWords))
    is_spam = list(map(river.predict_one, held_out["message"]))
    row("One pass of River", len(training), f"{np.mean((held_out['label'] == 'spam') == is_spam):.4f}")


def label_of(http, model, text):
    return ok(http.post(f"/models/{model['id']}/predict", json={"x": [[text]]}))["predictions"][0]["label"]


def batches(server, rounds=21):
    """In each round, a model of the first 1,000 rows learns the next 4,000.

    Ours come over HTTP in four calls, and are stored. River's are in its own process, and are not.
    """
    name, frame = messages()
    later = [frame[start : start + 1000] for start in range(1000, 5000, 1000)]
    snapshot = ok(server.http.get(f"/models/{train(server.http, frame[:1000])['id']}/snapshot"))

    def ours(requests):
        models = [ok(server.http.post("/models/import", json=snapshot), 201) for _ in range(1 + rounds)]
        for model in models:
            label_of(server.http, model, "A model in use is in memory.")

        def send():
            path = f"/models/{models.pop()['id']}/learn"
            # httpx would add more than a millisecond of its own to each call.
            with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
                for body, kind in requests:
                    connection.request("POST", path, body, MINIMAL | {"Content-Type": kind})
                    answer = connection.getresponse()
                    assert (answer.status, "version" in json.load(answer)) == (200, True)

        return send

    def river(features):
        models = [river_pass(frame[:1000], river_model(features)) for _ in range(1 + rounds)]
        return lambda: river_pass(frame[1000:5000], models.pop())

    forms = [server.http.build_request("POST", "/", files=upload(rows)) for rows in later]
    learners = {
        "Ours, JSON records": ours([(records(rows).encode(), "application/json") for rows in later]),
        "Ours, CSV files": ours([(form.read(), form.headers["Content-Type"]) for form in forms]),
        "River, tf-idf as ours": river(feature_extraction.TFIDF),
        "River, word counts": river(feature_extraction.BagOfWords),
    }
    seconds, _ = race(*learners.values(), rounds=rounds)
    table(f"Batches of 1,000 rows of {name}", "Learner", "Rows a second", "Our records over it")
    for learner, taken in zip(learners, seconds, strict=True):
        row(learner, f"{4000 / taken:,.0f}", taken / seconds[0])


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
