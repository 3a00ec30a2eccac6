"""Operations on subscriptions, and on the addresses that a server may call."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from evohedra.api.base import Context, admins, on_campaign, on_store, persons
from evohedra.notifications import addresses, subscriptions
from evohedra_schemas.addresses import without_secrets
from evohedra_schemas.notifications import Subscription
from evohedra_schemas.roles import WORK

Events = Annotated[Sequence[str], Field(description="Any of plate, needs and finished.")]


@on_campaign("POST", "/subscriptions", WORK, status=201, has_secret=True)
def notify(context: Context, url: str, on: Events = subscriptions.EVENTS) -> Subscription:
    """Has an address told of events from now on. A webhook's answer has its secret."""
    return subscriptions.subscribe(context.database, context.repository, context.caller, url, on)


@on_campaign("GET", "/subscriptions", WORK)
def list_subscriptions(context: Context) -> list[Subscription]:
    """Who is told, and what has not reached them yet."""
    return subscriptions.listed(context.repository)


@on_campaign("POST", "/subscriptions/remove", WORK, status=204, while_archived=True)
def stop_notifying(context: Context, subscription: str) -> None:
    """Ends the subscription of this id or URL. Someone else's needs the role manage."""
    subscriptions.unsubscribe(context.repository, context.caller, subscription)


@on_store("GET", "/addresses", persons)
def allowed_addresses(context: Context) -> list[str]:
    """Where members may have notifications sent."""
    return sorted(map(without_secrets, addresses.allowed(context.database)))


@on_store("POST", "/addresses", admins, status=204, makes_store=True)
def allow(context: Context, url: str) -> None:
    """Lets members have notifications sent to this address, and to those under it."""
    addresses.allow(context.database, url)


@on_store("POST", "/addresses/remove", admins, status=204)
def disallow(context: Context, url: str) -> None:
    """Takes that back, also for the subscriptions that exist."""
    addresses.disallow(context.database, url)
