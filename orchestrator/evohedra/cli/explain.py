"""Commands that explain results: which variables matter, and by which rules."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.api.local import Local
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.connecting import ComputingClient
from evohedra.cli.options import Decimal, Encoding, Ignore, Json, Name, Page, Seed
from evohedra.client import Client
from evohedra.runners.base import Runner
from evohedra.runners.local import LocalRunner
from evohedra.sheets import recipes
from evohedra.tables.source import Source
from evohedra_schemas.errors import InputError
from evohedra_schemas.findings import RuleBook, Screening
from evohedra_schemas.pairs import split_pairs

SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


def screen(
    client: ComputingClient,
    source: Annotated[str, Argument(help="A spreadsheet, or the name of a campaign.")],
    target: Annotated[
        str | None,
        Option(help="The column or objective to explain. A column may hold numbers or labels."),
    ] = None,
    penalty: Annotated[
        float,
        Option(
            help="How much a variable must lower the error of prediction to be kept, "
            "as a share of the target's range."
        ),
    ] = 0.002,
    ignore: Ignore = None,
    seed: Seed = 0,
    encoding: Encoding = None,
    decimal: Decimal = None,
    page: Page = None,
    as_json: Json = False,
) -> None:
    """Find the variables that matter, and rank them."""
    # Imported here, so that the other commands start without the numerics.
    from evohedra.analysis import explaining
    from evohedra.drafts import datasets

    path = Path(source)
    if path.is_file() or path.suffix.lower() in SHEET_SUFFIXES:
        if not target:
            raise InputError("Name the column to explain with --target.")
        sheet = Source.of(path, encoding, decimal, page)
        dataset = datasets.read(sheet, target, ignore or (), classes=True, seed=seed)
        with display.spinner("Screening"):
            screening = explaining.screen(explaining.of_table(dataset), _runner(client), penalty)
    else:
        campaign = Campaign(client, source)
        screening = campaign.screen(target, penalty)
    if as_json:
        print(screening.model_dump_json(indent=2))
    else:
        _print_screening(screening)


def _runner(client: Client) -> Runner:
    """A table is screened here, or on the farm of `--broker`, and never by a server."""
    connection = client.connection
    return connection.runner if isinstance(connection, Local) else LocalRunner(processes=1)


def _print_screening(screening: Screening) -> None:
    if screening.selected:
        print(f"Selected for {screening.target}: {', '.join(screening.selected)}")
        print(
            f"With them, a row is predicted from the other rows to within about "
            f"{screening.error:.1%} of the range. With no variables it is {screening.baseline:.1%}."
        )
        print("The variables in tier 1 matter most.")
        rows = [
            (number, tier.penalty, ", ".join(tier.variables))
            for number, tier in enumerate(screening.tiers, 1)
        ]
        display.table(["tier", "kept up to a --penalty of", "variables"], rows)
    else:
        print(
            f"Nothing stands out: no variables predict {screening.target} clearly better than "
            "its average does."
        )
    display.notes(screening.notes)


def rules(
    client: ComputingClient,
    name: Name,
    values: Annotated[
        list[str] | None,
        Argument(help="A recipe to ask the rules about, as `NAME=VALUE` for each variable."),
    ] = None,
    target: Annotated[
        str | None, Option(help="The objective to explain.", show_default="the first goal")
    ] = None,
    as_json: Json = False,
) -> None:
    """Sum up a campaign's results as IF ... THEN rules."""
    campaign = Campaign(client, name)
    points = []
    if values:
        typed = Source.typed(split_pairs(values, campaign.problem))
        points = recipes.read_points(campaign.problem, typed)
    rule_book = campaign.rules(target, points)
    if as_json:
        print(rule_book.model_dump_json(indent=2))
    else:
        _print_rules(rule_book)


def _print_rules(rule_book: RuleBook) -> None:
    for rule in rule_book.rules:
        print(rule)
    if rule_book.rules:
        covered = rule_book.rows - rule_book.uncovered
        print("Coverage counts the results that meet a rule's IF.")
        print("Confidence counts those of them that also meet its THEN.")
        print(f"The rules were made from {rule_book.rows:,} results, and cover {covered:,}.")
        if rule_book.r2 is not None:
            print(f"The model behind them has an R² of {rule_book.r2:.2f}, where 1 is perfect.")
    else:
        print(f"There are no rules: none says more of {rule_book.target} than chance would.")
    display.notes(rule_book.notes)
    for answer in rule_book.answers:
        if answer is None:
            print("No rule covers that point.")
        else:
            print(f"At that point they give {answer:.4g}.")
