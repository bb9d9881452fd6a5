"""The command that predicts the rows of a file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from separatrix.cli import display
from separatrix.cli.arguments import LOCAL, Fields, File, Json, Model, Threshold, Url, connect, deliver, form, format_of

app = typer.Typer()


@app.command()
def predict(
    model: Model,
    file: File,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, a line for each row.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each row's reasons: the leading three in CSV, or else all as JSON.")
    ] = False,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add each row's three leading reasons to the table, in words.")
    ] = False,
    include: Annotated[
        list[str] | None,
        typer.Option(help="A column to copy, in place of the ids. Repeat it for more."),
    ] = None,
    threshold: Threshold = None,
    output: Annotated[Path | None, typer.Option(dir_okay=False, help="Write to this .csv or .json file.")] = None,
    field: Fields = None,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Predict the rows of a file."""
    if csv and as_json:
        raise typer.BadParameter("Give either --csv or --json.")
    if output and output.exists() and output.samefile(file):
        raise typer.BadParameter("It would replace the file to predict. Name another.", param_hint="--output")
    if output and not (csv or as_json):
        csv = format_of(output, "csv", "json") == "csv"
    fields: dict[str, Any] = {"explain": explain or reasons, "include": include, "threshold": threshold} | form(field)
    if csv:
        with connect(url) as client, display.progress("Predicting"):
            content, codes = client.predict_csv(model, file, **fields)
        deliver(content, output)
        if codes:
            display.complain(f"Warning: {', '.join(codes)}. Run it without --csv and --output for the details.")
        return
    with connect(url) as client, display.progress("Predicting"):
        answer = client.predict(model, file, **fields)
        positives = [plane["label"] for plane in client.model(answer["model_id"])["hyperplanes"]] if reasons else []
    if output:
        deliver(display.indented(answer), output)
        display.warn(answer["warnings"])
    elif as_json or (explain and not reasons):
        display.raw(answer)
    else:
        display.predictions(answer, positives)
