"""Pieces that are written ahead of their dataset. Discarding them is safe, since their writer then starts again.

Each such dataset has a mark: an empty piece whose owner is `staged`, which no id can be, and whose kind is its id.
"""

from sqlalchemy import Connection, delete, insert, select

from separatrix.store import pieces, schema

_OWNER = "staged"
_IS_MARK = schema.pieces.c.owner == _OWNER
_IDS = select(schema.pieces.c.kind).where(_IS_MARK)


def add(tx: Connection, id: str) -> None:
    tx.execute(insert(schema.pieces), {"owner": _OWNER, "kind": id, "position": 0, "data": b""})


def ids(tx: Connection) -> list[str]:
    return list(tx.scalars(_IDS))


def claim(tx: Connection, id: str) -> bool:
    """Take over the pieces, and return whether they are still there. Of two transactions, only one gets them."""
    return bool(tx.execute(delete(schema.pieces).where(_IS_MARK, schema.pieces.c.kind == id)).rowcount)


def discard(tx: Connection, id: str) -> None:
    if claim(tx, id):
        pieces.remove(tx, id, "description")
        pieces.remove(tx, id, "rows")
