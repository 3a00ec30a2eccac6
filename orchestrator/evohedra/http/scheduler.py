"""Drives all the campaigns of a server with a few threads. An idle campaign costs nothing.

A campaign is visited when a request has changed it, when the store says that another program has,
and when one of its leases or deadlines runs out. A visit asks the plan for a step. Only a campaign
that has one takes a thread, until it has to wait for results again.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from evohedra.engine import driver
from evohedra.engine.plan import next_deadline, plan
from evohedra.engine.snapshots import snapshot
from evohedra.runners.base import Runner
from evohedra.runners.local import LocalRunner
from evohedra.state.database import Database
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import ConflictError, EvohedraError, NotFoundError, StoreError
from evohedra_schemas.http import MAX_WAIT_SECONDS

POLL_SECONDS = 1.0
"""How soon another program's write is noticed. It takes one query for all campaigns."""
FIRST_VISIT_SECONDS = 0.01
"""The first visits after a start are this far apart, so that requests are served meanwhile."""
MAX_GENERATIONS = 64
"""How many campaigns may compute a generation at once."""
REST_FACTOR = 15
"""A campaign rests for this many times the length of a visit, at most until the next poll, so that
a stream of results does not keep the server planning instead of storing."""

log = logging.getLogger("evohedra")


@dataclass
class ServedCampaign:
    repository: Repository
    leasing: threading.Lock = field(default_factory=threading.Lock)
    """Only spares requests the race for the head of the queue; the store decides it anyway."""
    analysing: threading.Lock = field(default_factory=threading.Lock)
    changes: int = 0
    """Goes up when there may be new jobs, which ends a long poll's wait."""
    is_busy: bool = False
    rests_until: float = 0
    logged: object = None


class Scheduler:
    def __init__(self, database: Database, runner: Runner) -> None:
        self.database = database
        self.runner = runner
        self.analysis_runner = LocalRunner(heavy_seconds=0, processes=1, low_priority=True)
        """Analyses have a process of their own, so that no generation ever waits for one."""
        self.stopping = threading.Event()
        self._campaigns: dict[str, ServedCampaign] = {}
        self._due: dict[str, float] = {}
        """When each campaign that has something to wait for is to be visited."""
        self._wake = threading.Condition()
        self._generations = ThreadPoolExecutor(MAX_GENERATIONS)
        self._analyses = threading.Lock()
        self._reachable_since = now()

    def start(self) -> None:
        threading.Thread(target=self._watch_store, daemon=True).start()
        threading.Thread(target=self._visit_due, daemon=True).start()

    def close(self) -> None:
        self.stopping.set()
        self._generations.shutdown(wait=False, cancel_futures=True)
        self.analysis_runner.close()

    def served(self, name: str) -> ServedCampaign:
        if name not in self._campaigns:
            repository = self.database.repository(name)
            repository.campaign()
            repository.reachable_since = self._reachable_since
            self._campaigns.setdefault(name, ServedCampaign(repository))
        return self._campaigns[name]

    def schedule(self, name: str, delay: float = 0) -> None:
        """Has a campaign visited in so many seconds, or sooner if that is already planned."""
        with self._wake:
            due = time.monotonic() + delay
            if due < self._due.get(name, math.inf):
                self._due[name] = due
                self._wake.notify()

    def await_batch(self, name: str) -> None:
        """Returns once no generation is due. A request is never kept waiting without end."""
        repository = self.served(name).repository
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while plan(snapshot(repository), now()):
            if time.monotonic() > deadline or self.stopping.is_set():
                raise ConflictError(f"The next batch of {name} is not ready. See its status.")
            self.schedule(name)
            time.sleep(0.1)

    def prediction_runner(self) -> Runner:
        """The farm; but while a queue has no worker, a request would wait for it without end."""
        workers = self.runner.workers()
        has_workers = workers is None or (workers and all(workers.values()))
        return self.runner if has_workers else self.analysis_runner

    def analyse(self, name: str, work: Callable[[Runner], None]) -> None:
        """Queues an analysis, unless the campaign has one queued. One runs at a time."""
        queued = self.served(name).analysing

        def run() -> None:
            try:
                with self._analyses:
                    work(self.analysis_runner)
            except EvohedraError as error:  # The next view of the page tries again.
                log.warning("analysis failed", extra={"campaign": name, "error": str(error)})
            finally:
                queued.release()

        if queued.acquire(blocking=False):
            threading.Thread(target=run, daemon=True).start()

    def _watch_store(self) -> None:
        seen: dict[str, float] | None = None
        unswept: list[str] = []
        while not self.stopping.is_set():
            try:
                changes = self.database.changes(max(seen.values(), default=0) if seen else 0)
                if seen is None:  # Any campaign may have been left with work or with leases.
                    for number, name in enumerate(self.database.names()):
                        self.schedule(name, number * FIRST_VISIT_SECONDS)
                else:
                    for name, _ in changes.items() - seen.items():
                        self.schedule(name)
                seen = changes or seen or {}
                # One more in turn, in case a program died between a write and its notice.
                unswept = unswept or self.database.names("running")
                if unswept:
                    self.schedule(unswept.pop())
            except StoreError as error:
                log.warning("store unreachable", extra={"error": str(error)})
                self._reachable_since = now()
                for campaign in list(self._campaigns.values()):
                    campaign.repository.reachable_since = self._reachable_since
            self.stopping.wait(POLL_SECONDS)

    def _visit_due(self) -> None:
        while not self.stopping.is_set():
            if name := self._next_due():
                with self._failures_contained(name):
                    self._visit(name)

    def _next_due(self) -> str | None:
        """Waits for a campaign to be due, for a poll at most."""
        with self._wake:
            moment = time.monotonic()
            starts = {name: self._start_of(name) for name in self._due}
            name = min(starts, key=starts.__getitem__, default=None)
            if name is None or starts[name] > moment:
                self._wake.wait(min([*starts.values(), moment + POLL_SECONDS]) - moment)
                return None
            del self._due[name]
            return name

    def _start_of(self, name: str) -> float:
        campaign = self._campaigns.get(name)
        if campaign and campaign.is_busy:
            return math.inf
        return max(self._due[name], campaign.rests_until if campaign else 0)

    def _visit(self, name: str) -> None:
        started = time.thread_time()
        campaign = self.served(name)
        state = snapshot(campaign.repository)
        if plan(state, now()):
            campaign.is_busy = True
            self._generations.submit(self._advance, name)
        elif deadline := next_deadline(state, now()):
            self.schedule(name, (deadline - now()).total_seconds())
        facts = state.campaign.model_dump(include={"state", "generation", "reason"})
        if facts != campaign.logged:
            campaign.logged = facts
            campaign.changes += 1
            log.info("campaign", extra={"campaign": name, **facts})
        rest = min(REST_FACTOR * (time.thread_time() - started), POLL_SECONDS)
        campaign.rests_until = time.monotonic() + rest

    def _advance(self, name: str) -> None:
        campaign = self.served(name)

        def is_wanted() -> bool:
            return not self.stopping.is_set()

        def on_jobs() -> None:
            campaign.changes += 1

        with self._failures_contained(name):
            driver.advance(campaign.repository, self.runner, is_wanted, on_jobs)
            self.schedule(name)
        with self._wake:
            campaign.is_busy = False
            self._wake.notify()

    @contextmanager
    def _failures_contained(self, name: str) -> Iterator[None]:
        """Whatever goes wrong with one campaign must not stop the others."""
        try:
            try:
                yield
            except (StoreError, NotFoundError):
                raise
            except Exception as error:  # A bug. It stops this campaign, where the user will see it.
                log.exception("campaign failed", extra={"campaign": name})
                reason = f"the orchestrator: {type(error).__name__}: {error}"
                driver.fail(self.database.repository(name), reason)
        except NotFoundError:
            pass  # A restore writes the campaign's own record last, and that is noticed too.
        except StoreError as error:
            log.warning("store error", extra={"campaign": name, "error": str(error)})
            if name in self._campaigns:
                self._campaigns[name].repository.reachable_since = now()
            self.schedule(name, POLL_SECONDS)
