"""Delivers notifications in threads of its own, so that nothing else waits for a receiver.

A notification is marked as sent only after it has arrived, and so is sent at least once. Those of
one subscription go in order.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from evohedra.accounts.callers import Caller
from evohedra.notifications import addresses, events, sending
from evohedra.state.database import Database
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import EvohedraError, NotFoundError
from evohedra_schemas.notifications import EventData, WebhookBody
from evohedra_schemas.records import CampaignRecord, Notification, SubscriptionRecord

THREADS = 32
"""So many campaigns can wait for a receiver at once."""
CLAIM = timedelta(seconds=3 * sending.TIMEOUT_SECONDS)
"""For this long after a try has begun, no other server makes one."""
FIRST_PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 3600

log = logging.getLogger("evohedra")


class Notifier:
    def __init__(
        self,
        database: Database,
        public_url: str | None = None,
        remind: Callable[[str, float], None] = lambda key, seconds: None,
    ) -> None:
        """`remind` is asked to have a campaign looked at again in so many seconds."""
        self._database = database
        self._public_url = public_url
        self._remind = remind
        self._threads = ThreadPoolExecutor(THREADS)
        self._lock = threading.Lock()
        self._has_changed: dict[str, bool] = {}
        """For each campaign that is being seen to, whether it has changed since that began."""

    def look_at(self, repository: Repository) -> None:
        with self._lock:
            if repository.key not in self._has_changed:
                self._threads.submit(self._see_to, repository)
            self._has_changed[repository.key] = True

    def close(self, wait: bool) -> None:
        self._threads.shutdown(wait, cancel_futures=not wait)

    def _see_to(self, repository: Repository) -> None:
        while self._take_change(repository.key):
            try:
                campaign = repository.campaign()
                repository.insert(events.owed(repository, campaign))
                retries = [self._deliver(repository, campaign, s) for s in campaign.subscriptions]
                for retry in filter(None, retries):
                    self._remind(repository.key, (retry - now()).total_seconds())
            except NotFoundError:
                pass  # It has been deleted.
            except Exception:  # The store is away, or a library has a fault.
                log.exception("notifications failed", extra={"campaign": repository.name})
                self._remind(repository.key, CLAIM.total_seconds())

    def _take_change(self, key: str) -> bool:
        with self._lock:
            if has_changed := self._has_changed.pop(key):
                self._has_changed[key] = False
            return has_changed

    def _deliver(
        self, repository: Repository, campaign: CampaignRecord, subscription: SubscriptionRecord
    ) -> datetime | None:
        """Returns when to try again, if some are left."""
        due = repository.find(Notification, key=subscription.id, states=["due"])
        for one in sorted(due, key=lambda one: one.time):
            if one.next_try > now():
                return one.next_try
            claim = one.model_copy(update={"next_try": now() + CLAIM, "tries": one.tries + 1})
            if not (claimed := repository.replace([claim])):
                return claim.next_try
            if error := self._send(campaign, subscription, one):
                pause = min(FIRST_PAUSE_SECONDS * 2 ** min(one.tries, 20), LONGEST_PAUSE_SECONDS)
                retry = now() + timedelta(seconds=pause)
                repository.replace(
                    [claimed[0].model_copy(update={"next_try": retry, "error": error})]
                )
                log.warning("A notification of %s has to wait. %s", campaign.name, error)
                return retry
            repository.replace([claimed[0].model_copy(update={"state": "sent", "error": None})])
        return None

    def _send(
        self, campaign: CampaignRecord, subscription: SubscriptionRecord, one: Notification
    ) -> str | None:
        """Its owner may have left the group, and its address may no longer be allowed."""
        owner = Caller.with_server_token()
        if subscription.user:
            owner = Caller.of_user(self._database, subscription.user) or Caller(subscription.user)
        if not owner.sees(campaign):
            return f"{owner.name} can no longer see the campaign."
        allowed = addresses.allowed(self._database)
        try:
            url = addresses.destination(subscription.url, allowed, owner.is_admin)
        except EvohedraError as error:
            return str(error)
        # By its key, so that the link outlasts a rename.
        page = self._public_url and f"{self._public_url}/campaigns/@{campaign.key}"
        data = EventData(
            campaign=campaign.name,
            group=campaign.group,
            text=one.text,
            jobs=one.jobs,
            withdrawn=one.withdrawn,
            url=page,
        )
        body = WebhookBody(type=f"campaign.{one.event}", timestamp=one.time, data=data)
        return sending.send(url, subscription.secret, one.id, body)
