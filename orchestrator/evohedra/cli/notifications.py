"""Commands that say who is told of a campaign's events, and who may be."""

from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Name, Note
from evohedra.client import Client
from evohedra_schemas.addresses import without_secrets


def notify(
    client: Client,
    name: Name,
    url: Annotated[
        str | None,
        Argument(
            help="A webhook's `https://` URL, `mailto:ADDRESS`, or the Apprise URL of a chat. "
            "Without it, the subscriptions are listed."
        ),
    ] = None,
    on: Annotated[str, Option(help="The events, with commas between.")] = "plate,needs,finished",
    remove: Annotated[
        bool, Option("--remove", help="End the subscription of this URL or id instead.")
    ] = False,
    note: Note = None,
) -> None:
    """Have an address told when a plate is ready, something needs a person, or a campaign ends."""
    campaign = Campaign(client, name)
    if not url:
        display.refuse_without(remove, "--remove", "the subscription's URL or id")
        rows = [
            (one.id, one.address, ", ".join(one.on), one.user, one.waiting or None, one.error)
            for one in campaign.subscriptions()
        ]
        display.table(["id", "address", "on", "of", "waiting", "why"], rows)
    elif remove:
        campaign.stop_notifying(url, note=note)
        print("That subscription has ended.")
    else:
        new = campaign.notify(url, on, note=note)
        print(f"{new.address} is told of: {', '.join(new.on)}. The subscription's id is {new.id}.")
        if new.secret:
            print(f"Check its signatures with the secret {new.secret}")


def allow(
    client: Client,
    url: Annotated[
        str | None,
        Argument(
            help="The start of webhooks' or chats' URLs, or the Apprise URL of a mail server. "
            "`-` reads it from standard input. Without it, the allowed addresses are listed."
        ),
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Take the permission back instead.")] = False,
    note: Note = None,
) -> None:
    """Say where members may have notifications sent. At first that is nowhere."""
    url = input().strip() if url == "-" else url
    if not url:
        display.refuse_without(remove, "--remove", "the address")
        display.table(["allowed"], [[one] for one in client.allowed_addresses()])
    elif remove:
        client.disallow(url, note=note)
        print(f"{without_secrets(url)} is no longer allowed.")
    else:
        client.allow(url, note=note)
        print(f"{without_secrets(url)} is allowed.")
