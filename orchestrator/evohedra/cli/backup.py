"""Commands that look after a store: its campaigns, their backups and their tokens."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evohedra.analysis import status
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Name, Store
from evohedra.operations import tokens
from evohedra.state import backup
from evohedra.state.database import Database


def list_(store: Store = None) -> None:
    """List the campaigns in the store."""
    with closing(Database.open(store)) as opened:
        rows = [(one.name, one.state, one.generation) for one in status.summaries(opened)]
    display.table(["name", "state", "generation"], rows)


def dump(
    name: Name, output: Annotated[Path, Option("--output", "-o")], store: Store = None
) -> None:
    """Write a whole campaign to one file, as a backup or to move it."""
    with Campaign.open(name, store) as campaign:
        backup.dump(campaign.repository, output)
    print(f"Wrote {output}.")


def restore(
    file: Annotated[Path, Argument(help="What `dump` wrote.")], store: Store = None
) -> None:
    """Put a dumped campaign into a store."""
    campaign = backup.verify(file)
    with closing(Database.open(store, create=True)) as opened:
        backup.restore(opened, file, campaign)
        print(f"Restored {campaign.id} to {opened.location}.")


def token(
    name: Name,
    label: Annotated[
        str | None, Argument(help="Who it is for. Without one, lists the tokens.")
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="End this label's token instead.")] = False,
    store: Store = None,
) -> None:
    """Make a token with which an evaluator can only lease and report for one campaign."""
    with Campaign.open(name, store) as campaign:
        if not label:
            issued = tokens.issued(campaign.repository)
            display.table(
                ["label", "state", "created"],
                [(t.label, t.state, f"{t.created:%F %R}") for t in issued],
            )
        elif revoke:
            tokens.revoke(campaign.repository, label)
            print(f"Revoked the token for {label}.")
        else:
            print(tokens.issue(campaign.repository, label))
