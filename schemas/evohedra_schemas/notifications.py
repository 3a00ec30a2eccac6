"""Subscriptions as users see them, and what a webhook is sent."""

from pydantic import AwareDatetime

from evohedra_schemas.base import Contract
from evohedra_schemas.records import Event


class Subscription(Contract):
    """An address that is told of a campaign's events."""

    id: str
    """What to call it, in order to end it."""
    address: str
    """Its URL, without the parts that may be secret."""
    on: tuple[Event, ...]
    """The events: `plate`, `needs` and `finished`."""
    user: str | None
    """The person who made it on a server."""
    secret: str | None = None
    """What a webhook's signatures are checked with. Only `notify` gives it."""
    waiting: int = 0
    """How many notifications have not arrived yet."""
    error: str | None = None
    """Why the first of those has not."""


class EventData(Contract):
    campaign: str
    group: str | None
    text: str
    jobs: tuple[str, ...]
    withdrawn: tuple[str, ...] = ()
    """Jobs of earlier notifications whose places these take."""
    url: str | None


class WebhookBody(Contract):
    """In the form that Standard Webhooks recommends."""

    type: str
    timestamp: AwareDatetime
    data: EventData
