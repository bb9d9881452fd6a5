"""Work that a later fit or a later version does not repeat."""

from unittest.mock import patch

from separatrix.datasets import totals
from separatrix.features.readers import text
from separatrix.learning import problem
from separatrix.tables.parsing.vocabulary import Vocabulary
from tests.service import ok

NUMBERS = "a,b,label\n" + "".join(f"{i},{i % 7},{i % 2}\n" for i in range(40))
MESSAGES = "message,label\n" + "".join(f"we wrote the word{i} in this long note,{i % 2}\n" for i in range(60))


def spy(owner, name):
    return patch.object(owner, name, wraps=getattr(owner, name))


def test_a_second_fit_on_stored_data_makes_no_pass_for_moments_or_totals(api):
    dataset = ok(api.form("/datasets", NUMBERS), 201)
    request = {"dataset_id": dataset["id"], "target": "label", "algorithm": "perceptron"}
    with spy(problem, "moments") as moments, spy(totals, "totals_of") as totals_of:
        for _ in range(2):
            ok(api.post("/models", json=request | {"options": {"standardize": True}}), 201)
    assert (moments.call_count, totals_of.call_count) == (1, 1)


def test_learning_splits_a_small_batch_once_and_only_extends_the_vocabulary(api):
    model = ok(api.upload(MESSAGES, "label", "perceptron"), 201)
    api.predict(model, [["a note"]])
    with spy(text, "words") as words, spy(Vocabulary, "of") as rebuilt:
        for new in "crypto", "airdrop":
            ok(api.form(f"/models/{model['id']}/learn", f"message,label\nclaim your {new},1\n"))
    assert (words.call_count, rebuilt.call_count) == (2, 0)
