"""Commands that export a model as a plot, a report, a query or a file, and the command that imports one."""

from pathlib import Path
from typing import Annotated

import typer

from separatrix.cli import display
from separatrix.cli.arguments import LOCAL, Json, Model, Name, PlaneLabel, Url, connect, deliver, format_of

app = typer.Typer()


@app.command()
def plot(
    model: Model,
    output: Annotated[Path, typer.Option(dir_okay=False, help="A .png or .svg file.")],
    kind: Annotated[
        str, typer.Option(help="effects, roc, precision_recall, calibration, boundary, learning or weights.")
    ] = "effects",
    column: Annotated[str | None, typer.Option(help="Draw the effect of this column alone.")] = None,
    label: PlaneLabel = None,
    step: Annotated[int | None, typer.Option(help="Draw the state after this step of the trace.")] = None,
    url: Url = LOCAL,
) -> None:
    """Draw a model's effects, its cross-validation or its training."""
    format = format_of(output, "png", "svg")
    with connect(url) as client, display.progress("Drawing"):
        image = client.plot(model, kind, format=format, column=column, label=label, step=step)
    deliver(image, output)


@app.command()
def report(
    model: Model,
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the report to this .html file.")] = None,
    url: Url = LOCAL,
) -> None:
    """Write one HTML file that tells a reviewer how a model was made, and what it does."""
    if output:
        format_of(output, "html", "htm")
    with connect(url) as client, display.progress("Writing the report"):
        page = client.report(model)
    deliver(page.encode(), output)


@app.command()
def sql(
    model: Model,
    table: Annotated[str, typer.Option(help="A table or view that has the model's columns.")] = "data",
    schema: Annotated[str | None, typer.Option(help="The table's schema, if it needs one.")] = None,
    dialect: Annotated[str, typer.Option(help="sqlite or postgresql.")] = "sqlite",
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the query to this file.")] = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add the three leading reasons of each row.")] = False,
    url: Url = LOCAL,
) -> None:
    """Print a SELECT that scores a table inside your database."""
    with connect(url) as client:
        query = client.sql(model, table=table, schema=schema, dialect=dialect, reasons=reasons)
    deliver(query.encode(), output)


@app.command()
def export(
    model: Model,
    output: Annotated[Path, typer.Option(dir_okay=False, help="A .json file for a snapshot, or an .onnx file.")],
    probabilities: Annotated[bool, typer.Option("--probabilities", help="For ONNX: add this output.")] = False,
    version: Annotated[int | None, typer.Option(min=1, help="For a snapshot: the model as it stood then.")] = None,
    url: Url = LOCAL,
) -> None:
    """Save a model as a snapshot or as ONNX."""
    is_onnx = format_of(output, "json", "onnx") == "onnx"
    if probabilities and not is_onnx:
        raise typer.BadParameter("--probabilities is for ONNX. A snapshot always holds the whole model.")
    if version is not None and is_onnx:
        raise typer.BadParameter("--version is for a snapshot. Import that, and export the new model as ONNX.")
    with connect(url) as client:
        if is_onnx:
            content = client.onnx(model, probabilities=probabilities)
        else:
            content = client.snapshot(model, version=version)
    deliver(content, output)


@app.command("import")
def import_model(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A snapshot, as export saves it.")],
    name: Name = None,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Store a snapshot as a new model."""
    with connect(url) as client:
        model = client.import_model(file, name=name)
    display.raw(model) if as_json else display.models([model])
