"""Drives all the campaigns of a server with a few threads. An idle campaign costs nothing.

A campaign is visited when a request to this server has changed it, when the store says that a
program other than a server has, and when one of its leases or deadlines runs out. A visit asks the
plan for a step. Only a campaign that has one takes a thread, until it has to wait for results.

Each server sees to what follows from its own requests. When one's lease lapses, another visits all
that are running.
"""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from evohedra.engine import driver
from evohedra.engine.plan import Begin, Continue, Snapshot, Step, next_deadline, plan
from evohedra.engine.snapshots import snapshot
from evohedra.http.analyses import Analyses
from evohedra.http.server_leases import RENEW_SECONDS, ServerLeases
from evohedra.notifications.notifier import Notifier
from evohedra.operations import life
from evohedra.runners.base import Runner
from evohedra.state.database import Change, Database
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import NotFoundError, NotReadyError, StoreError
from evohedra_schemas.http import MAX_WAIT_SECONDS
from evohedra_schemas.records import SERVER

POLL_SECONDS = 0.25
"""How soon another program's write is noticed. It takes one query for all campaigns."""
FIRST_VISIT_SECONDS = 0.01
"""The first visits after a start are this far apart, so that requests are served meanwhile."""
MAX_GENERATIONS = 256
"""How many campaigns may compute a generation at once."""
RETRY_SECONDS = 1.0
FREE_SPACE_SECONDS = 3600
REST_FACTOR = 15
MAX_REST_SECONDS = 1.0
"""A campaign rests for this many times the length of a visit, so that a stream of results does
not keep the server planning instead of storing."""

log = logging.getLogger("evohedra")


@dataclass
class ServedCampaign:
    repository: Repository
    leasing: threading.Lock = field(default_factory=threading.Lock)
    """Lets requests take turns at the head of the queue. Without it they would only retry more."""
    listeners: set[Callable[[], object]] = field(default_factory=set)
    """The requests that wait for jobs."""
    has_news: bool = False
    """Whether a request has changed it since its last visit."""
    is_busy: bool = False
    holds_generation: bool = False
    """Whether this server has the generation that is due, and so must notice every change."""
    rests_until: float = 0
    logged: object = None
    """Its state as the log last had it."""

    def announce(self) -> None:
        """There may be new jobs, or none to wait for any more."""
        for listener in list(self.listeners):
            listener()

    @contextmanager
    def listening(self, listener: Callable[[], object]) -> Iterator[None]:
        self.listeners.add(listener)
        try:
            yield
        finally:
            self.listeners.remove(listener)


class Scheduler:
    """It is the `Host` of a server's operations. It knows campaigns by their keys."""

    def __init__(
        self, database: Database, runner: Runner, name: str = "", public_url: str | None = None
    ) -> None:
        """`name` tells this server from the others of the store."""
        self.public_url = public_url
        self.database = database
        self.runner = runner
        self.analyses = Analyses(runner)
        self.stopping = threading.Event()
        self._leases = ServerLeases(database, name or uuid.uuid4().hex)
        self._campaigns: dict[str, ServedCampaign] = {}
        self._due: dict[str, float] = {}
        """When each campaign that has something to wait for is to be visited."""
        self._wake = threading.Condition()
        self._generations = ThreadPoolExecutor(MAX_GENERATIONS)
        self._reachable_since = now()
        self._notifier = Notifier(database, public_url, self.schedule)

    def start(self) -> None:
        self.database.serve()
        for loop in (self._watch_store, self._watch_leases, self._visit_due, self._free_space):
            threading.Thread(target=loop, daemon=True).start()

    def close(self) -> None:
        self.stopping.set()
        self._generations.shutdown(wait=False, cancel_futures=True)
        self._notifier.close(wait=False)
        self.analyses.close()

    def served(self, key: str) -> ServedCampaign:
        if key not in self._campaigns:
            repository = self.database.records(key)
            repository.campaign()
            repository.reachable_since = self._reachable_since
            self._campaigns.setdefault(key, ServedCampaign(repository))
        return self._campaigns[key]

    def repository(self, key: str) -> Repository:
        return self.served(key).repository

    def changed(self, key: str) -> None:
        if campaign := self._campaigns.get(key):
            campaign.has_news = True
        self.schedule(key)

    def schedule(self, key: str, delay: float = 0) -> None:
        """Has a campaign visited in so many seconds, or sooner if that is already planned."""
        with self._wake:
            due = time.monotonic() + delay
            if due < self._due.get(key, math.inf):
                self._due[key] = due
                self._wake.notify()

    def await_batch(self, key: str) -> None:
        """Returns once no generation is due. A request is never kept waiting without end."""
        campaign = self.served(key)
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        changed = threading.Event()
        with campaign.listening(changed.set):
            while plan(snapshot(campaign.repository), now()):
                if time.monotonic() > deadline or self.stopping.is_set():
                    name = campaign.repository.name
                    raise NotReadyError(f"The next batch of {name} is not ready. See its status.")
                self.schedule(key)
                changed.wait(RETRY_SECONDS)
                changed.clear()

    def prediction_runner(self) -> Runner:
        return self.analyses.prediction_runner()

    def _watch_store(self) -> None:
        seen: dict[str, Change] | None = None
        latest = 0.0
        while not self.stopping.is_set():
            with self._surviving_outage():
                changes = self.database.changes(latest)
                if seen is None:  # Any campaign may have been left with work or with leases.
                    self._schedule_all(self._keys_to_visit())
                    seen = {}
                else:
                    for key, change in changes.items():
                        self._notice(key, seen.get(key, Change(0, 0, 0)), change)
                seen |= changes
                latest = max([latest, *(change.stamp for change in changes.values())])
            self.stopping.wait(POLL_SECONDS)
        for campaign in list(self._campaigns.values()):
            campaign.announce()

    def _notice(self, key: str, before: Change, change: Change) -> None:
        if key == SERVER or change.by_others == before.by_others:
            return
        campaign = self._campaigns.get(key)
        if campaign:
            campaign.announce()
        if change.unserved != before.unserved or (campaign and campaign.holds_generation):
            self.schedule(key)

    def _watch_leases(self) -> None:
        unvisited: list[str] = []
        while not self.stopping.wait(RENEW_SECONDS):
            with self._surviving_outage():
                if self.runner.workers() != {}:  # Another server may still reach the broker.
                    self._leases.renew()
                for lease in self._leases.remove_lapsed():
                    log.warning("taking over", extra={"server": lease.id})
                    self._schedule_all([*lease.computing, *self._running()])
                # Each running campaign is visited in turn, in case a program died
                # between a write and its notice.
                unvisited = unvisited or self._running()
                if unvisited:
                    self.schedule(unvisited.pop())

    def _free_space(self) -> None:
        while not self.stopping.is_set():
            with self._surviving_outage():
                life.remove_expired(self.database, now())
            self.stopping.wait(FREE_SPACE_SECONDS)

    def _name(self, key: str) -> str:
        return campaign.repository.name if (campaign := self._campaigns.get(key)) else key

    def _keys_to_visit(self) -> list[str]:
        """The running ones first."""
        headings = sorted(self.database.headings(), key=lambda one: one.state != "running")
        return [one.key for one in headings if one.state != "archived"]

    def _running(self) -> list[str]:
        return [one.key for one in self.database.headings() if one.state == "running"]

    def _schedule_all(self, keys: list[str]) -> None:
        for number, key in enumerate(keys):
            self.schedule(key, number * FIRST_VISIT_SECONDS)

    @contextmanager
    def _surviving_outage(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            log.warning("store unreachable", extra={"error": str(error)})
            self._leases.forget_others()
            self._reachable_since = now()
            for campaign in list(self._campaigns.values()):
                campaign.repository.reachable_since = self._reachable_since
            self.stopping.wait(RETRY_SECONDS)

    def _visit_due(self) -> None:
        while not self.stopping.is_set():
            if key := self._next_due():
                with self._failures_contained(key):
                    self._visit(key)

    def _next_due(self) -> str | None:
        """Waits for a campaign to be due, for a second at most."""
        with self._wake:
            moment = time.monotonic()
            starts = {key: self._earliest_visit(key) for key in self._due}
            key = min(starts, key=starts.__getitem__, default=None)
            if key is None or starts[key] > moment:
                self._wake.wait(min([*starts.values(), moment + 1]) - moment)
                return None
            del self._due[key]
            return key

    def _earliest_visit(self, key: str) -> float:
        campaign = self._campaigns.get(key)
        if campaign and campaign.is_busy:
            return math.inf
        return max(self._due[key], campaign.rests_until if campaign else 0)

    def _take_if_due(self, key: str) -> bool:
        """For the thread that a campaign is busy in, which then makes the visit itself."""
        with self._wake:
            is_due = self._due.get(key, math.inf) <= time.monotonic()
            if is_due:
                del self._due[key]
            return is_due

    def _visit(self, key: str) -> None:
        started = time.thread_time()
        campaign = self.served(key)
        has_news, campaign.has_news = campaign.has_news, False
        state = snapshot(campaign.repository)
        # Most news are results, which give a waiting evaluator nothing.
        if has_news and (state.jobs.get("queued") or state.campaign.state != "running"):
            campaign.announce()
        if step := self._own_step(campaign, state):
            campaign.is_busy = True
            self._generations.submit(self._advance, campaign, state, step)
        rest = min(REST_FACTOR * (time.thread_time() - started), MAX_REST_SECONDS)
        campaign.rests_until = time.monotonic() + rest

    def _own_step(self, campaign: ServedCampaign, state: Snapshot) -> Step | None:
        """The plan's step, unless that is another server's. It also plans the next visit."""
        key = state.campaign.id
        if deadline := next_deadline(state, now()):
            self.schedule(key, (deadline - now()).total_seconds())
        facts = state.campaign.model_dump(include={"state", "generation", "reason"})
        if facts != campaign.logged:
            campaign.logged = facts
            log.info("campaign", extra={"campaign": state.campaign.full_name, **facts})
        if state.campaign.subscriptions and not self.stopping.is_set():
            self._notifier.look_at(campaign.repository)
        campaign.holds_generation = bool(
            state.upcoming and state.upcoming.server == self._leases.name
        )
        step = plan(state, now())
        if isinstance(step, Continue) and self._leases.is_anothers(step.generation):
            return None
        return step

    def _advance(self, campaign: ServedCampaign, state: Snapshot, step: Step | None) -> None:
        key = state.campaign.key
        repository = campaign.repository

        def goes_on(is_of_use: Callable[[Snapshot], bool]) -> bool:
            """Whether to go on waiting for tasks. The store is read only if a visit is due."""
            if self.stopping.is_set():
                return False
            if not self._take_if_due(key):
                return True
            latest = driver.tidy(repository)
            self._own_step(campaign, latest)
            campaign.announce()
            return is_of_use(latest)

        def is_wanted(number: int) -> bool:
            return goes_on(lambda latest: driver.lacks_batch(latest, number))

        def is_running() -> bool:
            return goes_on(lambda latest: latest.campaign.state == "running")

        with self._failures_contained(key), self._leases.held(key):
            while step and not self.stopping.is_set():
                campaign.holds_generation = True
                if isinstance(step, Continue):
                    generation = self._leases.claim(repository, step.generation)
                    step = Continue(generation) if generation else None
                if step:
                    driver.apply(repository, self.runner, state, step, is_wanted, self._leases.name)
                campaign.announce()
                self._take_if_due(key)
                state = snapshot(repository)
                has_computed = isinstance(step, Begin | Continue)
                if has_computed and driver.prepare_next(repository, self.runner, state, is_running):
                    state = snapshot(repository)
                step = self._own_step(campaign, state)
        with self._wake:
            campaign.is_busy = False
            if key in self._due:
                self._wake.notify()

    @contextmanager
    def _failures_contained(self, key: str) -> Iterator[None]:
        """Whatever goes wrong with one campaign must not stop the others."""
        try:
            try:
                yield
            except (StoreError, NotFoundError):
                raise
            except Exception as error:  # A bug. It stops this campaign, where the user will see it.
                if self.stopping.is_set():  # Its tasks were ended, and the next server does them.
                    return
                log.exception("campaign failed", extra={"campaign": self._name(key)})
                reason = f"the orchestrator: {type(error).__name__}: {error}"
                driver.fail(self.database.records(key), reason)
                self.schedule(key)
        except NotFoundError:
            if deleted := self._campaigns.pop(key, None):
                deleted.announce()
        except StoreError as error:
            log.warning("store error", extra={"campaign": self._name(key), "error": str(error)})
            if key in self._campaigns:
                self._campaigns[key].repository.reachable_since = now()
            self.schedule(key, RETRY_SECONDS)
