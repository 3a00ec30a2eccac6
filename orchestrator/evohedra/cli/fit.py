"""Compares model families on a table."""

import tomllib
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from evohedra.cli import display
from evohedra.cli.options import Broker, Decimal, Encoding, Ignore, Json, Page, Seed
from evohedra.runners import open_runner
from evohedra.state import files
from evohedra.tables.source import Source
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.families import Evolved
from evohedra_schemas.findings import Accuracy, Comparison


def fit(
    table: Annotated[Path, Argument(help="A spreadsheet with one experiment in each row.")],
    target: Annotated[str, Option(help="The column to predict.")],
    model: Annotated[
        list[str] | None,
        Option(
            help="A family of models to try, such as `gp` or `fuzzy`. Repeat it for several.",
            show_default="all",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", help="A setting of the family, such as `'layers=[8, 4]'`."),
    ] = None,
    test: Annotated[
        Path | None, Option(help="Another spreadsheet, on which the final models are tested.")
    ] = None,
    ignore: Ignore = None,
    folds: Annotated[
        int,
        Option(help="Split the rows into this many parts. Each is predicted from the others."),
    ] = 5,
    repeats: Annotated[int, Option(help="How many times the rows are split anew.")] = 1,
    criterion: Annotated[
        str,
        Option(help="The measure of error that ranks the models: mse, mae, msereg, aic or bic."),
    ] = "mse",
    draw: Annotated[
        Path | None, Option(help="An .svg file for a drawing of the evolved network.")
    ] = None,
    seed: Seed = 0,
    encoding: Encoding = None,
    decimal: Decimal = None,
    page: Page = None,
    as_json: Json = False,
    broker: Broker = None,
) -> None:
    """Find out which kind of model predicts a column of a spreadsheet best.

    Each model is tested on rows that it did not learn from, which is called cross-validation.
    """
    # Imported here, so that the other commands start without the numerics.
    from evohedra.analysis import fitting
    from evohedra.drafts import datasets

    families = fitting.candidates(model or ["all"], _parse_settings(settings or []))
    if draw and not any(isinstance(family, Evolved) for family in families):
        raise InputError("--draw needs --model evolved-net or evolved-rnn.")
    validation = {"folds": folds, "repeats": repeats, "criterion": criterion}
    source = Source.of(table, encoding, decimal, page)
    dataset = datasets.read(source, target, ignore or (), seed=seed, models=validation)
    test_set = datasets.read_like(dataset, Source.of(test, encoding, decimal)) if test else None
    with closing(open_runner(broker)) as runner, display.spinner("Testing the models") as spinner:
        comparison = fitting.compare(
            dataset,
            families,
            test_set,
            runner,
            lambda done, total: spinner.update(f"Tested {done} of {total} models."),
        )

    if as_json:
        print(comparison.model_dump_json(indent=2, exclude=None if test else {"test"}))
    else:
        inputs = wording.plural(len(comparison.inputs), "input")
        print(f"{target} from {inputs} and {comparison.rows:,} rows, in {folds} folds:")
        _print_comparison(comparison)
    if draw:
        drawings = [tried.drawing for tried in comparison.models if tried.drawing]
        if not drawings:
            raise InputError(f"{draw} was not written, since no evolved network was fitted.")
        files.write(draw, drawings[0].encode())


def _parse_settings(lines: list[str]) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError:
        raise InputError(
            "--set takes key=value as in a problem file, with text in quotes."
        ) from None


def _print_comparison(comparison: Comparison) -> None:
    header = ["model", "mean squared error", "R²"]
    if comparison.test:
        header += ["mean squared error on --test", "R² on --test"]
    rows = [
        [tried.model, *_accuracy_cells(tried.cv), *_accuracy_cells(tried.test)]
        for tried in comparison.models
    ]
    display.table(header, rows)
    print("The best model is first. Each was tested on rows that it did not learn from.")
    print("An R² of 1 is perfect, and 0 is no better than guessing the average.")
    for line in comparison.description:
        print(line)
    display.notes(comparison.notes)


def _accuracy_cells(accuracy: Accuracy | None) -> list[float | None]:
    if accuracy is None:
        return []
    r2 = None if accuracy.r2 is None else round(accuracy.r2, 4)
    return [accuracy.mse, r2]
