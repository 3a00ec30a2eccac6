"""Commands that rename, copy, archive and delete a campaign."""

import contextlib
from typing import Annotated

from typer import Abort, Argument, Option, confirm

from evohedra.campaign import Campaign
from evohedra.cli.options import Name, Note
from evohedra.client import Client
from evohedra.operations.life import TIME_TO_UNDO
from evohedra_schemas import wording
from evohedra_schemas.errors import AccessError, InputError
from evohedra_schemas.names import full_name

NewName = Annotated[str, Argument(help="The new name. `GROUP:NAME` puts it into that group.")]


def rename(client: Client, name: Name, new_name: NewName, note: Note = None) -> None:
    """Give a campaign another name, or move it to another group. Its jobs keep their ids."""
    campaign = Campaign(client, name)
    former, group = campaign.name, campaign.group
    campaign.rename(new_name, note=note)
    print(f"{name} is now {full_name(campaign.group, campaign.name)}.")
    if campaign.name != former:
        print("Put the new name into its problem file too.")
    if campaign.group == group:
        return
    with contextlib.suppress(AccessError):  # Whoever moved it may only work in its new group.
        for token in campaign.tokens():
            if token.state == "orphaned":
                print(f"The token for {token.label} has ended, since {token.owner} made it.")


def copy(
    client: Client,
    name: Name,
    new_name: NewName,
    results: Annotated[
        bool, Option("--results", help="Import its results too. They cost no budget.")
    ] = False,
    note: Note = None,
) -> None:
    """Start another campaign with the same problem."""
    new = Campaign(client, name).copy(new_name, results, note=note)
    what = wording.plural(new.status().imported, "result") if results else "no results"
    print(f"Created {full_name(new.group, new.name)}, with the problem of {name} and {what}.")


def archive(
    client: Client,
    name: Name,
    undo: Annotated[bool, Option("--undo", help="Take it out of the archive.")] = False,
    note: Note = None,
) -> None:
    """Take a campaign off the list. It can still be read and copied, but not changed."""
    campaign = Campaign(client, name)
    campaign.archive(undo, note=note)
    print(f"{name} is {campaign.status().state}.")


def delete(
    client: Client,
    name: Name,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    undo: Annotated[bool, Option("--undo", help="Bring a deleted campaign back.")] = False,
    note: Note = None,
) -> None:
    """Delete a campaign. That can be undone for 30 days, and its space is then freed."""
    if undo:
        client.undelete(name, note=note)
        print(f"{name} is back.")
        return
    campaign = Campaign(client, name)
    named = full_name(campaign.group, campaign.name)
    if not (yes or _agrees(f"Delete {named}, with {wording.counts(campaign.status())}?")):
        raise InputError("Nothing was deleted. To delete it without being asked, give --yes.")
    campaign.delete(note=note)
    print(f"Deleted {named}. For {TIME_TO_UNDO.days} days, `delete --undo` brings it back.")


def _agrees(question: str) -> bool:
    try:
        return confirm(question)
    except Abort:  # Nobody is there to answer.
        return False
