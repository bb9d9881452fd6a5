"""How a query reads a table's column: as a number, as a date, or as the position of a category.

The query is written without the table at hand, so each expression is valid for a column of any type.
"""

import json
import string
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache

import sqlalchemy as sa

from separatrix.common.errors import Invalid, quoted
from separatrix.common.interruption import poll
from separatrix.export.exportable import cases_of, position_of
from separatrix.export.sql_dates import days_since_1970, postgresql_text, with_clock
from separatrix.export.sql_quoting import Expression, literal, masked
from separatrix.features.feature_map import FeatureMap
from separatrix.features.readers import Category, Date
from separatrix.tables.parsing.cells import WHOLE, key, text_of
from separatrix.tables.parsing.numbers import GAPS
from separatrix.tables.parsing.truths import TRUTHS

AddStep = Callable[[str, Iterable[Expression]], list[Expression]]

_SPACES = " \t\n\v\f\r\u00a0"  # The query spells these out, since an editor might change them.
_NEGLIGIBLE = 1e-100  # A number that is this small beside its column's range changes no score.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class _PostgreSQL:
    name = "postgresql"

    def __init__(self, letters: Mapping[str, str]) -> None:
        self._capitals = {letter: small for letter, small in letters.items() if _decomposed(letter) == letter}

    def identity(self, name: str) -> object:
        """Return what the database keeps of a column's name."""
        return name.encode()[:63].decode(errors="ignore")

    def text(self, cell: Expression) -> Expression:
        """Return the cell as trimmed text, in the C collation, where only ASCII letters have a case, as in SQLite."""
        # A cast would keep the quotes of a JSON string, and add a mask to an address.
        unwrapped = sa.func.to_jsonb(cell).op("#>>")("{}")
        return self._trimmed(
            sa.case((self._is(cell, "json", "jsonb", "inet"), unwrapped), else_=sa.cast(cell, sa.Text))
        )

    def date_text(self, cell: Expression, as_written: bool) -> Expression:
        return self._trimmed(
            postgresql_text(cell, self._is(cell, "timestamp"), self._is(cell, "timestamptz"), as_written)
        )

    def error(self, complaint: str, text: Expression) -> Expression:
        """Return an expression that raises an error which shows the text."""
        return sa.cast(sa.literal(f"{complaint}: ").concat(text), sa.Double)

    def number(self, cell: Expression, text: Expression, least: float, in_seconds: bool) -> Expression:
        """Return the cell as a finite number, or raise an error that shows the cell.

        A plain cast would take `Infinity` and `0x10`. Numbers below `least` become 0, since PostgreSQL raises an
        error where a product underflows.
        """
        is_decimal = text.regexp_match("^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$")
        is_negligible = sa.func.abs(sa.cast(text, sa.Numeric)) < least
        cases: list[tuple[Expression, Expression]] = [
            (is_decimal & ~self._is(cell, "money"), sa.case((is_negligible, 0.0), else_=sa.cast(text, sa.Double))),
            (self._is(cell, "money"), self._amount(text)),
        ]
        if in_seconds:
            cases.append((self._is(cell, "time", "interval"), sa.extract("epoch", sa.cast(text, sa.Interval))))
        return sa.case(*cases, else_=self.error("not a number", text))

    def position(self, cell: Expression, by_text: Expression, numbers: Mapping[Decimal, int]) -> Expression:
        """Look a number up as it is printed, such as 1.50, and then by its value."""
        if not numbers:
            return by_text
        text = self.text(cell)
        value = sa.case(
            (self._is(cell, "numeric", "real", "float8"), sa.cast(text, sa.Numeric)),
            (self._is(cell, "money"), self._amount(text)),
            (sa.func.jsonb_typeof(sa.func.to_jsonb(cell)) == "number", sa.cast(text, sa.Numeric)),
        )
        return sa.func.coalesce(by_text, sa.case(numbers, value=value))

    def normalised(self, text: Expression) -> Expression:
        """Decompose the text, fold the case of its letters beyond ASCII, and leave one space between its words."""
        result: Expression = sa.func.normalize(text, sa.literal_column("NFKD"))
        single = {capital: small for capital, small in self._capitals.items() if len(small) == 1 and small != " "}
        if single:
            result = sa.func.translate(result, "".join(single), "".join(single.values()))
        for capital, small in self._capitals.items():
            if len(small) > 1:
                result = sa.func.replace(result, capital, small)
        result = sa.func.btrim(sa.func.regexp_replace(result, r"[\s\x1c-\x1f\x85\u1680\u2028\u2029]+", " ", "g"))
        return sa.case((text.regexp_match("[^ -~]|  "), result), else_=text)

    def whole(self, text: Expression) -> tuple[Expression, Expression]:
        """Return whether the text is a whole number, and that number's usual spelling."""
        number = sa.cast(sa.func.substring(text, "^[+-]?[0-9]+"), sa.BigInteger)
        return text.regexp_match(f"^{WHOLE.pattern}$"), sa.cast(number, sa.Text)

    def _trimmed(self, text: Expression) -> Expression:
        return sa.func.btrim(text, sa.literal_column(r"E' \t\n\x0b\f\r\u00a0'"), type_=sa.Text).collate("C")

    def _is(self, cell: Expression, *types: str) -> Expression:
        """Return whether the column has one of the types. `coalesce` turns a domain into its base type."""
        own = sa.func.pg_typeof(sa.func.coalesce(cell, sa.null()))
        return own.in_([sa.literal_column(f"'{name}'::regtype") for name in types])

    def _amount(self, text: Expression) -> Expression:
        """Read money, which is printed as the server's locale writes it."""
        return sa.cast(sa.func.money(text), sa.Numeric)


class _SQLite:
    name = "sqlite"

    def __init__(self, letters: Mapping[str, str], add_step: AddStep) -> None:
        by_code = json.dumps({ord(letter): plain for letter, plain in letters.items()}, separators=(",", ":"))
        self._letters = sa.select(*add_step("letter", [literal(by_code)])).correlate(None).scalar_subquery()

    def identity(self, name: str) -> object:
        return name.translate(_ASCII_LOWER)

    def text(self, cell: Expression) -> Expression:
        return sa.func.trim(cell, sa.func.char(*map(ord, _SPACES)), type_=sa.Text)

    def date_text(self, cell: Expression, as_written: bool) -> Expression:
        return self.text(cell)

    def error(self, complaint: str, text: Expression) -> Expression:
        """A SELECT cannot raise an error itself, so this uses an invalid JSON path."""
        return sa.func.json_extract("{}", sa.literal(f"{complaint}: ").concat(text))

    def number(self, cell: Expression, text: Expression, least: float, in_seconds: bool) -> Expression:
        """Return the cell as a finite number, or raise an error that shows the cell.

        A plain cast would turn a word into 0.
        """
        is_decimal = sa.cast(text, sa.Numeric) == text
        value = sa.cast(sa.case((self._is_number(cell), cell), (is_decimal, text)), sa.Double)
        return sa.case((sa.func.abs(value) < sa.literal_column("1e999"), value), else_=self.error("not a number", text))

    def position(self, cell: Expression, by_text: Expression, numbers: Mapping[Decimal, int]) -> Expression:
        """Look a number up by its value alone, since its text is rounded to 15 digits."""
        by_value = sa.case(numbers, value=cell) if numbers else sa.null()
        return sa.case((self._is_number(cell), by_value), else_=by_text)

    def normalised(self, text: Expression) -> Expression:
        """SQLite knows only ASCII, so any other text is rewritten a character at a time."""
        start = sa.select(text.label("rest"), sa.literal("").label("done")).correlate_except(None)
        walk = start.cte("walk", recursive=True, nesting=True)
        plain = sa.func.json_extract(self._letters, sa.literal("$.").concat(sa.func.unicode(walk.c.rest)))
        done = walk.c.done.concat(sa.func.coalesce(plain, sa.func.substr(walk.c.rest, 1, 1)))
        step = sa.select(sa.func.substr(walk.c.rest, 2), sa.func.replace(done, "  ", " ")).where(walk.c.rest != "")
        walk = walk.union_all(step)
        result = sa.select(sa.func.trim(walk.c.done)).where(walk.c.rest == "").scalar_subquery()
        return sa.case((text.bool_op("GLOB")("*[^ -~]*") | text.like("%  %"), result), else_=text)

    def whole(self, text: Expression) -> tuple[Expression, Expression]:
        number = sa.cast(sa.cast(text, sa.Integer), sa.Text)
        digits = sa.func.ltrim(number, "-", type_=sa.Text)
        tail = sa.func.ltrim(sa.func.substr(text, 2), string.digits, type_=sa.Text)
        is_whole = sa.and_(
            tail.in_(["", ",0", ",00"]) | (sa.func.rtrim(tail, "0") == "."),
            text.in_([sa.literal(sign).concat(digits).concat(tail) for sign in ("", "+", "-")]),
            sa.func.length(digits) <= 18,
        )
        return is_whole, number

    def _is_number(self, cell: Expression) -> Expression:
        return sa.func.typeof(cell).in_(["integer", "real"])


def read_cells(dialect: sa.Dialect, feature_map: FeatureMap, add_step: AddStep) -> dict[str, Expression]:
    """Add the steps that read a row of the table `source`, and return each column's value.

    That is a number, days since 1970 or a category's position. It is NULL for an empty cell or an unknown category.
    """
    letters = _letters_of(reader for reader in feature_map.readers if isinstance(reader, Category))
    database = _SQLite(letters, add_step) if dialect.name == "sqlite" else _PostgreSQL(letters)
    names: dict[object, str] = {}
    readers: list[_Number | _Date | _Category] = []
    for reader in feature_map.readers:
        if (other := names.setdefault(database.identity(reader.column), reader.column)) != reader.column:
            raise Invalid(
                "not_exportable",
                f"{dialect.name} takes {quoted(other)} and {quoted(reader.column)} for the same column. "
                "Rename one, and train again.",
            )
        name = dialect.identifier_preparer.quote_identifier(masked(reader.column))
        cell: Expression = sa.literal_column(f"source.{name}")
        if isinstance(reader, Category):
            readers.append(_Category(database, feature_map, reader, cell))
        elif isinstance(reader, Date):
            readers.append(_Date(database, feature_map, reader, cell))
        else:
            readers.append(_Number(database, feature_map, reader.column, cell))
    texts = add_step("text", (reader.text for reader in readers))
    cells = add_step("cell", (reader.parsed(text) for reader, text in zip(readers, texts, strict=True)))
    values = add_step("input", (reader.value(cell) for reader, cell in zip(readers, cells, strict=True)))
    return dict(zip(feature_map.columns, values, strict=True))


def _is_empty(feature_map: FeatureMap, text: Expression) -> Expression:
    """Return whether the text is an empty cell among numbers or dates."""
    missing = feature_map.conventions.missing.keys if feature_map.conventions else frozenset()
    words = {form.translate(_ASCII_LOWER) for each in missing if len(each) > 1 for form in cases_of(each)}
    is_gap = sa.func.coalesce(sa.func.lower(text), "").in_([masked(gap) for gap in sorted({"", *GAPS, *words})])
    codes = sorted(masked(each) for each in missing if len(each) == 1)
    return is_gap | text.in_(codes) if codes else is_gap


class _Number:
    def __init__(self, database: _PostgreSQL | _SQLite, feature_map: FeatureMap, column: str, cell: Expression) -> None:
        self._database = database
        self._feature_map = feature_map
        self._column = column
        self._cell = cell
        self.text = database.text(cell)

    def parsed(self, text: Expression) -> Expression:
        conventions = self._feature_map.conventions
        word = sa.func.lower(text)
        cases: list[tuple[Expression, Expression]] = [(_is_empty(self._feature_map, text), sa.null())]
        if conventions and self._column in conventions.truth_columns:
            for truth in True, False:
                spellings = [spelling for spelling, meaning in TRUTHS.items() if meaning == truth]
                cases.append((word.in_(spellings), sa.literal(float(truth))))
        span = self._feature_map.ranges.get(self._column)
        least = _NEGLIGIBLE * (min(1.0, max(abs(span.floor), abs(span.ceiling)) or 1.0) if span else 1.0)
        in_seconds = self._feature_map.type_of(self._column) in ("time", "duration")
        return sa.case(*cases, else_=self._database.number(self._cell, text, least, in_seconds))

    def value(self, number: Expression) -> Expression:
        sentinels = self._feature_map.sentinels
        return sa.case((number.in_(sentinels), sa.null()), else_=number) if sentinels else number


class _Date:
    def __init__(
        self, database: _PostgreSQL | _SQLite, feature_map: FeatureMap, reader: Date, cell: Expression
    ) -> None:
        self._database = database
        self._feature_map = feature_map
        self._style = reader.style
        self.text = database.date_text(cell, reader.as_written)

    def parsed(self, text: Expression) -> Expression:
        return sa.case((_is_empty(self._feature_map, text), sa.null()), else_=with_clock(self._database.name, text))

    def value(self, text: Expression) -> Expression:
        days = days_since_1970(self._database.name, text, self._style)
        return sa.case((text.is_(None), sa.null()), days, else_=self._database.error("not an ISO date", text))


class _Category:
    def __init__(
        self, database: _PostgreSQL | _SQLite, feature_map: FeatureMap, reader: Category, cell: Expression
    ) -> None:
        self._database = database
        self._feature_map = feature_map
        self._term = reader
        self._cell = cell
        self.text = database.text(cell)

    def parsed(self, text: Expression) -> Expression:
        return self._database.normalised(text)

    def value(self, text: Expression) -> Expression:
        poll()
        if not self._term.positions:
            return sa.cast(sa.null(), sa.Integer)
        keys = {masked(_decomposed(each)): at for each, at in self._term.positions.items()}
        position: Expression = sa.case(keys, value=self._key(text))
        if exceptions := {masked(each): position_of(self._feature_map, self._term, each) for each in self._odd()}:
            known = {each: sa.null() if at is None else at for each, at in exceptions.items()}
            position = sa.case(known, value=self.text, else_=position)
        return self._database.position(self._cell, position, self._numbers())

    def _key(self, text: Expression) -> Expression:
        """Return the key that `key` gives for the normalised text, but decomposed."""
        stem = sa.func.substr(text, 1, sa.func.length(text, type_=sa.Integer) - 1)
        return sa.case(
            (sa.func.length(text) == 1, text),
            self._database.whole(text),
            (text.like("%."), sa.func.lower(stem)),
            else_=sa.func.lower(text),
        )

    def _odd(self) -> list[str]:
        """Return the spellings for which `_key` may not be enough, and which are therefore looked up as they are.

        These are the values beyond ASCII, where a single letter keeps its case, and the model's `missing_values`.
        """
        odd = {value for value in self._term.values if not value.isascii()}
        letters = {form for each in self._term.positions if len(each) == 1 for form in cases_of(each)}
        odd |= {form for each in letters if not each.isascii() for form in (each, _decomposed(each))}
        if conventions := self._feature_map.conventions:
            missing = {form for each in conventions.missing.keys for form in cases_of(each)}
            odd |= {each for each in missing if key(each) in self._term.positions}
        return sorted(odd)

    def _numbers(self) -> dict[Decimal, int]:
        """Return the position of each number that the service would take for one of the values."""
        numbers = {}
        for each in self._term.positions:
            with suppress(ValueError):
                number = int(each) if each.lstrip("-").isdigit() else float(each)
                at = position_of(self._feature_map, self._term, number)
                if text_of(number) == each and Decimal(each).is_finite() and at is not None:
                    numbers[Decimal(each)] = at
        return numbers


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFKD", text)


def _letters_of(readers: Iterable[Category]) -> dict[str, str]:
    """Return the characters that can stand for a part of some category, each with its normalised form."""
    alphabet = {letter for reader in readers for each in reader.positions for letter in _decomposed(each).lower()}
    if not alphabet:
        return {}
    alphabet |= set(" .,+-0")
    return {letter: plain for letter, plain in _normal_forms().items() if alphabet.issuperset(plain.lower())}


@cache
def _normal_forms() -> dict[str, str]:
    """Return each character that normalising changes, with its new form. ASCII letters keep their case.

    >>> [_normal_forms()[letter] for letter in "Жß\\tＡ"]
    ['ж', 'ss', ' ', 'A']
    """
    forms = {}
    for letter in map(chr, range(0x30000)):  # No later character has a case or a decomposition.
        plain = " " if letter.isspace() else _decomposed(letter)
        if plain != letter or letter.casefold() != letter:
            forms[letter] = "".join(part if part.isascii() else part.casefold() for part in plain)
    return {letter: plain for letter, plain in forms.items() if plain != letter}
