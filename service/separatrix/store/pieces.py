"""Values of any size, each cut into pieces that are stored a row each."""

from collections.abc import Iterable, Iterator
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from separatrix.store.schema import pieces

Kind = Literal["rows", "description", "snapshot", "held_out"]
PIECE_BYTES = 4 << 20
_INSERT = insert(pieces)


def split(data: bytes) -> Iterator[bytes]:
    return (data[start : start + PIECE_BYTES] for start in range(0, len(data), PIECE_BYTES))


def put(tx: Connection, owner: str, kind: Kind, data: Iterable[bytes]) -> None:
    for position, piece in enumerate(data):
        tx.execute(_INSERT, {"owner": owner, "kind": kind, "position": position, "data": piece})


def get(tx: Connection, owner: str, kind: Kind) -> Iterator[bytes]:
    """Yield a value's pieces, fetching them lazily. One statement reads them all, so they are consistent."""
    query = select(pieces.c.data).where(_of(owner, kind)).order_by(pieces.c.position)
    with tx.execute(query.execution_options(yield_per=1)) as result:
        yield from result.scalars()


def first(tx: Connection, owner: str, kind: Kind) -> bytes | None:
    piece: bytes | None = tx.scalar(select(pieces.c.data).where(_of(owner, kind), pieces.c.position == 0))
    return piece


def remove(tx: Connection, owner: str, kind: Kind) -> None:
    tx.execute(delete(pieces).where(_of(owner, kind)))


def _of(owner: str, kind: Kind) -> ColumnElement[bool]:
    return (pieces.c.owner == owner) & (pieces.c.kind == kind)
