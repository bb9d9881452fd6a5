"""Tables as CSV, Markdown and LaTeX. Users' text is escaped, so that it never acts as a formula or markup."""

import csv
import io
import re
from collections.abc import Iterable

import orjson

from separatrix.tables.parsing.cells import text_of

Rows = Iterable[Iterable[object]]

_LATEX = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "·": r"$\cdot$"}
_NEEDS_CARE = re.compile(r'^[\s=+\-@＝＋－＠]|[,;"\t\r\n]')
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
    output = io.StringIO()
    csv.writer(output).writerow([text if _SIGNED_NUMBER.fullmatch(text) else _inert(text)])
    return output.getvalue().removesuffix("\r\n").encode()


def _inert(value: object) -> object:
    """Put an apostrophe before text that starts like a formula, so that a spreadsheet does not run it.

    Some spreadsheets also start a cell after a semicolon, a tab or a line break, so those places are escaped too.
    """
    if isinstance(value, str):
        return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])", r"\1'", value)
    return text_of(value) if isinstance(value, bool) else value


def as_markdown(header: list[str], rows: Rows) -> str:
    names = [re.sub(r"[\\`*_\[\]<>|&!~$:@]", r"\\\g<0>", " ".join(name.split())) for name in header]
    lines = [names, ["---:"] * len(header), *(map(_short, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(header: list[str], rows: Rows) -> str:
    def escaped(name: str) -> str:
        return re.sub(r"[\\^~<>|\[&%$#_{}·]", lambda mark: _LATEX.get(mark[0], f"\\{mark[0]}"), " ".join(name.split()))

    head, *body = (" & ".join(line) + r" \\" for line in (map(escaped, header), *(map(_short, row) for row in rows)))
    return "\n".join([rf"\begin{{tabular}}{{{'r' * len(header)}}}", head, r"\hline", *body, r"\end{tabular}", ""])


def _short(value: object) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
