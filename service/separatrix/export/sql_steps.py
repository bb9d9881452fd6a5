"""A subquery as a chain of steps, and what SQLite and PostgreSQL each need to run it."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from separatrix.export.sql_quoting import Expression, number

_MOST_OPERANDS = 50  # SQLite allows an expression a depth of 1000, and a function 127 arguments.
MOST_STEP_COLUMNS = 1600
_NUMBER_WIDTH = 24  # No float takes more characters to write.


class PostgreSQL:
    # The default style of parameters would double each percent sign.
    dialect: sa.Dialect = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    most_columns = 1664

    def greatest(self, values: Sequence[Expression]) -> Expression:
        return sa.func.greatest(*values, type_=sa.Double)

    def array(self, values: list[float]) -> Expression:
        return sa.literal_column(f"'{{{','.join(map(repr, values))}}}'::float8[]")

    def element(self, array: Expression, index: Expression) -> Expression:
        """Return an array's element, counted from 0."""
        return sa.type_coerce(array, sa.ARRAY(sa.Double))[index + number(1)]

    def lateral(self, steps: "Steps", row: Sequence[Expression]) -> tuple[sa.FromClause, list[Expression]]:
        """Return what to join to the table, and the values of `row` as the outer query sees them."""
        result = steps.select(_numbered("result", row)).lateral("prediction")
        return result, list(result.c)


class SQLite:
    dialect: sa.Dialect = SQLiteDialect(paramstyle="named")
    most_columns = 2000

    def greatest(self, values: Sequence[Expression]) -> Expression:
        return sa.func.max(*values, type_=sa.Double)

    def array(self, values: list[float]) -> Expression:
        """SQLite has no arrays, so this is a blob of numbers of equal width. JSON would be searched from its start."""
        return sa.cast(sa.literal("".join(repr(value).rjust(_NUMBER_WIDTH) for value in values)), sa.BLOB)

    def element(self, array: Expression, index: Expression) -> Expression:
        # A character takes two bytes in a UTF-16 database.
        width: Expression = sa.literal_column(f"({_NUMBER_WIDTH} * length(CAST('0' AS BLOB)))")
        return sa.cast(sa.cast(sa.func.substr(array, index * width + number(1), width), sa.Text), sa.Double)

    def lateral(self, steps: "Steps", row: Sequence[Expression]) -> tuple[sa.FromClause, list[Expression]]:
        """Return what to join to the table, and the values of `row` as the outer query sees them.

        SQLite can join only a table-valued function laterally, so the row passes through JSON. `quote` writes every
        digit of a number, which `json_array` does not.
        """

        def joined(texts: Sequence[Expression]) -> Expression:
            return sa.cast(reduce(lambda left, right: left.concat(",").concat(right), texts), sa.Text)

        numbers = in_groups(joined, [sa.func.quote(value, type_=sa.Text) for value in row])
        array = steps.select([sa.literal("[[").concat(numbers).concat("]]").label("result")]).scalar_subquery()
        result = sa.func.json_each(array).table_valued("value", name="prediction")
        return result, [sa.func.json_extract(result.c.value, f"$[{i}]") for i in range(len(row))]


Database = PostgreSQL | SQLite


class Steps:
    """Common table expressions, of which each reads the one before."""

    def __init__(self) -> None:
        self._tables: list[sa.CTE] = []

    def add(
        self, name: str, values: Iterable[Expression], rows: int = 1, order: Sequence[Expression] = ()
    ) -> list[Expression]:
        """Add a step and return its columns. OFFSET 0 stops the planner from inlining its expressions."""
        labelled = _numbered(name, values)
        columns: list[Expression] = []
        for start in range(0, len(labelled), MOST_STEP_COLUMNS):
            step = sa.select(*labelled[start : start + MOST_STEP_COLUMNS]).order_by(*order).limit(rows).offset(0)
            self._tables.append(step.cte(f"{name}s_{start}" if start else f"{name}s"))
            columns += self._tables[-1].c
        return columns

    def add_data(self, name: str, columns: dict[str, list[Expression]]) -> list[Expression]:
        """Add a table of constants, which the database builds once for the whole query, and return its columns."""
        values = sa.values(*map(sa.column, columns)).data(list(zip(*columns.values(), strict=True)))
        self._tables.append(values.cte(name).prefix_with("MATERIALIZED"))
        return list(self._tables[-1].c)

    def select(self, values: Sequence[Expression]) -> sa.Select[Any]:
        return sa.select(*values).add_cte(*self._tables, nest_here=True)


def _numbered(name: str, values: Iterable[Expression]) -> list[Expression]:
    return [value.label(f"{name}_{i}") for i, value in enumerate(values)]


def total_of(values: Sequence[Expression]) -> Expression:
    """Sum the values in groups. A cast keeps each group together, since SQLAlchemy would drop parentheses."""
    return in_groups(lambda group: sa.cast(reduce(operator.add, group), sa.Double), values)


def in_groups(combine: Callable[[Sequence[Expression]], Expression], values: Sequence[Expression]) -> Expression:
    """Combine any number of values, a few at a time."""
    while len(values) > 1:
        groups = [values[start : start + _MOST_OPERANDS] for start in range(0, len(values), _MOST_OPERANDS)]
        values = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return values[0]
