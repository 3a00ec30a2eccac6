"""Commands about models. Each imports the numerics only when it runs."""

import json as jsonlib
import tomllib
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Broker, Decimal, Encoding, Json, Name, Store
from evohedra.runners import open_runner
from evohedra.sheets import datasets, imports
from evohedra.sheets.grid import Source
from evohedra.state import files
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.problem import split_pairs

Ignore = Annotated[list[str] | None, Option(help="A column that is no input. May be repeated.")]
Seed = Annotated[int, Option(min=0)]


def fit(
    table: Annotated[Path, Argument(help="A CSV file or workbook.")],
    target: Annotated[str, Option(help="The column to predict.")],
    model: Annotated[
        list[str] | None, Option(help="A family, or all. May be repeated.", show_default="all")
    ] = None,
    setting: Annotated[
        list[str] | None, Option("--set", help="A setting of the family, such as 'layers=[8, 4]'.")
    ] = None,
    test: Annotated[Path | None, Option(help="Another table, to test the final models on.")] = None,
    ignore: Ignore = None,
    folds: int = 5,
    repeats: int = 1,
    criterion: Annotated[str, Option(help="mse, mae, msereg, aic or bic.")] = "mse",
    draw: Annotated[
        Path | None, Option(help="An .svg file for a drawing of the evolved network.")
    ] = None,
    seed: Seed = 0,
    encoding: Encoding = None,
    decimal: Decimal = None,
    json: Json = False,
    broker: Broker = None,
) -> None:
    """Cross-validate model families on a table, side by side."""
    from evohedra.analysis import fitting

    try:
        families = fitting.candidates(model or ["all"], tomllib.loads("\n".join(setting or [])))
    except tomllib.TOMLDecodeError:
        raise InputError(
            "--set takes key=value as in a problem file, with text in quotes."
        ) from None
    validation = {"folds": folds, "repeats": repeats, "criterion": criterion}
    dataset = datasets.read(
        Source.of(table, encoding, decimal), target, ignore or (), seed=seed, models=validation
    )
    other = datasets.read_like(dataset, Source.of(test, encoding, decimal)) if test else None
    with closing(open_runner(broker)) as runner, display.waiting("Cross-validating"):
        found = fitting.compare(dataset, families, other, runner)
    if json:
        print(found.model_dump_json(indent=2, exclude=None if test else {"test"}))
    else:
        print(
            f"{target} from {wording.plural(len(found.inputs), 'input')} and {found.rows:,} rows, "
            f"in {folds} folds:"
        )
        display.table(
            ["model", "CV MSE", "CV R²", *(["test MSE", "test R²"] if test else [])],
            [
                [
                    m.model,
                    *(v for a in (m.cv, m.test) if a for v in (a.mse, a.r2 and round(a.r2, 4))),
                ]
                for m in found.models
            ],
        )
        print(*found.description, *(f"Note: {note}" for note in found.notes), sep="\n")
    if draw:
        if not (drawing := next((m.drawing for m in found.models if m.drawing), None)):
            raise InputError("--draw needs --model evolved-net or evolved-rnn.")
        files.write(draw, drawing.encode())


def models(
    name: Name,
    pin: Annotated[
        str | None, Option(help="Use this listed model from now on, such as 'mlp 6'.")
    ] = None,
    cluster: Annotated[int | None, Option(help="Pin for this cluster only.")] = None,
    unpin: Annotated[bool, Option("--unpin", help="Let cross-validation choose again.")] = False,
    json: Json = False,
    store: Store = None,
) -> None:
    """Show each cluster's members and its ten best models, or pin one."""
    with Campaign.open(name, store) as campaign:
        if pin or unpin:
            campaign.pin(pin, cluster)
            print(
                "From the next generation on, "
                f"{f'{pin} is pinned' if pin else 'nothing is pinned'}."
            )
            return
        views = campaign.models()
    if json:
        print(jsonlib.dumps([view.model_dump() for view in views], indent=2))
    elif not views:
        print("There are no models yet. They come with the second generation.")
    for view in [] if json else views:
        more = (
            f" and {len(view.members) - 8:,} more (all with --json)"
            if len(view.members) > 8
            else ""
        )
        print(f"Cluster {view.number}, {view.objective}: {', '.join(view.members[:8])}{more}")
        rows = [(one.model, one.error, one.rmse, "in use" * one.chosen) for one in view.models]
        display.table(["model", f"CV {view.criterion.upper()}", "CV RMSE", ""], rows)
        print(*(f"Note: {note}" for note in view.notes), sep="\n")


def screen(
    source: Annotated[str, Argument(help="A CSV file or workbook, or a campaign's name.")],
    target: Annotated[
        str | None, Option(help="The column or objective. A column of text is taken as classes.")
    ] = None,
    penalty: Annotated[
        float, Option(help="What each variable must gain, as a share of the target's range.")
    ] = 0.002,
    ignore: Ignore = None,
    seed: Seed = 0,
    encoding: Encoding = None,
    decimal: Decimal = None,
    json: Json = False,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Find the variables that matter, and sort them into tiers."""
    from evohedra.analysis import explaining

    if (path := Path(source)).is_file() or path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
        if not target:
            raise InputError("Name the column to explain with --target.")
        data = datasets.read(
            Source.of(path, encoding, decimal), target, ignore or (), classes=True, seed=seed
        )
        with closing(open_runner(broker)) as runner, display.waiting("Screening"):
            found = explaining.screen(data, runner, penalty)
    else:
        with Campaign.open(source, store, broker) as campaign:
            found = campaign.screen(target, penalty)
    if json:
        print(found.model_dump_json(indent=2))
        return
    if found.selected:
        print(f"Selected for {found.target}: {', '.join(found.selected)}")
        print(
            f"Leave-one-out error: {found.error:.1%} of the range, "
            f"against {found.baseline:.1%} with none."
        )
        display.table(
            ["tier", "up to a penalty of", "variables"],
            [(n, t.penalty, ", ".join(t.variables)) for n, t in enumerate(found.tiers, 1)],
        )
    else:
        print(
            f"Nothing stands out: no selection clearly predicts {found.target} better than its "
            "mean does."
        )
    for note in found.notes:
        print(f"Note: {note}")


def rules(
    name: Name,
    values: Annotated[
        list[str] | None, Argument(help="A point to ask the rules about, as NAME=VALUE pairs.")
    ] = None,
    target: Annotated[
        str | None, Option(help="The objective.", show_default="the first goal")
    ] = None,
    json: Json = False,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Print fuzzy rules that sum up a campaign's results."""
    with Campaign.open(name, store, broker) as campaign:
        problem = campaign.problem
        book = campaign.rules(
            target,
            imports.read_points(problem, Source.typed(split_pairs(values, problem)))
            if values
            else (),
        )
    if json:
        print(book.model_dump_json(indent=2))
        return
    print(
        *book.rules or [f"There are no rules: {book.target} does not vary with anything."], sep="\n"
    )
    if book.rules:
        print(
            f"Made from {book.rows:,} results, with R² {book.r2:.2f} on them. "
            f"The rules cover {book.rows - book.uncovered:,}."
        )
    for note in book.notes:
        print(f"Note: {note}")
    for answer in book.answers:
        print(
            "No rule covers that point."
            if answer is None
            else f"At that point they give {answer:.4g}."
        )
