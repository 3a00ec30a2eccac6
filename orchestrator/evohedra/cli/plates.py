"""Commands for the round trip of a plate."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Broker, Decimal, Encoding, Force, JobIds, Json, Name, Output, Store
from evohedra.sheets import imports, rows
from evohedra.sheets.grid import Source
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import OpenJob, SheetReceipt
from evohedra_schemas.problem import split_pairs

DryRun = Annotated[bool, Option("--dry-run", help="Say what would be stored, and store nothing.")]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Leave out the rows with bad cells, and store the rest.")
]


def ask(
    name: Name,
    output: Output = None,
    wells: Annotated[
        int | None, Option(help="Give each job a well on plates of 24, 48, 96 or 384.")
    ] = None,
    force: Force = False,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Write the jobs that await results, as a plate to fill in."""
    with Campaign.open(name, store, broker) as campaign:
        if output:
            jobs = campaign.write_plate(output, wells, force)
            print(f"Wrote {wording.plural(len(jobs), 'job')} to {output}.")
        else:
            display.csv(rows.plate(campaign.problem, jobs := campaign.ask(), wells))
        for job in filter(lambda job: job.flag, jobs):
            print(
                f"Warning: {job.id} now breaks {job.flag}. Reject it unless it is made.",
                file=sys.stderr,
            )
        if not jobs:
            print(f"{name} is finished ({campaign.status().reason}).", file=sys.stderr)


def tell(
    name: Name,
    file: Annotated[
        Path, Argument(help="A plate with results, or the words failed or unmakeable.")
    ],
    dry_run: DryRun = False,
    skip_bad: SkipBad = False,
    correct: Annotated[
        bool, Option("--correct", help="Replace stored results that differ.")
    ] = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    json: Json = False,
    store: Store = None,
) -> None:
    """Store the results on a plate: all or, if a cell is bad, none."""
    with Campaign.open(name, store) as campaign:
        source = Source.of(file, encoding, decimal)
        _show(
            campaign.tell_plate(source, dry_run=dry_run, skip_bad=skip_bad, correct=correct), json
        )


def import_(
    name: Name,
    file: Annotated[Path, Argument(help="Any table of earlier results.")],
    mapping: Annotated[
        list[str] | None,
        Option("--map", help="NAME=COLUMN, where a column has another name. May be repeated."),
    ] = None,
    dry_run: DryRun = False,
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
    decimal: Decimal = None,
    json: Json = False,
    store: Store = None,
) -> None:
    """Learn from earlier results. They cost no budget."""
    with Campaign.open(name, store) as campaign:
        source, columns = (
            Source.of(file, encoding, decimal),
            split_pairs(mapping or [], campaign.problem),
        )
        _show(campaign.import_results(source, columns, dry_run=dry_run, skip_bad=skip_bad), json)


def add(
    name: Name,
    values: Annotated[
        list[str] | None, Argument(help="One point, as NAME=VALUE for each variable.")
    ] = None,
    file: Annotated[Path | None, Option(help="A table of points instead.")] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Put points of your own on the open plate."""
    if bool(values) == bool(file):
        raise InputError("Give either one point as NAME=VALUE pairs, or --file.")
    with Campaign.open(name, store, broker) as campaign:
        source = (
            Source.of(file, encoding, decimal)
            if file
            else Source.typed(split_pairs(values or [], campaign.problem))
        )
        _added(campaign.add(imports.read_points(campaign.problem, source)))


def replicate(
    name: Name,
    ids: JobIds,
    times: Annotated[int, Option(min=1)] = 1,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Put points on the open plate again, or have an individual that ran on the model evaluated."""
    with Campaign.open(name, store, broker) as campaign:
        _added(campaign.replicate(ids, times))


def reject(name: Name, ids: JobIds, store: Store = None) -> None:
    """Turn down suggestions. The next `ask` has others in their wells."""
    with Campaign.open(name, store) as campaign:
        campaign.reject(ids)
    print(
        f"Rejected {wording.plural(len(ids), 'job')}. "
        "Ask again for the plate with their replacements."
    )


def jobs(name: Name, store: Store = None) -> None:
    """List the jobs that have no result, with who holds them or why they failed."""
    with Campaign.open(name, store) as campaign:
        listed = [(job.id, job.state, wording.trouble(job)) for job in campaign.jobs()]
    display.table(["id", "state", "note"], listed)


def retry(name: Name, ids: JobIds, store: Store = None) -> None:
    """Queue failed or overdue jobs again, or take jobs off a plate for an evaluator."""
    with Campaign.open(name, store) as campaign:
        campaign.retry(ids)
    print(f"Queued {wording.plural(len(ids), 'job')} again.")


def _added(jobs: list[OpenJob]) -> None:
    print(f"Added {', '.join(job.id for job in jobs) or 'nothing'}. Ask again for the whole plate.")


def _show(receipt: SheetReceipt, json: bool) -> None:
    if json:
        print(receipt.model_dump_json(indent=2))
        return
    lines = [f"Skipped: {line}" for line in receipt.skipped[:100]] + [
        f"Note: {note}" for note in receipt.notes
    ]
    lines += receipt.warnings
    if receipt.dosed_differently:
        lines.append(f"Dosed differently: {', '.join(receipt.dosed_differently[:20])}")
    print(
        receipt.summary + (". This was a dry run: nothing was stored." * receipt.dry_run),
        *lines,
        sep="\n",
    )
