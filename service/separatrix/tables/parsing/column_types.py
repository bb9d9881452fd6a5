"""Whether a column holds numbers, dates, categories or free text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from separatrix.common.errors import Invalid, listed
from separatrix.common.schema import Integers, Notice
from separatrix.tables.libraries import pl
from separatrix.tables.parsing.cells import BEYOND_MEASURE, key, read_numbers
from separatrix.tables.parsing.choices import PAIR_OR_DECIMAL, are_choices
from separatrix.tables.parsing.dates import could_be_dates, date_fields, evident_order
from separatrix.tables.parsing.distinct import Distinct
from separatrix.tables.parsing.kinds import (
    MEASURE_START,
    are_joined_words,
    are_mixed_codes,
    are_numeric_codes,
    are_other_periods,
    may_be_numeric_codes,
    measure_kind,
)
from separatrix.tables.parsing.na import without_na
from separatrix.tables.parsing.numbers import ERROR_CELLS, evident_decimal, is_gap
from separatrix.tables.parsing.stacking import map_text, stacked, text_stacks, unstacked
from separatrix.tables.parsing.stray_rows import without_stray_rows
from separatrix.tables.parsing.truths import are_truths
from separatrix.tables.parsing.words import word_counts
from separatrix.tables.source import Source
from separatrix.tables.table import (
    SPREADSHEETS,
    Column,
    ColumnType,
    Decimal,
    Reading,
    Table,
    column_type,
    described,
    folded,
)

SAMPLE = 2_000
_BEYOND_A_DAY = r"^(?:2[5-9]|[3-9]\d|\d{3,}):[0-5]\d:[0-5]\d"
# Digits that a float would lose: a leading zero, or more than it can hold.
LEADING_ZERO = r"^[+-]?0\d+$"
LONG_WHOLE = r"^[+-]?\d{16,}$"


def typed_table(
    columns: list[pl.Series],
    lines: Integers,
    reading: Reading,
    source: Source,
    declared: Mapping[str, ColumnType] | None = None,
) -> Table:
    """Infer the column types and build the table. The columns must be Float64 (finite or null) or String.

    A type that the file has `declared` for a column is final. A truth value then comes as `true` or `false`, a time as
    `HH:MM:SS[.f]`, and a duration as Float64 seconds.
    """
    declared = declared or {}
    if not len(lines):
        raise Invalid("no_rows", "The file has no rows of data. If its only line is data, send header=false.")
    columns, gaps = _tidied(columns)
    columns = [c for c in columns if c.null_count() < len(c) or not c.name.startswith("Unnamed: ")]
    warnings: list[Notice] = []
    # An older model, which did not record how its file was read, may have an error cell as a category.
    if not gaps.isdisjoint(ERROR_CELLS) and (not source.expected or source.expected.reading):
        columns, warnings = _without_error_cells(columns)
    if reading.format in ("delimited", *SPREADSHEETS):
        columns, lines, strays = without_stray_rows(columns, lines, reading, source)
        warnings += strays
    if "NA" in gaps and reading.format in ("delimited", "json", "jsonl", *SPREADSHEETS):
        columns = without_na(columns, source)
    samples = _samples(columns, declared)
    # In a column of choices, 1,3 says nothing of the file's decimal mark.
    choices = [name for name, sample in samples.items() if _has_choices(name, sample, source)]
    declared = {**declared, **dict.fromkeys(choices, "choices")}
    evidence = pl.concat([pl.Series(dtype=pl.String), *(samples[name] for name in samples.keys() - choices)]).unique()
    dates = evidence.filter(could_be_dates(evidence))
    usual = None if choices and reading.format == "delimited" and reading.decimal == "," else reading.decimal
    update = {
        "decimal": source.options.decimal or usual or evident_decimal(evidence),
        "date_order": source.options.date_order or (evident_order(date_fields(dates)) if len(dates) else None),
    }
    reading = reading.model_copy(update=update)
    # The numbers that a format has read already were written with a point.
    decimals: dict[str, Decimal] = {c.name: "." for c in columns if reading.decimal == "," and c.dtype != pl.String}
    typed = [
        (cells, described(cells.name, declared.get(cells.name) or _stored_type(cells), cells.null_count()))
        for cells in columns
    ]
    if not source.expected:  # Otherwise the model has the types.
        for group in text_stacks(columns, declared, SAMPLE):
            texts = [columns[at] for at in group]
            found = _typed(texts, _marked(stacked(texts), gaps), reading, source, decimals)
            for at, pair in zip(group, found, strict=True):
                typed[at] = pair
        for cells, column in typed:
            if column["name"] not in declared and _are_codes(cells):
                column["type"] = "category"
    table = Table(reading, pl.DataFrame([cells for cells, _ in typed]), [column for _, column in typed], lines)
    return replace(table, warnings=warnings, overrides=source.options, decimals=decimals, declared=list(declared))


def retyped(table: Table) -> Table:
    """Infer the column types again, treating the `missing_values` of the table's conventions as empty."""
    if table.matrix is not None or not (table.conventions and table.conventions.missing):
        return table
    emptied = [table.cells(name) for name in table.names]
    changed = [new for new, old in zip(emptied, table.frame, strict=True) if new.null_count() > old.null_count()]
    columns = {column["name"]: column for column in table.columns}
    for cells in changed:
        columns[cells.name] = columns[cells.name] | {"missing": cells.null_count()}
    decimals = dict(table.decimals)
    for positions in text_stacks(changed, set(table.declared)):
        group = [changed[at] for at in positions]
        for cells, column in _typed(group, is_gap(stacked(group)), table.reading, Source(), decimals):
            columns[cells.name] = column | {"type": "category"} if _are_codes(cells) else column
    part = table.part
    if part:
        filled = (columns[cells.name] for cells in changed if cells.count())
        part = replace(part, types=part.types | {column["name"]: column_type(column) for column in filled})
    return replace(table, columns=list(columns.values()), decimals=decimals, part=part)


def _without_error_cells(columns: list[pl.Series]) -> tuple[list[pl.Series], list[Notice]]:
    emptied = map_text(lambda cells: cells.set(cells.is_in(ERROR_CELLS).fill_null(False), None), columns)
    pairs = ((new, old) for new, old in zip(emptied, columns, strict=True) if new is not old)
    counts = {new.name: count for new, old in pairs if (count := new.null_count() - old.null_count())}
    if not counts:
        return columns, []
    message = f"Error cells, such as #DIV/0!, were taken as empty: {sum(counts.values())}, in {listed(counts)}."
    return emptied, [Notice(code="error_cells", message=message)]


def _stored_type(cells: pl.Series) -> ColumnType:
    return "text" if cells.dtype == pl.String else "number"


def _tidied(columns: list[pl.Series]) -> tuple[list[pl.Series], set[str]]:
    """Trim the text cells, and make blank ones null. Also return every spelling of a gap that is among them."""
    gaps: set[str] = set()

    def tidy(cells: pl.Series) -> pl.Series:
        written, codes, _ = Distinct.of(cells)
        values = written.str.strip_chars()
        values = values.set(values == "", None)
        wordlike = values.filter(values.str.contains(r"^[^0-9]{1,13}$|^#"))  # Numbers and long texts are no gaps.
        gaps.update(wordlike.filter(is_gap(wordlike)).unique().to_list())
        return cells if values.equals(written) else values.gather(codes)

    return map_text(tidy, columns), gaps


def _marked(cells: pl.Series, gaps: set[str]) -> pl.Series:
    return cells.is_in(list(gaps)).fill_null(True) if gaps else cells.is_null()


def _flags(marked: pl.Series, columns: int) -> NDArray[np.bool_]:
    """Reshape the booleans of stacked columns into an array with one row for each column."""
    return marked.fill_null(False).to_numpy().reshape(columns, -1)


def _sample(stack: pl.Series, present: NDArray[np.bool_]) -> tuple[pl.Series, list[slice]]:
    """Return an evenly spaced sample of each column's `present` cells, and each column's slice of that sample."""
    chosen = []
    for at, flags in enumerate(present):
        rows = np.flatnonzero(flags)
        chosen.append(rows[:: 1 + len(rows) // SAMPLE] + at * len(flags))
    bounds = accumulate(map(len, chosen), initial=0)
    return stack.gather(np.concatenate(chosen)), [slice(start, stop) for start, stop in pairwise(bounds)]


def _samples(columns: list[pl.Series], declared: Mapping[str, ColumnType]) -> dict[str, pl.Series]:
    """Return a sample of each text column whose type is open."""
    samples: dict[str, pl.Series] = {}
    for group in text_stacks(columns, declared, SAMPLE):
        stack = stacked([columns[at] for at in group])
        sample, spans = _sample(stack, _flags(stack.is_not_null(), len(group)))
        samples |= {columns[at].name: sample[span] for at, span in zip(group, spans, strict=True)}
    return samples


def _has_choices(name: str, sample: pl.Series, source: Source) -> bool:
    if source.expected:
        return folded(name) in source.expected.choices
    if source.options.decimal == ",":
        sample = sample.filter(~sample.str.contains(PAIR_OR_DECIMAL))
    return are_choices(sample.to_list())


def _typed(
    columns: list[pl.Series], marked: pl.Series, reading: Reading, source: Source, decimals: dict[str, Decimal]
) -> Iterator[tuple[pl.Series, Column]]:
    """Yield each text column and its description, as numbers if it has only numbers.

    `marked` flags the gaps of the stacked columns.
    A column of numbers whose decimal mark is not the file's, or in which commas group digits, is added to `decimals`.
    """
    gaps = _flags(marked, len(columns))
    kinds = list(_kinds(*_sample(stacked(columns), ~gaps), reading))
    numeric = [cells for cells, kind in zip(columns, kinds, strict=True) if kind == "number"]
    groups = ([numeric[at] for at in positions] for positions in text_stacks(numeric))
    numbers = {values.name: values for group in groups for values in _as_numbers(group, reading, decimals)}
    for at, (cells, kind) in enumerate(zip(columns, kinds, strict=True)):
        if kind == "time" and cells.str.contains(_BEYOND_A_DAY).any():  # The sample may have missed these.
            kind = "duration"
        missing = cells.null_count() if kind in ("category", "truth", "text") else int(gaps[at].sum())
        # Keep the text if other parts may show that these cells are words: 10% and None can be categories.
        is_unsettled = source.stays_text(cells.name) or (
            missing > cells.null_count() and (source.earlier or gaps[at].all())
        )
        # If a cell is unreadable, keep the text so that the error message can quote it.
        values = numbers.get(cells.name)
        if values is not None and not is_unsettled and values.null_count() == missing:
            cells = values
        yield cells, described(cells.name, kind, missing)


def _as_numbers(columns: list[pl.Series], reading: Reading, decimals: dict[str, Decimal]) -> Iterator[pl.Series]:
    """Yield the numbers of each column, unless a float would lose some of their digits."""
    stack = stacked(columns)
    parsed = read_numbers(stack, reading, len(columns))
    is_inexact = _flags(stack.str.contains(f"{LEADING_ZERO}|{LONG_WHOLE}"), len(columns))
    has_commas = _flags(stack.str.contains(",", literal=True), len(columns))
    for at, values in enumerate(unstacked(parsed.values, columns)):
        mark = parsed.marks.get(at, reading.decimal)
        if mark and (mark != reading.decimal or (mark == "." and has_commas[at].any())):
            decimals[values.name] = mark
        if not is_inexact[at].any():
            yield values


def _are_codes(numbers: pl.Series) -> bool:
    if not numbers.dtype.is_float() or not may_be_numeric_codes(numbers.name, numbers[0]):
        return False
    return are_numeric_codes(numbers.name, numbers.drop_nulls().gather_every(1 + len(numbers) // 100_000).to_numpy())


def _kinds(sample: pl.Series, spans: list[slice], reading: Reading) -> Iterator[ColumnType]:
    """Yield the type of each column, judged from its span of the sample."""
    values, codes, _ = Distinct.of(sample)  # Categories repeat, so each value is examined once.
    parsed = read_numbers(values, reading)
    is_numeric = (parsed.values.is_not_null() | parsed.ambiguous).to_numpy()[codes]
    is_whole = values.str.contains(r"^[+-]?\d+$").to_numpy()[codes]
    has_leading_zero = values.str.contains(LEADING_ZERO).to_numpy()[codes]
    starts_as_measure = values.str.contains(MEASURE_START).to_numpy()[codes]
    is_beyond = values.str.contains(BEYOND_MEASURE).to_numpy()[codes]
    is_date = could_be_dates(values, months=True).to_numpy()[codes]
    words = word_counts(values).to_numpy()[codes]
    texts = values.to_numpy()[codes]

    def kind(span: slice) -> ColumnType:
        count = span.stop - span.start
        numeric = np.flatnonzero(is_numeric[span]) + span.start
        odd = count - len(numeric)
        whole = bool(is_whole[numeric].all())
        if not odd:
            return "category" if whole and has_leading_zero[span].any() else "number"
        if 2 * len(numeric) < count <= 2 * is_date[span].sum() and not are_other_periods(texts[span]):
            return "date"
        is_scale = whole and len(set(texts[numeric])) <= min(20, max(2, len(numeric) / 2))
        if not is_scale and 10 * (odd - is_beyond[span].sum()) < count and is_beyond[span].any():
            return "number"  # However many measurements are under a limit, the others are no categories.
        distinct = set(texts[span])
        if are_truths(map(key, distinct)):
            return "truth"
        if 2 * starts_as_measure[span].sum() >= count and (measure := measure_kind(texts[span].tolist())):
            return measure
        if 2 * len(numeric) >= count:
            # A few typos among measurements must cause an error, but 1, 2, 3, "4+" and 007 are codes.
            if (is_scale and odd >= max(2, count / 10)) or (whole and has_leading_zero[numeric].any()):
                return "category"
            others = texts[span][~is_numeric[span]].tolist()
            return "category" if are_mixed_codes(others, count, whole=whole) else "number"
        length = words[span].sum() / count
        varied = 2 * len(distinct) > count
        are_phrases = length >= 4 or (varied and length >= (1.5 if len(distinct) > 20 else 2.5))
        return "text" if are_phrases or are_joined_words(texts[span].tolist()) else "category"

    return map(kind, spans)
