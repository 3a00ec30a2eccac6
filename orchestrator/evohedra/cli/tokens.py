"""Commands that make, list and revoke tokens."""

import sys
from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated

from typer import Argument, Option

from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.options import Name, Note
from evohedra.client import Client
from evohedra_schemas.people import PERSONAL_TOKEN_DAYS, TokenInfo

Label = Annotated[
    str | None, Argument(help="Who or what the token is for. Without it, the tokens are listed.")
]
Revoke = Annotated[bool, Option("--revoke", help="Make this label's token invalid instead.")]
Days = Annotated[
    float | None, Option(help="How long it lasts.", show_default="until it is revoked")
]


def token(
    client: Client,
    name: Name,
    label: Label = None,
    revoke: Revoke = False,
    read_only: Annotated[
        bool, Option("--read-only", help="For a person who may look, and change nothing.")
    ] = False,
    days: Days = None,
    note: Note = None,
) -> None:
    """Make, list or revoke a campaign's tokens: passwords for a robot, or for someone who looks."""
    campaign = Campaign(client, name)
    if not label:
        _list(campaign.tokens(), revoke)
    elif revoke:
        campaign.revoke_token(label, note=note)
        print(f"Revoked the token for {label}.")
    else:
        print(campaign.issue_token(label, read_only, days, note=note))


def personal_token(
    client: Client,
    label: Label = None,
    revoke: Revoke = False,
    days: Annotated[float, Option(help="How long it lasts.")] = PERSONAL_TOKEN_DAYS,
    user: Annotated[
        str | None, Option("--for", help="Whose it is. Only an administrator can name another.")
    ] = None,
    note: Note = None,
) -> None:
    """Make, list or revoke personal tokens, with which commands and notebooks act as you."""
    if not label:
        own = (one for one in client.tokens() if one.kind == "personal")
        _list((one for one in own if not user or one.owner == user.lower()), revoke)
    elif revoke:
        client.revoke_token(label, user=user, note=note)
        print(f"Revoked the token for {label}.")
    else:
        print(client.issue_token(label, days, user=user, note=note))
        newest = [one for one in client.tokens() if one.label == label][-1]
        if newest.expires and newest.expires - newest.created < timedelta(days - 1):
            ends = f"It ends on {newest.expires:%F}, with the token that you made it with."
            print(ends, file=sys.stderr)


def metrics_token(
    client: Client,
    label: Label = None,
    revoke: Revoke = False,
    group: Annotated[
        str | None, Option(help="Whose campaigns it sees.", show_default="the whole server")
    ] = None,
    days: Days = None,
    note: Note = None,
) -> None:
    """Make, list or revoke the tokens with which Prometheus reads the metrics."""
    if not label:
        own = (one for one in client.tokens() if one.kind == "metrics")
        _list((one for one in own if group in (None, one.owner)), revoke)
    elif revoke:
        client.revoke_metrics_token(label, group, note=note)
        print(f"Revoked the token for {label}.")
    else:
        print(client.issue_metrics_token(label, group, days, note=note))


def _list(tokens: Iterable[TokenInfo], revoke: bool) -> None:
    display.refuse_without(revoke, "--revoke", "the token's label")
    rows = [
        (
            one.label,
            one.state,
            f"{one.created:%F %R}",
            one.kind,
            one.expires and f"{one.expires:%F %R}",
            one.owner,
        )
        for one in tokens
    ]
    display.table(["label", "state", "created", "role", "expires", "of"], rows)
