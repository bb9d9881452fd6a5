"""Writing to a terminal: tables, warnings, progress, and text that is safe to print."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from separatrix.client.answers import Notice

MOST_ROWS = 10
LONGEST_VECTOR = 6


def raw(answer: object) -> None:
    print(indented(answer).decode())


def indented(answer: object) -> bytes:
    """Return JSON in printable ASCII. The json module indents in Python, which takes seconds for many rows.

    >>> indented("é\\x7f")
    b'"\\\\u00e9\\\\u007f"'
    """
    from pydantic_core import to_json

    return to_json(answer, indent=2, ensure_ascii=True).replace(b"\x7f", rb"\u007f")


def document(content: bytes) -> None:
    """Write content to standard output: unchanged to a pipe, and with control characters replaced on a terminal."""
    if sys.stdout.isatty():
        print(*map(printable, content.decode().splitlines()), sep="\n")
    else:
        sys.stdout.buffer.write(content)


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done: bar.update(task, completed=done, total=1 if done else None)


def warn(warnings: list[Notice]) -> None:
    for warning in warnings:
        complain(f"Warning: {warning['message']}")


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Cells are only padded, never cut or wrapped, so even a hundred thousand rows print quickly."""
    columns = map(_padded, zip(header, *rows, strict=True))
    print("\n" + "\n".join(map(str.rstrip, map("  ".join, zip(*columns, strict=True)))))


def _padded(column: Sequence[object]) -> list[str]:
    """Return the heading, a rule and the cells, all of one width. Numbers go to the right."""
    texts = list(map(printable, column))
    lengths = list(map(len if "".join(texts).isascii() else _cell_length, texts))
    width = max(lengths)
    pad = str.ljust if {int, float}.isdisjoint(map(type, column[1:])) else str.rjust
    padded = [pad(text, width + len(text) - length) for text, length in zip(texts, lengths, strict=True)]
    return [padded[0], ("-" if texts[0] else " ") * width, *padded[1:]]


def _cell_length(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)


def printable(value: object) -> str:
    """
    >>> printable([0.123456, 2.0]), printable("a\\x1b[2J")
    ('0.1235, 2', 'a\ufffd[2J')
    """
    if isinstance(value, list):
        return ", ".join(map(printable, value[:LONGEST_VECTOR])) + ", …" * (len(value) > LONGEST_VECTOR)
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else "".join("\ufffd" if unicodedata.category(c) == "Cc" else c for c in text)


def rounded(effect: float, digits: int = 3) -> float:
    """Keep significant digits. Fixed decimals would hide the small scores of some algorithms."""
    return float(f"{effect:.{digits}g}")


def shown_value(value: float | str | list[float | str]) -> str:
    """
    >>> shown_value([125000.4, 0.123456, "red"])
    '125000, 0.1235, red'
    """
    if isinstance(value, list):
        return ", ".join(map(shown_value, value))
    return f"{value:.0f}" if isinstance(value, float) and 1e4 <= abs(value) < 1e15 else printable(value)
