"""Tables as CSV, Markdown and LaTeX. Users' text is escaped, so that it never acts as a formula or markup."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson

from separatrix.common.writing import Fields
from separatrix.tables.parsing.cells import text_of

Rows = Iterable[Iterable[object]]

_LATEX = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "·": r"$\cdot$"}
_LATEX |= {"≤": r"$\le$", "Σ": r"$\Sigma$", "α": r"$\alpha$"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}
_NEEDS_CARE = re.compile(r'^[\s=+\-@＝＋－＠]|[,;"\t\r\n]')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
# For each byte, these say whether a cell may need care if it starts with the byte, and if it has the byte anywhere.
_MAY_START_FORMULA = np.array([code > 127 or bool(_NEEDS_CARE.match(chr(code))) for code in range(256)])
_IS_SEPARATOR = np.array([bool(_NEEDS_CARE.search(f"a{chr(code)}")) for code in range(256)])
_SIGNED_NUMBER = re.compile(r"[+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?")


def as_csv(header: list[str], rows: Rows) -> str:
    """
    >>> as_csv(["label"], [["=1+1"], [-1]]).split()
    ['label', "'=1+1", '-1']
    """
    output = io.StringIO()
    writer = csv.writer(output)
    if header:
        writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return output.getvalue()


def csv_field(value: object) -> bytes:
    """Return one JSON value as a field of CSV. A number with a sign is no formula, so it stays as it was written.

    >>> [csv_field(value) for value in ("007", "-1.50", "-1+1", "a,b", None)]
    [b'007', b'-1.50', b"'-1+1", b'"a,b"', b'']
    """
    if value is None:
        return b""
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    if not _NEEDS_CARE.search(text):
        return text.encode()
    if not _SIGNED_NUMBER.fullmatch(text):
        text = str(_inert(text))
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text).encode()


def csv_fields(cells: list[Any]) -> Fields:
    """Return the `csv_field` of each cell. Most text needs no care, which is found for the whole column at once."""
    try:
        text = "\0".join([*("" if cell is None else cell for cell in cells), ""] if None in cells else [*cells, ""])
    except TypeError:
        return Fields.of(list(map(csv_field, cells)))
    codes = np.frombuffer(encoded := text.encode(), np.uint8)
    stops = np.flatnonzero(codes == 0)
    if len(stops) > len(cells):
        return Fields.of(list(map(csv_field, cells)))
    starts = np.append(0, stops[:-1] + 1)
    # A minus sign needs no care before digits, which may have one point among them.
    others = np.append(0, np.cumsum((codes < ord("0")) | (codes > ord("9")), dtype=np.int32))
    points = np.append(0, np.cumsum(codes == ord("."), dtype=np.int32))
    point_counts = points[stops] - points[starts]
    is_negative = (codes[starts] == ord("-")) & (others[stops] - others[starts] == 1 + point_counts)
    is_negative &= (point_counts <= 1) & (codes[stops - 1] >= ord("0"))
    is_suspect = _MAY_START_FORMULA[codes[starts]] & ~is_negative
    is_suspect[np.searchsorted(stops, np.flatnonzero(_IS_SEPARATOR[codes]))] = True
    rows = np.flatnonzero(is_suspect)
    careful = Fields.of([csv_field(cells[row]) for row in rows.tolist()])
    return Fields(encoded, starts[:, None], stops[:, None]).replaced(rows, careful)


def _inert(value: object) -> object:
    """Put an apostrophe before text that starts like a formula, so that a spreadsheet does not run it.

    Some spreadsheets also start a cell after a semicolon, a tab or a line break, so those places are escaped too.
    """
    if isinstance(value, str):
        return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])", r"\1'", value)
    return text_of(value) if isinstance(value, bool) else value


def as_markdown(header: list[str], rows: Rows) -> str:
    lines = [map(_markdown, header), ["---:"] * len(header), *(map(_markdown, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(header: list[str], rows: Rows) -> str:
    head, *body = (" & ".join(map(_latex, line)) + r" \\" for line in (header, *rows))
    return "\n".join([rf"\begin{{tabular}}{{{'r' * len(header)}}}", head, r"\hline", *body, r"\end{tabular}", ""])


def csv_notes(notes: dict[str, str]) -> str:
    return as_csv([], notes.items())


def markdown_notes(notes: dict[str, str]) -> str:
    return "".join(f"- {_markdown(name)}: {_markdown(text)}\n" for name, text in notes.items())


def latex_notes(notes: dict[str, str]) -> str:
    items = (rf"\item {_latex(name)}: {_latex(text)}" for name, text in notes.items())
    return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}", ""])


def _markdown(value: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&!~$:@]", r"\\\g<0>", _short(value))


def _latex(value: object) -> str:
    return "".join(_LATEX.get(mark, mark) for mark in _short(value))


def _short(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    return "" if value is None else text_of(value) if isinstance(value, bool) else " ".join(str(value).split())
