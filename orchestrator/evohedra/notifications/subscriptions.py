"""Begins, lists and ends subscriptions. They are part of the campaign's own record."""

import base64
import secrets
from collections.abc import Sequence
from typing import Any, get_args

from evohedra.accounts.callers import Caller
from evohedra.jobs.transitions import is_unseen
from evohedra.notifications import addresses, sending
from evohedra.state.database import Database
from evohedra.state.repository import Repository
from evohedra_schemas.addresses import abridged
from evohedra_schemas.errors import AccessError, ConflictError, InputError, NotFoundError
from evohedra_schemas.explain import suggest
from evohedra_schemas.notifications import Subscription
from evohedra_schemas.records import CampaignRecord, Event, Job, Notification, SubscriptionRecord
from evohedra_schemas.roles import MANAGE

EVENTS: tuple[Event, ...] = get_args(Event)
MAX_SUBSCRIPTIONS = 100


def subscribe(
    database: Database, repository: Repository, caller: Caller, url: str, on: Sequence[str]
) -> Subscription:
    """The same address again only changes its events."""
    events = _events(on)
    target = addresses.destination(url, addresses.allowed(database), caller.is_admin)
    sending.check(target)
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"

    def with_it(campaign: CampaignRecord) -> dict[str, Any]:
        others = list(campaign.subscriptions)
        # A server has the first plate ready before anyone can subscribe.
        jobs = repository.find(Job, generation=campaign.generation)
        is_news = bool(jobs) and all(map(is_unseen, jobs))
        new = SubscriptionRecord(
            id=secrets.token_hex(4),
            url=url,
            on=events,
            secret=secret if sending.is_webhook(target) else None,
            user=caller.user,
            generation=campaign.generation - 1 if is_news else campaign.generation,
            log_entries=len(campaign.log),
        )
        for old in [one for one in others if (one.url, one.user) == (url, caller.user)]:
            others.remove(old)
            new = (
                old
                if old.on == events
                else new.model_copy(update={"id": old.id, "secret": old.secret})
            )
        if len(others) >= MAX_SUBSCRIPTIONS:
            raise ConflictError(f"{campaign.name} has {len(others)} subscriptions, the limit.")
        return {"subscriptions": (*others, new)}

    stored = repository.amend(with_it).subscriptions[-1]
    return _shown(repository, stored).model_copy(update={"secret": stored.secret})


def listed(repository: Repository) -> list[Subscription]:
    return [_shown(repository, one) for one in repository.campaign().subscriptions]


def unsubscribe(repository: Repository, caller: Caller, id_or_url: str) -> None:
    def without_it(campaign: CampaignRecord) -> dict[str, Any]:
        found = [one for one in campaign.subscriptions if id_or_url in (one.id, one.url)]
        if not found:
            raise NotFoundError(f"{campaign.name} has no such subscription.")
        ending = [one for one in found if one.user == caller.user or caller.may(MANAGE, campaign)]
        if not ending:
            raise AccessError("That subscription is someone else's. A manager can end it.")
        return {"subscriptions": tuple(one for one in campaign.subscriptions if one not in ending)}

    repository.amend(without_it)


def _events(given: Sequence[str]) -> tuple[Event, ...]:
    names = {name.strip().lower() for one in given for name in one.split(",")} - {""}
    listed = f"There are: {', '.join(EVENTS)}."
    if not names:
        raise InputError(f"No event was named. {listed}")
    for name in sorted(names):
        if name not in EVENTS:
            raise InputError(f"{name!r} is no event.{suggest(name, EVENTS)} {listed}")
    return tuple(event for event in EVENTS if event in names)


def _shown(repository: Repository, one: SubscriptionRecord) -> Subscription:
    waiting = repository.find(Notification, key=one.id, states=["due"])
    return Subscription(
        id=one.id,
        address=abridged(one.url),
        on=one.on,
        user=one.user,
        waiting=len(waiting),
        error=next((first.error for first in waiting if first.error), None),
    )
