"""The compiled hash table of words, against a dictionary and `str.split`."""

import pickle
import random
from collections import Counter

import pytest

from separatrix.tables.parsing import vocabulary
from separatrix.tables.parsing.vocabulary import Vocabulary
from separatrix.tables.parsing.words import words


def random_words(rng, n):
    """Their lengths in bytes lie on both sides of what fits in a key, and many share their start or their end."""
    stems = ["", "", "abcdefg", "é"]
    return [rng.choice(stems) + "".join(rng.choices("abé1", k=rng.randint(1, 5))) + rng.choice(stems) for _ in range(n)]


@pytest.mark.parametrize("seed", range(3))
def test_a_growing_vocabulary_finds_what_a_dictionary_finds(seed):
    rng = random.Random(seed)
    known = {}
    table = Vocabulary.of([])
    earlier = []
    for size in 0, 1, 1, 5, 0, 60, 3, 900, 10:
        new = [word for word in dict.fromkeys(random_words(rng, size)) if word not in known]
        known = known | {word: len(known) + at for at, word in enumerate(new)}
        table = table.extended(new)
        earlier.append((table, known))
    sought = [*known, *random_words(rng, 500)]
    for table, known in earlier:
        assert table.positions_of(Vocabulary.of(sought)).tolist() == [known.get(word, -1) for word in sought]


@pytest.mark.parametrize("room", [5, 10_000])
@pytest.mark.parametrize("multiplier", [1, 0x2545F4914F6CDD1D])
def test_texts_are_split_and_counted_even_if_their_hashes_collide(monkeypatch, multiplier, room):
    monkeypatch.setattr(vocabulary, "_USUAL_DISTINCT", room)
    monkeypatch.setattr(vocabulary, "_MULTIPLIER", multiplier)
    rng = random.Random(0)
    texts = [None, "", " , ", *(", ".join(random_words(rng, rng.randrange(30))) for _ in range(100)), None]
    expected = [(text or "").replace(",", "").split() for text in texts]
    found = words(texts)
    distinct = found.distinct.words_where(found.document_counts > 0)
    occurrences = [(at, distinct[number]) for at, number in zip(found.texts, found.numbers, strict=True)]
    assert occurrences == [(at, word) for at, each in enumerate(expected) for word in each]
    frequencies = Counter(word for each in expected for word in set(each))
    assert list(zip(distinct, found.document_counts, strict=True)) == [(word, frequencies[word]) for word in distinct]
    assert len(distinct) == len(frequencies)


def test_a_vocabulary_works_in_a_process_that_hashes_differently(monkeypatch):
    sent = pickle.dumps(Vocabulary.of(["short", "considerably"]))
    monkeypatch.setattr(vocabulary, "_MULTIPLIER", 12_345_678_901)
    received = pickle.loads(sent).extended(["lengthened"])
    assert received.positions_of(words(["lengthened considerably short other"]).distinct).tolist() == [2, 1, 0, -1]


def test_what_a_snapshot_lists_but_no_text_can_hold_matches_nothing():
    odd = Vocabulary.of(["", "a b", "\0c", "d\0", " e", "f"])
    assert odd.positions_of(words(["a b c d e f"]).distinct).tolist() == [-1, -1, -1, -1, -1, 5]
