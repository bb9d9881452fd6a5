"""Lets any name or text through SQLAlchemy, which quotes it.

SQLAlchemy refuses text that looks like its own placeholders, such as `__[POSTCOMPILE_x]`. So users' text is masked with
NUL, which SQL cannot hold, and the mask is taken off the finished query.
"""

from typing import Any

import sqlalchemy as sa

from separatrix.common.errors import Invalid

Expression = sa.ColumnElement[Any]


def masked(text: str) -> str:
    if "\0" in text:
        raise Invalid("not_exportable", "A name, category or label holds a NUL character, which SQL cannot. Remove it.")
    return text.replace("__[", "__\0[")


def literal(value: object) -> Expression:
    return sa.literal(masked(value) if isinstance(value, str) else value)


def number(value: float) -> Expression:
    """Write a finite number. This compiles several times faster than `literal`."""
    return sa.literal_column(f"({value})" if value < 0 else str(value))


def identifier(name: str) -> sa.quoted_name:
    return sa.quoted_name(masked(name), True)


def written(query: sa.Select[Any], dialect: sa.Dialect) -> str:
    return f"{query.compile(dialect=dialect, compile_kwargs={'literal_binds': True})}\n".replace("\0", "")
