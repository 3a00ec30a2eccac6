"""Commands on one stored campaign."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from evohedra import intake, rows
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import (
    Broker,
    Decimal,
    Encoding,
    Force,
    JobIds,
    Json,
    Name,
    Output,
    ProblemFile,
    Store,
)
from evohedra.cli.problems import read_problem
from evohedra.sheets import plates
from evohedra.sheets.grid import Source


def create(file: ProblemFile, store: Store = None) -> None:
    """Store a new campaign."""
    with Campaign.create(read_problem(file), store) as campaign:
        print(f"Created {campaign.name} in {campaign.history.store.location}.")


def ask(
    name: Name,
    output: Output = None,
    force: Force = False,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Write the jobs that await results, as a plate to fill in."""
    with Campaign.open(name, store, broker) as campaign:
        jobs = campaign.ask()
        sheet = rows.plate(campaign.problem, jobs)
        if output:
            plates.save(campaign.history, sheet, output, force)
            print(f"Wrote {display.plural(len(jobs), 'job')} to {output}.")
        else:
            display.csv(sheet)
        if not jobs:
            print(f"{name} is finished ({campaign.status().reason}).", file=sys.stderr)


def tell(
    name: Name,
    file: Annotated[Path, Argument(help="A plate with results filled in.")],
    encoding: Encoding = None,
    decimal: Decimal = None,
    store: Store = None,
) -> None:
    """Store the results on a plate."""
    with Campaign.open(name, store) as campaign:
        plate = plates.read(campaign.history, Source.of(file, encoding, decimal))
        intake.refuse(plate.problems)
        receipt = campaign.tell(plate.outcomes)
        print(
            f"{len(receipt.measured)} measured, {len(receipt.failed)} failed, {plate.empty} empty"
        )


def status(name: Name, json: Json = False, store: Store = None, broker: Broker = None) -> None:
    """Show where a campaign stands, and its best recipe."""
    with Campaign.open(name, store, broker) as campaign:
        if json:
            print(campaign.status().model_dump_json(indent=2))
        else:
            display.status(campaign.problem, campaign.status())


def export(name: Name, output: Output = None, force: Force = False, store: Store = None) -> None:
    """Write every job with its result and its prediction."""
    with Campaign.open(name, store) as campaign:
        if output:
            campaign.export(output, force)
            print(f"Wrote {output}.")
        else:
            display.csv(rows.export(campaign.history))


def jobs(name: Name, store: Store = None) -> None:
    """List the jobs that have no result, with who holds them or why they failed."""
    with Campaign.open(name, store) as campaign:
        listed = [
            (job.id, job.state, job.holder, job.expires and f"{job.expires:%F %R} UTC", job.error)
            for job in campaign.jobs()
        ]
    display.table(["id", "state", "holder", "until", "error"], listed)


def retry(name: Name, ids: JobIds, store: Store = None) -> None:
    """Queue overdue or failed jobs again."""
    with Campaign.open(name, store) as campaign:
        campaign.retry(ids)
    print(f"Queued {display.plural(len(ids), 'job')} again.")


def extend(
    name: Name,
    evaluations: Annotated[int, Argument(help="How many more evaluations.")],
    store: Store = None,
) -> None:
    """Give a campaign more budget, also one that has finished."""
    with Campaign.open(name, store) as campaign:
        campaign.extend(evaluations)
        display.status(campaign.problem, campaign.status())


def pause(name: Name, store: Store = None) -> None:
    """Hand out no more jobs. Results are still taken."""
    with Campaign.open(name, store) as campaign:
        campaign.pause()
        print(f"{name} is paused.")


def resume(name: Name, store: Store = None) -> None:
    """Go on after a pause or a failure."""
    with Campaign.open(name, store) as campaign:
        campaign.resume()
        print(f"{name} is {campaign.status().state}.")


def cancel(name: Name, store: Store = None) -> None:
    """End a campaign for good. Its results stay."""
    with Campaign.open(name, store) as campaign:
        campaign.cancel()
        print(f"{name} is cancelled.")
