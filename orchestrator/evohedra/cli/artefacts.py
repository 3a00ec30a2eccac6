"""Commands for the files that are kept with a job."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli.options import JobId, Name, Note
from evohedra.client import Client
from evohedra_schemas import wording


def attach(
    client: Client,
    name: Name,
    id: JobId,
    paths: Annotated[list[Path], Argument(help="The files, each of up to 2 GiB.")],
    note: Note = None,
) -> None:
    """Keep files with a job, such as its spectra or photographs."""
    kept = Campaign(client, name).attach(id, *paths, note=note)
    print(f"Kept with {id}: {', '.join(artefact.name for artefact in kept)}.")


def detach(
    client: Client,
    name: Name,
    id: JobId,
    file: Annotated[str, Argument(help="The file's name, as `fetch` writes it.")],
    note: Note = None,
) -> None:
    """Remove a file that is kept with a job, for good."""
    Campaign(client, name).detach(id, file, note=note)
    print(f"Removed {file} from {id}.")


def fetch(
    client: Client,
    name: Name,
    id: JobId,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder to write them into.", show_default="the id"),
    ] = None,
) -> None:
    """Get the files that are kept with a job, such as the log of one that failed."""
    paths = Campaign(client, name).fetch(id, output or Path(id))
    print(f"{id} has {wording.plural(len(paths), 'file')}.")
    for path in paths:
        print(f"  {path}")
