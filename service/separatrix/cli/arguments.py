"""The arguments that several commands share, and helpers that interpret them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from separatrix.cli import display

if TYPE_CHECKING:
    from separatrix.client import Client

LOCAL = "http://localhost:8000"

Model = Annotated[str, typer.Argument(help="A model's id or name.")]
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, xlsx, Parquet, JSON, LIBSVM or .npz.")]
Target = Annotated[str | None, typer.Option(help="The column of labels: a name, first or last.")]
Name = Annotated[str | None, typer.Option(help="Works wherever the model's id does.")]
PlaneLabel = Annotated[str | None, typer.Option(help="The class whose hyperplane to show. By default the first.")]
Threshold = Annotated[
    float | None, typer.Option(help="Give the positive class from this probability on, whatever the model's threshold.")
]
Url = Annotated[
    str, typer.Option(envvar="SEPARATRIX_URL", help="The service. Its key is read from SEPARATRIX_API_KEY.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the API's own answer.")]
Fields = Annotated[
    list[str] | None,
    typer.Option("--field", "-f", metavar="NAME=VALUE", help="Any other field of the API, as in delimiter=';'."),
]


@contextmanager
def connect(url: str, refused: int = 1) -> Iterator["Client"]:
    """Yield a client whose errors end the command. `refused` is the exit code if the service refuses."""
    # httpx tries to import a command line of its own, which takes longer than the rest of it. This refuses that import.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from separatrix.client import Client, ServiceError, Unreachable

    try:
        with Client(url) as client:
            yield client
    except ServiceError as error:
        display.complain(f"Error: {error}")
        raise typer.Exit(3 if isinstance(error, Unreachable) else refused) from None


def pairs(items: list[str] | None) -> Iterator[tuple[str, str]]:
    for item in items or []:
        name, equals, value = item.partition("=")
        if not equals:
            raise typer.BadParameter(f"{item!r} is not NAME=VALUE.")
        yield name, value


def form(items: list[str] | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs(items):
        fields.setdefault(name, []).append(value)
    return fields


def format_of(output: Path, *formats: str) -> str:
    """Return the one of `formats` that the file's name ends in."""
    suffix = output.suffix.lower().removeprefix(".")
    if suffix not in formats:
        raise typer.BadParameter(f"End its name in .{' or .'.join(formats)}.", param_hint="--output")
    return suffix


def deliver(content: bytes, output: Path | None) -> None:
    """Write the content to the file, or else to standard output."""
    if output is None:
        display.document(content)
        return
    try:
        output.write_bytes(content)
    except OSError as error:
        raise typer.BadParameter(f"Cannot write {str(output)!r}: {error.strerror}.", param_hint="--output") from None
    display.complain(f"Wrote {output}")
