"""Commands that talk to a running service."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from separatrix.cli import display

if TYPE_CHECKING:
    from separatrix.client import Client

app = typer.Typer()

Model = Annotated[str, typer.Argument(help="A model's id or name.")]
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, xlsx, Parquet, JSON, LIBSVM or .npz.")]
Target = Annotated[str | None, typer.Option(help="The column of labels: a name, first or last.")]
Url = Annotated[
    str, typer.Option(envvar="SEPARATRIX_URL", help="The service. Its key is read from SEPARATRIX_API_KEY.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the API's own answer.")]
Fields = Annotated[
    list[str] | None,
    typer.Option("--field", "-f", metavar="NAME=VALUE", help="Any other field of the API, as in delimiter=';'."),
]
_LOCAL = "http://localhost:8000"


@contextmanager
def _client(url: str) -> Iterator["Client"]:
    from separatrix.client import Client, ServiceError, Unreachable

    try:
        with Client(url) as client:
            yield client
    except ServiceError as error:
        display.complain(f"Error: {error}")
        raise typer.Exit(3 if isinstance(error, Unreachable) else 1) from None


def _pairs(items: list[str] | None) -> Iterator[tuple[str, str]]:
    for item in items or []:
        name, equals, value = item.partition("=")
        if not equals:
            raise typer.BadParameter(f"{item!r} is not NAME=VALUE.")
        yield name, value


def _form(items: list[str] | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in _pairs(items):
        fields.setdefault(name, []).append(value)
    return fields


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


@app.command()
def train(
    file: File,
    target: Target = None,
    algorithm: Annotated[str, typer.Option("--algorithm", "-a")] = "auto",
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", metavar="NAME=VALUE", help="As in max_epochs=50.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Works wherever the model's id does.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A column to leave out. Repeat it for more.")] = None,
    missing_values: Annotated[
        list[str] | None, typer.Option(help="A spelling of an empty cell, such as -999. Repeat it for more.")
    ] = None,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Measure the accuracy on new rows, as auto always does.")
    ] = False,
    group_column: Annotated[str | None, typer.Option(help="Rows that share its value share a fold.")] = None,
    field: Fields = None,
    url: Url = _LOCAL,
    as_json: Json = False,
) -> None:
    """Train a model on a file."""
    options = {key: _json_or_text(value) for key, value in _pairs(option)}
    fields: dict[str, Any] = {
        "target": target,
        "name": name,
        "ignore": ignore,
        "missing_values": missing_values,
        "cross_validate": cross_validate or None,
        "group_column": group_column,
        "algorithm": algorithm,
        "options": options,
    }
    with _client(url) as client, display.progress("Training") as report:
        model = client.train(file, progress=report, **fields | _form(field))
    display.raw(model) if as_json else display.model(model)


@app.command()
def predict(
    model: Model,
    file: File,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, a line for each row.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Print JSON with each feature's term of the score.")
    ] = False,
    field: Fields = None,
    url: Url = _LOCAL,
    as_json: Json = False,
) -> None:
    """Predict the rows of a file."""
    from separatrix.client import path_of
    from separatrix.client.payloads import unlabelled

    if csv and (explain or as_json):
        raise typer.BadParameter("--csv goes with neither --explain nor --json.")
    if not csv:
        with _client(url) as client, display.progress("Predicting"):
            answer = client.predict(model, file, explain=explain, **_form(field))
        display.raw(answer) if as_json or explain else display.predictions(answer)
        return
    with _client(url) as client, display.progress("Predicting"), unlabelled(file, _form(field)) as body:
        response = client.request("POST", path_of(model, "/predict"), **body | {"headers": {"Accept": "text/csv"}})
    sys.stdout.buffer.write(response.content)
    if codes := response.headers.get("separatrix-warnings"):
        display.complain(f"Warning: {codes}. Run it without --csv for the details.")


@app.command()
def trace(
    model: Model,
    offset: Annotated[int, typer.Option(help="Steps to skip.")] = 0,
    limit: int = 50,
    label: Annotated[str | None, typer.Option(help="The hyperplane. By default the first.")] = None,
    metrics: Annotated[bool, typer.Option("--metrics", help="Add the loss and mistakes after each step.")] = False,
    url: Url = _LOCAL,
    as_json: Json = False,
) -> None:
    """Show a page of a model's updates."""
    from separatrix.client import path_of

    with _client(url) as client:
        query = {"offset": offset, "limit": limit, "label": label, "metrics": metrics}
        page = client.request("GET", path_of(model, "/trace"), query).json()
    display.raw(page) if as_json else display.trace(page)


@app.command()
def evaluate(
    model: Model, file: File, target: Target = None, field: Fields = None, url: Url = _LOCAL, as_json: Json = False
) -> None:
    """Score a model on a labelled file."""
    with _client(url) as client, display.progress("Evaluating"):
        report = client.evaluate(model, file, **{"target": target} | _form(field))
    display.raw(report) if as_json else display.evaluation(report)


@app.command()
def models(url: Url = _LOCAL, as_json: Json = False) -> None:
    """List the stored models, newest first."""
    with _client(url) as client:
        items = list(client.models())
    display.raw({"items": items, "next": None}) if as_json else display.models(items)
