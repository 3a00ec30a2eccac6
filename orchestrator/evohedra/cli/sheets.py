"""Commands that write a campaign's jobs to a spreadsheet, or read results from one."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.api import campaigns, plates, results, sheet_files
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.connecting import ComputingClient
from evohedra.cli.options import Decimal, Encoding, Json, Name, Note, OnlyFidelity, Page
from evohedra.client import Client
from evohedra.robots import worklists
from evohedra.sheets import recipes
from evohedra.tables.source import Source
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import SheetReceipt
from evohedra_schemas.pairs import split_pairs
from evohedra_schemas.worklists import Worklist

MAX_SKIPPED_SHOWN = 100
MAX_DOSES_SHOWN = 20

Output = Annotated[
    Path | None,
    Option("--output", "-o", help="The .csv or .xlsx file to write.", show_default="print CSV"),
]
Force = Annotated[
    bool,
    Option("--force", help="Overwrite the file even if it holds something that is not stored."),
]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would be stored, and store nothing.")]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Leave out the rows with bad cells, and store the rest.")
]


def ask(
    client: ComputingClient,
    name: Name,
    output: Output = None,
    wells: Annotated[
        int | None,
        Option(help="Give each job a well for good, on plates of 24, 48, 96, 384 or 1536 wells."),
    ] = None,
    more: Annotated[
        int | None, Option(help="Choose so many further jobs now, although others are still open.")
    ] = None,
    again: Annotated[
        bool, Option("--again", help="Let the worklist also have the jobs that an earlier one had.")
    ] = False,
    fidelity: OnlyFidelity = None,
    fix: Annotated[
        list[str] | None,
        Option(help="`NAME=VALUE` that every job of this batch must have. Repeat it for several."),
    ] = None,
    force: Force = False,
) -> None:
    """Write the experiments to do next as a plate: a spreadsheet to fill in.

    Each row is one job. You get the same jobs until you tell their results.
    """
    if again and not output:
        raise InputError("--again is for the worklist, which needs --output.")
    campaign = Campaign(client, name)
    fixed = recipes.typed_values(campaign.problem, fix) if fix else {}
    if output:
        handout, worklist = sheet_files.write_plate(
            campaign.operation, output, wells, force, fidelity, fixed, more, again
        )
        print(f"Wrote {wording.plural(len(handout.jobs), 'job')} to {output}.")
        if partly_told := len(handout.sheet.rows) - len(handout.jobs):
            print(f"It also has {wording.plural(partly_told, 'row')} with a result still to tell.")
        if worklist and handout.jobs:
            _print_worklist(worklist, output)
    else:
        handout = campaign.operation(plates.ask_for_sheet)(fixed, fidelity, more, wells)
        display.csv([handout.sheet.csv()])
    jobs = handout.jobs
    for job in jobs:
        if job.flag:
            warning = f"{job.id} now breaks {job.flag}. Reject it unless it is made."
            print(f"Warning: {warning}", file=sys.stderr)
    if not jobs:
        print(f"{name} is {wording.state(campaign.status())}.", file=sys.stderr)


def tell(
    client: Client,
    name: Name,
    file: Annotated[
        Path,
        Argument(
            help="A plate from `ask`, filled in with results, `failed` or `unmakeable`. "
            "Or a plate reader's grid, or its list by well."
        ),
    ],
    dry_run: DryRun = False,
    skip_bad: SkipBad = False,
    correct: Annotated[
        bool, Option("--correct", help="Replace stored results that differ from the plate's.")
    ] = False,
    mapping: Annotated[
        list[str] | None,
        Option(
            "--map",
            help="`NAME=HEADING`, if the file has another name for a result's column or grid. "
            "Repeat the option for several.",
        ),
    ] = None,
    plate: Annotated[
        str | None,
        Option(help="The plate that a file by wells is of, such as g2-1, if several wait."),
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    page: Page = None,
    as_json: Json = False,
    note: Note = None,
) -> None:
    """Store the results on a plate. If a cell cannot be read, nothing is stored."""
    campaign = Campaign(client, name)
    table = Source.of(file, encoding, decimal, page)
    tell_plate = campaign.operation(results.tell_plate, note)
    receipt = tell_plate(table, dry_run, skip_bad, correct, mapping, plate)
    _print_receipt(receipt, as_json)


def import_(
    client: Client,
    name: Name,
    file: Annotated[
        Path | None, Argument(help="A spreadsheet of earlier recipes and their results.")
    ] = None,
    source: Annotated[
        str | None,
        Option(
            help="A name for the related campaign that the results come from. They then teach as "
            "far as they prove to hold here, and are never the best."
        ),
    ] = None,
    others: Annotated[
        list[str] | None,
        Option(
            "--campaign",
            help="A related campaign of this store, to learn from in that way. Repeat the option "
            "for several.",
        ),
    ] = None,
    plate: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column that says which rows were measured together, such as a plate or a "
            "day. An offset between those is then learned.",
        ),
    ] = None,
    mapping: Annotated[
        list[str] | None,
        Option(
            "--map",
            help="`NAME=COLUMN`, if the spreadsheet has another name for a variable or objective. "
            "Repeat the option for several.",
        ),
    ] = None,
    dry_run: DryRun = False,
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    page: Page = None,
    as_json: Json = False,
    note: Note = None,
) -> None:
    """Learn from experiments that were done earlier. They cost no budget."""
    if bool(file) == bool(others):
        raise InputError("Give either a file or --campaign.")
    if others and (plate or page):
        raise InputError("--plate and --page are for a file, and do not go with --campaign.")
    names = list(dict.fromkeys(others or ()))
    if source and len(names) > 1:
        raise InputError("--source names one campaign. Leave it out, or import them one by one.")
    campaign = Campaign(client, name)
    if file:
        table = Source.of(file, encoding, decimal, page)
        import_table = campaign.operation(results.import_, note)
        _print_receipt(import_table(table, mapping, dry_run, skip_bad, source, plate), as_json)
        return

    former_names = campaign.operation(campaigns.names)().former
    columns = split_pairs(mapping or [], campaign.problem, former_names)
    for other in names[1:]:  # So that none is imported if one cannot be.
        campaign.learn_from(other, columns, dry_run=True)
    for other in names:
        receipt = campaign.learn_from(other, columns, source=source, dry_run=dry_run, note=note)
        if len(names) > 1 and not as_json:
            print(f"{other}: ", end="")
        _print_receipt(receipt, as_json)


def export(
    client: Client,
    name: Name,
    output: Output = None,
    model_only: Annotated[
        bool,
        Option("--model-only", help="Add the recipes that were only predicted, and never a job."),
    ] = False,
    force: Force = False,
) -> None:
    """Write every job to a spreadsheet, with its result and what was predicted for it."""
    campaign = Campaign(client, name)
    if output:
        campaign.export(output, model_only, force)
        print(f"Wrote {output}.")
    else:
        display.csv(campaign.operation(results.export)("csv", model_only).contents)


def forget(
    client: Client,
    name: Name,
    sources: Annotated[
        list[str],
        Option(
            "--source", help="The name under which it was imported. Repeat the option for several."
        ),
    ],
    note: Note = None,
) -> None:
    """Stop learning from a related campaign."""
    campaign = Campaign(client, name)
    campaign.forget(*sources, note=note)
    print(f"{name} no longer learns from {', '.join(sources)}.")


def _print_worklist(worklist: Worklist, plate: Path) -> None:
    table, protocol = worklists.paths_beside(plate)
    if worklist.transfers:
        both = f"{table} and {protocol}" if worklist.protocol else table
        print(f"Wrote {both}. Prepare these liquids:")
        liquids = worklists.liquids_sheet(worklist)
        display.table(liquids.header, liquids.rows)
    else:
        print(
            f"There is nothing new to pipette, so {table} is now empty, and there is no {protocol}."
        )
    display.notes(worklist.notes)


def _print_receipt(receipt: SheetReceipt, as_json: bool) -> None:
    if as_json:
        print(receipt.model_dump_json(indent=2))
        return
    if receipt.dry_run:
        print(f"{receipt.summary}. This was a dry run: nothing was stored.")
    else:
        print(receipt.summary)
    for reason in receipt.skipped[:MAX_SKIPPED_SHOWN]:
        print(f"Skipped: {reason}")
    display.notes(receipt.notes)
    for warning in receipt.warnings:
        print(warning)
    if receipt.dosed_differently:
        print(f"Dosed differently: {', '.join(receipt.dosed_differently[:MAX_DOSES_SHOWN])}")
