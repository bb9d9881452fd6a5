"""Features that join a model as it learns, and the versions that it leaves behind."""

import math

import numpy as np
import pytest
from sqlalchemy import func, select

from separatrix.features.readers import category, text
from separatrix.runtime import registry
from separatrix.store import schema
from separatrix.store.copying import copy_store
from separatrix.store.database import Database
from tests.service import ok, plane, refused, running, warned

RULES = [
    ("perceptron", {}),
    ("averaged_perceptron", {}),
    ("lms", {}),
    ("logistic", {}),
    ("logistic", {"terms": "pairs", "pairs": [["kind", "size"]]}),
]
TYPES = {"note": "text", "kind": "category"}
MINIMAL = {"Prefer": "return=minimal"}


def table(seed, n, classes=2):
    """Later seeds bring more words and categories."""
    rng = np.random.default_rng(seed)
    lines = ["note,size,kind,age,depth,y"]
    for i in range(n):
        note = " ".join(f"w{word}" for word in rng.integers(0, 10 + 10 * seed, 4))
        size, age, depth = rng.normal(3, 1, 3)
        lines.append(f"{note},{size},k{rng.integers(3 + seed)},{age},{depth},c{(seed + i) % classes}")
    return "\n".join(lines) + "\n"


def learn(api, model, file, headers=None):
    return ok(api.form(f"/models/{model['id']}/learn", file, headers))


def snapshot(api, model, **query):
    response = api.get(f"/models/{model['id']}/snapshot", params=query)
    ok(response)
    return response.content


def scores(api, model, file, query=""):
    return [row["score"] for row in ok(api.form(f"/models/{model['id']}/predict{query}", file))["predictions"]]


def by_name(features, numbers):
    return {name: number for name, number in zip(features, numbers, strict=True) if number}


def messages(api, algorithm="perceptron", **options):
    file = "note,y\nsee you at noon,ham\n"
    fields = {"types": {"note": "text"}, "classes": ["ham", "spam"], "options": options}
    return ok(api.upload(file, "y", algorithm, **fields), 201)


def test_a_perceptron_that_starts_from_one_row_is_the_plain_loop(api):
    model = messages(api, max_epochs=0)
    rng = np.random.default_rng(0)
    weights = {}
    bias = 0
    for y in rng.choice([-1, 1], 25).tolist():
        words = [f"w{word}" for word in rng.integers(0, 60, 5)]
        if y * (sum(weights.get(f"note:{word}", 0) for word in words) + bias) <= 0:
            for word in words:
                weights[f"note:{word}"] = weights.get(f"note:{word}", 0) + y
            bias += y
        before = model["features"]
        model = learn(api, model, f"note,y\n{' '.join(words)},{'spam' if y > 0 else 'ham'}\n")
        assert model["features"][: len(before)] == before
    assert by_name(model["features"], plane(model)[:-1]) == by_name(weights, weights.values())
    assert plane(model)[-1] == bias


@pytest.mark.parametrize(("algorithm", "options"), RULES)
def test_each_version_replays_with_its_own_features(api, algorithm, options):
    model = ok(api.upload(table(0, 30), "y", algorithm, types=TYPES, options=options | {"max_epochs": 4}), 201)
    probe = table(6, 5)
    seen = []
    for seed in range(1, 4):
        steps = api.all(model, "/trace", "steps")
        assert plane(model) == plane(steps[-1]) or algorithm == "averaged_perceptron"
        rows = api.read(model, "/rows", version=model["version"])["rows"]
        seen.append((model, steps, rows, scores(api, model, probe, f"?step={len(steps)}")))
        model = learn(api, model, table(seed, 6))
        assert len(model["features"]) > len(seen[-1][0]["features"])
    now = api.all(model, "/trace", "steps")
    features = model["features"]
    for earlier, steps, rows, scored in seen:
        names = earlier["features"]
        for then, step in zip(steps, now, strict=False):
            assert by_name(features, step["weights"]) == by_name(names, then["weights"])
            assert (step["bias"], step["rows"]) == (then["bias"], then["rows"])
            if "kept" in step:
                assert by_name(features, step["kept"]["weights"]) == by_name(names, then["kept"]["weights"])
        shown = api.read(model, "/rows", version=earlier["version"])["rows"]
        assert [by_name(features, row["x"]) for row in shown] == [by_name(names, row["x"]) for row in rows]
        assert scores(api, model, probe, f"?step={len(steps)}") == scored
    assert api.read(model, "/effects")["terms"]
    assert api.read(model, "/separability", version=2)["separable"]
    assert "loss" in api.read(model, "/trace", metrics=True, space="training")["steps"][0]


def test_a_new_word_has_the_idf_of_a_word_seen_once(api):
    model = ok(api.upload(table(0, 30), "y", "logistic", types=TYPES, options={"tf_idf": True}), 201)
    learn(api, model, "note,size,kind,age,depth,y\nnovel,3,k0,3,3,c1\n")
    terms = api.read(model, "/snapshot")["recipe"]["encoding"]["terms"]
    assert [axis["idf"][-1] for term in terms for axis in term["axes"] if "idf" in axis] == [1 + math.log(31 / 2)]


def test_spellings_of_a_new_category_join_as_one(api):
    fields = {"types": {"city": "category", "member": "category"}, "classes": ["a", "b"]}
    model = ok(api.upload("city,member,y\nOslo,yes,a\n", "y", "perceptron", **fields), 201)
    model = learn(api, model, "city,member,y\nRome,no,b\nRome,no,b\nROME,false,b\nOSLO,true,a\nBern,no,\n")
    assert model["features"] == ["city=Oslo", "city=Rome", "member=yes", "member=no"]


def test_a_full_vocabulary_leaves_out_the_rows_that_it_cannot_see(api, monkeypatch):
    monkeypatch.setattr(text, "MOST_WORDS", 5)
    model = learn(api, messages(api), "note,y\nfree prize,spam\nxyzzy,spam\nfree noon,spam\n")
    assert model["features"][4:] == ["note:free"]
    assert "passed over: 2," in warned(model)["unseen_words"]
    assert "left out: 1. The first is row 1," in warned(model)["unseen_rows"]
    assert [row["index"] for row in api.read(model, "/rows", version=2)["rows"]] == [0, 2]
    assert plane(api.all(model, "/trace", "steps")[-1]) == plane(model)
    again = learn(api, model, "note,y\nplugh,spam\n")
    assert (again["version"], plane(again), list(warned(again))) == (2, plane(model), ["unseen_words", "unseen_rows"])


def test_a_row_with_a_number_is_learned_although_its_category_has_no_room(api, monkeypatch):
    monkeypatch.setattr(category, "MOST_CATEGORIES", 2)
    model = ok(api.upload("size,kind,y\n1,a,no\n3,b,yes\n", "y", "perceptron"), 201)
    latest = learn(api, model, "size,kind,y\n0,c,yes\n")
    assert (latest["version"], latest["features"]) == (2, model["features"])
    assert list(warned(latest)) == ["unseen_categories"]


def test_growth_stops_at_the_limit_on_weights():
    with running(max_weights=6) as api:
        assert len(learn(api, messages(api), "note,y\na b c d,spam\n")["features"]) == 6


@pytest.mark.every_database
def test_a_key_is_known_again_after_more_words_have_joined(api):
    model = messages(api)
    key = {"Idempotency-Key": "first"}
    learn(api, model, "note,y\nfree prize,spam\n", key)
    learn(api, model, "note,y\none two three four five,ham\n")
    assert learn(api, model, "note,y\nfree prize,spam\n", key)["version"] == 3
    refused(api.form(f"/models/{model['id']}/learn", "note,y\nfree prize now,spam\n", key), "idempotency_key_reused")


@pytest.mark.parametrize(("algorithm", "options"), RULES[1::3])
@pytest.mark.every_database
def test_every_version_is_kept_bit_for_bit(api, algorithm, options, monkeypatch):
    monkeypatch.setattr(registry, "WHOLE_EVERY", 5)
    model = ok(api.upload(table(0, 30, 3), "y", algorithm, types=TYPES, options=options), 201)
    stood = {1: snapshot(api, model)}
    for seed in range(1, 13):
        file = table(seed, 2, 3) + ("w1,1000,k0,3,3,c0\n" if seed == 6 else "")
        version = learn(api, model, file)["version"]
        stood[version] = snapshot(api, model)
    scored = scores(api, model, table(12, 5))
    api.app.state.service.models.changed(model["id"])
    assert scores(api, model, table(12, 5)) == scored
    for version in [*np.random.default_rng(0).permutation(list(stood)), *stood]:
        assert snapshot(api, model, version=version) == stood[version]
    refused(api.get(f"/models/{model['id']}/snapshot?version=14"), "version_not_found", "latest is 13", status=404)
    imported = ok(api.post("/models/import", content=stood[13], headers={"content-type": "application/json"}), 201)
    assert scores(api, imported, table(12, 5)) == scored
    refused(api.get(f"/models/{imported['id']}/snapshot?version=3"), "version_not_found", "not kept", status=404)
    api.delete(f"/models/{model['id']}")
    with api.app.state.service.database.read() as tx:
        assert not tx.scalar(select(func.count()).select_from(schema.versions))


def test_many_calls_store_little_and_reach_a_replica_and_a_copy(tmp_path):
    store = str(tmp_path / "store.db")
    with running(store) as api, running(store) as replica:
        file = "note,y\n" + "".join(f"{' '.join(f'v{i}x{j}' for j in range(100))},{i % 2}\n" for i in range(50))
        model = ok(api.upload(file, "y", "logistic", types={"note": "text"}), 201)
        stood = {}
        for call in range(60):
            answer = learn(
                replica if call % 20 == 7 else api, model, f"note,y\nv1x{call} new{call},{call % 2}\n", MINIMAL
            )
            assert answer == {"id": model["id"], "version": call + 2, "warnings": []}
            if call % 20 == 19:
                stood[call + 2] = snapshot(api, model)
        with api.app.state.service.database.read() as tx:
            assert tx.scalar(select(func.max(func.length(schema.versions.c.data)))) < 2_000
            logs = select(func.max(func.length(schema.chunks.c.log))).where(schema.chunks.c.version > 1)
            assert tx.scalar(logs) < 500
        target = Database(str(tmp_path / "copy.db"))
        copy_store(api.app.state.service.database, target)
        target.close()
        with running(str(tmp_path / "copy.db")) as copy:
            for other in replica, copy:
                assert {version: snapshot(other, model, version=version) for version in stood} == stood


@pytest.mark.parametrize("rows", ["1 9:1\n-1 5:1\n", "-1 5:1\n1 9:1\n"])
def test_of_equally_common_new_indices_the_lowest_joins(rows):
    with running(max_weights=3) as api:
        model = ok(api.upload("1 1:1\n-1 2:1\n", algorithm="perceptron"), 201)
        assert learn(api, model, rows)["features"] == ["x1", "x2", "x5"]
