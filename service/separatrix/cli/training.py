"""Commands that make a model, or a new version of one."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from separatrix.cli import display
from separatrix.cli.arguments import LOCAL, Fields, File, Json, Model, Name, Target, Url, connect, form, pairs

if TYPE_CHECKING:
    from separatrix.client import Client
    from separatrix.client.answers import Effects, ModelView

app = typer.Typer()

Recall = Annotated[float | None, typer.Option(help="Set the threshold to find this share of the positives.")]
Precision = Annotated[
    float | None, typer.Option(help="Set the threshold so that this share of the flagged rows is positive.")
]
Costs = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="FP FN", help="Set the threshold by the costs of a false positive and a false negative."),
]


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


def _direction(item: str) -> tuple[str, str]:
    column, _, direction = item.rpartition("=")  # A column's name may hold an equals sign.
    if not column or direction not in ("increasing", "decreasing"):
        raise typer.BadParameter(f"{item!r} is not COLUMN=increasing or COLUMN=decreasing.", param_hint="--monotone")
    return column, direction


def _threshold(
    probability: float | None, recall: float | None, precision: float | None, costs: tuple[float, float] | None
) -> float | dict[str, Any] | None:
    """Return the API's field `threshold`."""
    goals = {
        "recall": recall,
        "precision": precision,
        "costs": costs and {"false_positive": costs[0], "false_negative": costs[1]},
    }
    goal = {name: value for name, value in goals.items() if value is not None}
    if len(goal) + (probability is not None) > 1:
        raise typer.BadParameter("Give only one of --threshold, --recall, --precision and --costs.")
    return goal or probability


def _effects_to_show(client: "Client", model: "ModelView") -> "Effects | None":
    """Fetch the effects, or return None to show weights instead: for a small, plain model, or one with no effects."""
    from separatrix.client import ServiceError

    is_plain = model["features"] == [column["name"] for column in model["columns"]]
    is_for_decisions = "selection" in model or "threshold" in model
    if is_for_decisions or not is_plain or len(model["features"]) > display.LONGEST_VECTOR:
        with suppress(ServiceError):
            return client.effects(model)
    return None


@app.command()
def train(
    file: File,
    target: Target = None,
    like: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Train as this model was trained, except for what is given.")
    ] = None,
    reset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="A field not to take from --like, such as threshold.")
    ] = None,
    algorithm: Annotated[str | None, typer.Option("--algorithm", "-a", help="By default auto.")] = None,
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", metavar="NAME=VALUE", help="As in max_epochs=50.")
    ] = None,
    monotone: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=WAY", help="The probability is only increasing, or decreasing, in this column."),
    ] = None,
    name: Name = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A column to leave out. Repeat it for more.")] = None,
    missing_values: Annotated[
        list[str] | None, typer.Option(help="A spelling of an empty cell, such as -999. Repeat it for more.")
    ] = None,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Measure the accuracy on new rows, as auto always does.")
    ] = False,
    group_column: Annotated[str | None, typer.Option(help="Rows that share its value share a fold.")] = None,
    time_column: Annotated[
        str | None, typer.Option(help="The column that says when each row arose. By default it is found from the data.")
    ] = None,
    no_time_column: Annotated[
        bool, typer.Option("--no-time-column", help="Validate without regard to dates or to the order of the rows.")
    ] = False,
    positive_label: Annotated[
        str | None, typer.Option(help="Of two classes, the one to find. By default the one that sorts last.")
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="Give the positive class from this probability on.")] = None,
    recall: Recall = None,
    precision: Precision = None,
    costs: Costs = None,
    field: Fields = None,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Train a model on a file."""
    if no_time_column and time_column is not None:
        raise typer.BadParameter("Give either --time-column or --no-time-column.")
    if reset and like is None:
        raise typer.BadParameter("--reset is for the fields of --like. Give that too, or leave it out.")
    options = {key: _json_or_text(value) for key, value in pairs(option)}
    if monotone:
        options["monotone"] = dict(map(_direction, monotone))
    fields: dict[str, Any] = {
        "target": target,
        "name": name,
        "ignore": ignore,
        "missing_values": missing_values,
        "cross_validate": cross_validate or None,
        "group_column": group_column,
        "time_column": False if no_time_column else time_column,
        "positive_label": positive_label,
        "threshold": _threshold(threshold, recall, precision, costs),
        "algorithm": algorithm or (None if like else "auto"),
        "options": options or (None if like else {}),
    }
    with connect(url) as client, display.progress("Training") as report:
        model = client.train(file, like=like, reset=reset or (), progress=report, **fields | form(field))
        shown = None if as_json else _effects_to_show(client, model)
    display.raw(model) if as_json else display.model(model, shown)


@app.command("threshold")
def set_threshold(
    model: Model,
    probability: Annotated[float | None, typer.Argument(help="Give the positive class from this one on.")] = None,
    recall: Recall = None,
    precision: Precision = None,
    costs: Costs = None,
    default: Annotated[bool, typer.Option("--default", help="Go back to a half.")] = False,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Give a model another threshold. It makes a new version with the same weights."""
    if default + sum(each is not None for each in (probability, recall, precision, costs)) != 1:
        raise typer.BadParameter("Give one of a probability, --recall, --precision, --costs and --default.")
    with connect(url) as client, display.progress("Setting the threshold"):
        answer = client.set_threshold(model, _threshold(probability, recall, precision, costs))
    display.raw(answer) if as_json else display.new_threshold(answer)


@app.command()
def learn(
    model: Model,
    file: File,
    target: Target = None,
    key: Annotated[str | None, typer.Option(help="An Idempotency-Key: a repeat with it changes nothing.")] = None,
    field: Fields = None,
    url: Url = LOCAL,
    as_json: Json = False,
) -> None:
    """Teach a model the labelled rows of a file."""
    fields: dict[str, Any] = {"target": target, "key": key} | form(field)
    with connect(url) as client, display.progress("Learning"):
        answer = client.learn(model, file, minimal=not as_json, **fields)
    display.raw(answer) if as_json else display.learned(answer)
