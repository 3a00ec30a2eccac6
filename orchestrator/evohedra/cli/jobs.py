"""Commands that list or change the jobs that have no result yet."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.api import plates
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.connecting import ComputingClient
from evohedra.cli.options import Decimal, Encoding, JobIds, Name, Note, Page
from evohedra.client import Client
from evohedra.sheets import recipes
from evohedra.tables.source import Source
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.pairs import split_pairs


def add(
    client: ComputingClient,
    name: Name,
    values: Annotated[
        list[str] | None, Argument(help="One recipe, as `NAME=VALUE` for each variable.")
    ] = None,
    file: Annotated[
        Path | None, Option(help="A spreadsheet with a recipe in each row, to add instead.")
    ] = None,
    fidelity: Annotated[
        str | None, Option(help="How to evaluate them.", show_default="the last fidelity")
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    page: Page = None,
    note: Note = None,
) -> None:
    """Put recipes of your own on the current plate."""
    if bool(values) == bool(file):
        raise InputError("Give either one recipe as NAME=VALUE pairs, or --file.")
    campaign = Campaign(client, name)
    if file:
        table = Source.of(file, encoding, decimal, page)
    else:
        table = Source.typed(split_pairs(values or [], campaign.problem))
    points = recipes.read_points(campaign.problem, table)
    _print_added(campaign, campaign.add(points, fidelity=fidelity, note=note))


def replicate(
    client: ComputingClient,
    name: Name,
    ids: JobIds,
    times: Annotated[int, Option(min=1, help="How many repeats of each recipe to add.")] = 1,
    note: Note = None,
) -> None:
    """Repeat recipes on the current plate.

    It also takes the id of a recipe that was only predicted, from `export --model-only`.
    """
    campaign = Campaign(client, name)
    _print_added(campaign, campaign.replicate(ids, times, note=note))


def reject(client: Client, name: Name, ids: JobIds, note: Note = None) -> None:
    """Turn down suggestions. The next `ask` puts others in their places.

    A job that has some of its results keeps those, and leaves the plate.
    """
    campaign = Campaign(client, name)
    print(*campaign.reject(ids, note=note), "Ask again for the plate as it is now.")


def jobs(client: Client, name: Name) -> None:
    """List the jobs that have no result, with who has them or why they failed."""
    campaign = Campaign(client, name)
    found = campaign.jobs()
    columns: dict[str, list[str | None]] = {
        "id": [job.id for job in found],
        "state": [job.state for job in found],
        "note": list(map(wording.trouble, found)),
    }
    optional = {
        "fidelity": [job.fidelity for job in found],
        "plate": [job.well_plate for job in found],
        "well": [job.well for job in found],
    }
    columns |= {header: cells for header, cells in optional.items() if any(cells)}
    display.table(list(columns), list(zip(*columns.values(), strict=True)))


def retry(client: Client, name: Name, ids: JobIds, note: Note = None) -> None:
    """Hand out failed or overdue jobs again.

    It also takes jobs off a plate, so that a simulator or a robot can have them.
    """
    campaign = Campaign(client, name)
    campaign.retry(ids, note=note)
    print(f"Queued {wording.plural(len(ids), 'job')} again.")


def _print_added(campaign: Campaign, added: list[OpenJob]) -> None:
    ids = ", ".join(job.id for job in added)
    print(f"Added {ids or 'nothing'}. Ask again for the whole plate.")
    display.notes(campaign.operation(plates.overspending)())
