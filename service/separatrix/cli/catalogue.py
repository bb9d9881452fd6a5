"""Commands that list the stored models, and move names between them."""

from typing import Annotated

import typer

from separatrix.cli import display
from separatrix.cli.arguments import LOCAL, Json, Model, Url, connect

app = typer.Typer()


@app.command()
def rename(
    model: Model,
    name: Annotated[str, typer.Argument(help="The model's new name.")],
    replace: Annotated[bool, typer.Option("--replace", help="Take the name from the model that has it.")] = False,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Name a model. With --replace, callers of that name get this model from now on."""
    with connect(url) as client:
        answer = client.rename(model, name, replace=replace)
    display.raw(answer) if as_json else display.renamed(answer)


@app.command()
def rollback(
    name: Annotated[str, typer.Argument(help="The name that applications call.")],
    version: Annotated[int | None, typer.Option(min=1, help="Go back to this version of its model.")] = None,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Give a name back to the model that had it, or to an earlier version. Another rollback undoes it."""
    with connect(url) as client, display.progress("Rolling back"):
        model = client.rollback(name, version=version)
    display.raw(model) if as_json else display.renamed(model)


@app.command()
def models(url: Url = LOCAL, as_json: Json = False) -> None:
    """List the stored models, newest first."""
    with connect(url) as client:
        items = list(client.models())
    display.raw({"items": items, "next": None}) if as_json else display.models(items)
