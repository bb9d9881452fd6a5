"""The `separatrix` command."""

import io
import sys

import typer

from separatrix.cli import catalogue, exporting, predicting, reviewing, serving, training

app = typer.Typer(
    help="Train, serve and explain linear classifiers.",
    epilog="Exit codes: 0 done, 1 refused by the service, 2 wrong usage, 3 no server. "
    "drift alone exits with 1 if the rows have drifted, and with 4 if it is refused.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(serving.app)
app.add_typer(training.app)
app.add_typer(predicting.app)
app.add_typer(reviewing.app)
app.add_typer(catalogue.app)
app.add_typer(exporting.app)


@app.callback()
def _write_utf8() -> None:
    # On Windows, redirected output is in a code page that lacks most characters.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
