"""Commands that show what a model does, and how well."""

from typing import Annotated, Any

import typer

from separatrix.cli import display
from separatrix.cli.arguments import LOCAL, Fields, File, Json, Model, PlaneLabel, Target, Threshold, Url, connect, form

app = typer.Typer()


@app.command()
def effects(
    model: Model,
    column: Annotated[str | None, typer.Option(help="Show this column's effect at each of its values.")] = None,
    label: PlaneLabel = None,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Show what a model does with each column."""
    with connect(url) as client:
        answer = client.effects(model, label)
    if column is not None:
        answer["terms"] = [term for term in answer["terms"] if column in term["columns"]]
        if not answer["terms"]:
            raise typer.BadParameter(f"No effect is listed for {column!r}. Leave out --column to see the columns.")
    if as_json:
        display.raw(answer)
    elif column is None:
        display.effects(answer)
    else:
        display.shapes(answer)


@app.command()
def trace(
    model: Model,
    offset: Annotated[int, typer.Option(help="Steps to skip.")] = 0,
    limit: int = 50,
    label: PlaneLabel = None,
    metrics: Annotated[bool, typer.Option("--metrics", help="Add the loss and mistakes after each step.")] = False,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Show a page of a model's updates."""
    from separatrix.client import path_of

    with connect(url) as client:
        query = {"offset": offset, "limit": limit, "label": label, "metrics": metrics}
        page = client.request("GET", path_of(model, "/trace"), query).json()
    display.raw(page) if as_json else display.trace(page)


@app.command()
def evaluate(
    model: Model,
    file: File,
    target: Target = None,
    threshold: Threshold = None,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Add the figures of each slice of a column.")] = None,
    against: Annotated[str | None, typer.Option(metavar="MODEL", help="Compare another model on these rows.")] = None,
    field: Fields = None,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Score a model on a labelled file."""
    fields: dict[str, Any] = {"target": target, "threshold": threshold, "by": by, "against": against} | form(field)
    with connect(url) as client, display.progress("Evaluating"):
        report = client.evaluate(model, file, **fields)
    display.raw(report) if as_json else display.evaluation(report, model, against)


@app.command()
def drift(model: Model, file: File, field: Fields = None, url: Url = LOCAL, as_json: Json = False) -> None:
    """Compare a file's rows with the training rows. Exit with 1 if they have drifted, and with 4 if refused."""
    with connect(url, refused=4) as client, display.progress("Comparing"):
        answer = client.drift(model, file, **form(field))
    display.raw(answer) if as_json else display.drift(answer)
    raise typer.Exit(int(answer["drifted"]))
