"""Finds the notifications that a campaign owes.

An event is read off the records that make it: a generation, an entry in the campaign's log, or
what needs a person. So it is stored in the same write as they are, and a generation does no work
for it. A notification's id follows from its event, and so it is stored only once.
"""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from evohedra.analysis import needs
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository, now
from evohedra_schemas import wording
from evohedra_schemas.http import Need
from evohedra_schemas.records import CampaignRecord, Event, Job, Notification, SubscriptionRecord

MAX_NAMED_JOBS = 2000


def owed(repository: Repository, campaign: CampaignRecord) -> list[Notification]:
    """Those that are not stored yet."""
    stored = set(repository.ids(Notification))
    found: list[Notification] = []
    for subscription in campaign.subscriptions:
        events = _Events(repository, campaign, subscription, stored)
        found += [*events.plates(), *events.states(), *events.needs()]
    return found


class _Events:
    def __init__(
        self,
        repository: Repository,
        campaign: CampaignRecord,
        subscription: SubscriptionRecord,
        stored: set[str],
    ) -> None:
        self._repository = repository
        self._campaign = campaign
        self._subscription = subscription
        self._stored = stored

    def plates(self) -> Iterator[Notification]:
        if "plate" not in self._subscription.on:
            return
        emitted = self._repository.generations(self._campaign.generation)
        for number, generation in list(enumerate(emitted))[self._subscription.generation :]:
            if not (id := self._new_id(f"plate-{generation.id}")):
                continue
            jobs = self._repository.find(Job, generation=generation.generation)
            ids = tuple(job.id for job in jobs if job.state != "withdrawn")
            known = emitted[number - 1].withdrawn if number else ()
            gone = tuple(sorted({*generation.withdrawn} - {*known}))
            plate, count = f"Plate {generation.plate} of {self._campaign.name}", len(ids)
            text = f"{plate} is ready, with {wording.plural(count, 'job')}."
            if generation.plate != generation.generation:
                others = "withdrawn" if gone else "rejected"
                text = f"{plate} has {wording.plural(count, 'new job')}, in place of {others} ones."
            # One with nothing to tell is stored as sent, so that it is not looked at again.
            fields = {"jobs": ids, "withdrawn": gone, "state": "due" if ids or gone else "sent"}
            yield self._made(id, "plate", generation.selected, text, **fields)

    def states(self) -> Iterator[Notification]:
        name, first = self._campaign.name, self._subscription.log_entries
        for number, entry in enumerate(self._campaign.log[first:], first):
            state, reason = entry.facts.get("state"), entry.facts.get("because")
            event: Event = "finished" if state in ("finished", "cancelled") else "needs"
            if entry.action in ("archive", "undelete") or event not in self._subscription.on:
                continue  # To be brought back is not to end again.
            if state == "failed":
                text = f"{name} has failed in {reason} Resume it to try again."
            elif reason == "outage":
                text = f"{name} is paused, since its evaluator fails also where it once worked."
            elif event == "finished":
                text = f"{name} is {wording.state_with(str(state), str(reason or ''))}."
            else:
                continue
            if id := self._new_id(f"state-{number}"):
                yield self._made(id, event, entry.time, text)

    def needs(self) -> Iterator[Notification]:
        campaign = self._campaign
        if "needs" not in self._subscription.on or campaign.state in ("cancelled", "archived"):
            return
        found = list(needs.of_jobs(self._repository, campaign, rank(self._repository, campaign)))
        sent = self._repository.find(Notification, key=self._subscription.id) if found else []
        told = {key for one in sent for key in one.needs}
        for need in found:
            if new := {id: key for id, key in self._keys(need).items() if key not in told}:
                digest = hashlib.sha256("\n".join(new.values()).encode()).hexdigest()[:12]
                text = f"{campaign.name} needs a person. {need.text}"
                id = f"{self._subscription.id}-needs-{digest}"
                jobs = tuple(new)[:MAX_NAMED_JOBS]
                yield self._made(id, "needs", None, text, jobs=jobs, needs=tuple(new.values()))

    def _keys(self, need: Need) -> dict[str, str]:
        """A job that is retried can be overdue anew, but further failures are no further news."""
        if need.kind == "never worked":
            return {need.ids[0]: need.kind}
        jobs = self._repository.get(Job, need.ids) if need.kind == "overdue" else {}
        return {id: f"{need.kind} {id} {jobs[id].started if jobs else ''}" for id in need.ids}

    def _new_id(self, event: str) -> str | None:
        id = f"{self._subscription.id}-{event}"
        return None if id in self._stored else id

    def _made(
        self, id: str, event: Event, time: datetime | None, text: str, **fields: Any
    ) -> Notification:
        return Notification(
            campaign=self._campaign.key,
            id=id,
            subscription=self._subscription.id,
            event=event,
            time=time or now(),
            text=text,
            next_try=now(),
            **fields,
        )
