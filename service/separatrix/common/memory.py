"""Reserving memory before allocating it, and how much each kind of work takes.

In the service, each request has a reservation against the process's budget. Elsewhere, `reserve` does nothing.

Work reserves once, where it begins, by one of the estimates below. They follow from the size of the design: its rows,
the values that they store, its features and its hyperplanes. `make bench ARGS=memory` compares them with measured
peaks. Code has a figure of its own only if its size does not follow from these, as when it unpacks a file, builds a
square matrix or searches for a proof.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

# The service sets these to the methods `grow` and `stage` of the current request's reservation.
reserver: ContextVar[Callable[[str, int], None] | None] = ContextVar("reserver", default=None)
stager: ContextVar[Callable[[], AbstractContextManager[None]]] = ContextVar("stager", default=nullcontext)

_NUMBER = 8
_OBJECT = 120  # A value as a Python object in a list, and then as text to store or to send.
_VECTORS = 8 * _NUMBER  # A solver keeps about eight numbers for each row, each weight and each score.


def reserve(purpose: str, nbytes: float) -> None:
    """Reserve this many bytes until the request or its `stage` ends, waiting if other requests hold them.

    `purpose` starts the sentence of a refusal, as in "Reading the file". Amounts for different purposes add up. For one
    purpose the largest counts, so a loop over parts or blocks holds what one of them needs.

    It raises Busy if the wait is too long, TooLarge if the bytes could never fit, and Cancelled if the client has left.
    """
    if grow := reserver.get():
        grow(purpose, int(nbytes))


def stage() -> AbstractContextManager[None]:
    """Enclose work that frees what it reserves. The request's later work then uses the same bytes again."""
    return stager.get()()


def cell_bytes(cells: float) -> float:
    """Each cell becomes a number, which is copied once on its way to its row."""
    return 2 * _NUMBER * cells


def matrix_bytes(values: float, is_sparse: bool) -> float:
    """A sparse matrix stores an index beside each value."""
    return values * (_NUMBER + 4 * is_sparse)


def sample_bytes(values: float) -> float:
    """A sample of rows is copied a few times, as it is shuffled, hashed or sorted."""
    return 4 * matrix_bytes(values, is_sparse=True)


def validation_bytes(folds: int, cells: float, values: float, vectors: int) -> float:
    """Each fold, and then the whole sample, holds its cells, the features of two models, and a solver's vectors.

    `values` is 0 if the features are the cells themselves.
    """
    return (folds + 1) * (matrix_bytes(cells + 2 * values, is_sparse=True) + _VECTORS * vectors)


def fit_bytes(rows: int, weights: int, scores: int) -> float:
    """`scores` counts those that are held at once, or the updates that are logged in their place."""
    return _VECTORS * (rows + weights) + 6 * _NUMBER * scores


def snapshot_bytes(numbers: int, features: int, sampled_values: int) -> float:
    """A new model's `numbers` become objects. It is measured feature by feature, and summarised from a sample."""
    return object_bytes(numbers + features) + sample_bytes(sampled_values)


def export_bytes(stored_bytes: int) -> float:
    """A model is written out as pieces, as one text, and as its bytes. Each is about as long as its snapshot."""
    return 3 * stored_bytes


def scoring_bytes(rows: int, scores: int) -> float:
    """Every row gets a decision, and `scores` of them are held at once."""
    return _VECTORS * rows + 4 * _NUMBER * scores


def evaluation_bytes(rows: int, scores: int) -> float:
    """The rows are scored, and then grouped and ranked."""
    return scoring_bytes(rows, scores) + 12 * _NUMBER * rows


def object_bytes(values: float, longest_text: int = 0) -> float:
    """These values are made into objects, as for an answer. Each may come with a name or a label."""
    return values * (_OBJECT + 4 * longest_text)
