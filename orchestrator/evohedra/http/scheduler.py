"""The orchestrator as a service: a thread for each running campaign, so none holds up another."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from evohedra.engine import driver
from evohedra.engine.plan import plan
from evohedra.engine.snapshots import snapshot
from evohedra.runners.base import Runner
from evohedra.state.database import Database
from evohedra.state.repository import Repository, now
from evohedra_schemas.errors import ConflictError, EvohedraError, StoreError
from evohedra_schemas.http import MAX_WAIT_SECONDS
from evohedra_schemas.records import CampaignState, Job

POLL_SECONDS = 1.0
"""How soon a deadline, an expiry or another program's write is noticed."""

log = logging.getLogger("evohedra")


@dataclass
class Watched:
    repository: Repository
    wake: threading.Event = field(default_factory=threading.Event)
    leasing: threading.Lock = field(default_factory=threading.Lock)
    """Only spares requests the race for the head of the queue; the store decides it anyway."""
    analysis: threading.Lock = field(default_factory=threading.Lock)
    news: int = 0
    """Goes up when there may be new jobs, which ends a long poll's wait."""
    thread: threading.Thread | None = None


class Scheduler:
    def __init__(self, database: Database, runner: Runner) -> None:
        self.database = database
        self.runner = runner
        self.stopping = threading.Event()
        self._watched: dict[str, Watched] = {}
        self._lock = threading.Lock()
        self._analysing = threading.Lock()
        self._since = now()

    def start(self) -> None:
        threading.Thread(target=self._scan, daemon=True).start()

    def watched(self, name: str) -> Watched:
        if name not in self._watched:
            repository = self.database.repository(name)
            repository.campaign()
            repository.reachable_since = self._since
            self._watched.setdefault(name, Watched(repository))
        return self._watched[name]

    def nudge(self, name: str) -> None:
        """Has a campaign looked at now."""
        watched = self.watched(name)
        watched.wake.set()
        with self._lock:
            if not (watched.thread and watched.thread.is_alive()):
                watched.thread = threading.Thread(target=self._drive, args=[watched], daemon=True)
                watched.thread.start()

    def await_batch(self, name: str) -> None:
        """Returns once no generation is due. A request is never kept waiting without end."""
        repository = self.watched(name).repository
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while plan(snapshot(repository), now()):
            if time.monotonic() > deadline or self.stopping.is_set():
                raise ConflictError(f"The next batch of {name} is not ready. See its status.")
            self.nudge(name)
            time.sleep(0.1)

    def require_workers(self) -> None:
        workers = self.runner.workers()
        if workers is not None and not (workers and all(workers.values())):
            cause = self.runner.outage or "Predictions need a worker, and none is running."
            raise ConflictError(cause)

    def in_background(self, name: str, work: Callable[[], None]) -> None:
        """Queues an analysis, unless the campaign has one queued. One runs at a time."""

        def run() -> None:
            try:
                with self._analysing:
                    work()
            except EvohedraError as error:  # The next view of the page tries again.
                log.warning("analysis failed", extra={"campaign": name, "error": str(error)})
            finally:
                queued.release()

        if (queued := self.watched(name).analysis).acquire(blocking=False):
            threading.Thread(target=run, daemon=True).start()

    def _scan(self) -> None:
        state: CampaignState | None = None  # At first all, since any may have leases to expire.
        while not self.stopping.is_set():
            try:
                for name in self.database.names(state):
                    self._try_nudge(name)
                state = "running"
            except StoreError as error:
                log.warning("store unreachable", extra={"error": str(error)})
                self._since = now()
                for watched in list(self._watched.values()):
                    watched.repository.reachable_since = self._since
            self.stopping.wait(POLL_SECONDS)

    def _try_nudge(self, name: str) -> None:
        try:
            self.nudge(name)
        except (StoreError, ValueError) as error:  # One unreadable campaign must not stop the rest.
            log.warning("campaign unreadable", extra={"campaign": name, "error": str(error)})

    def _drive(self, watched: Watched) -> None:
        repository = watched.repository
        seen = None
        while not self.stopping.is_set():
            watched.wake.clear()
            started = time.thread_time()
            steps = 0
            try:
                steps = driver.advance(repository, self.runner, lambda: not self.stopping.is_set())
                watched.news += steps
                campaign = repository.campaign()
                if seen != (
                    seen := {
                        "state": campaign.state,
                        "generation": campaign.generation,
                        "reason": campaign.reason,
                    }
                ):
                    log.info("campaign", extra={"campaign": repository.name, **seen})
                    watched.news += 1
                idle = campaign.state != "running" and not repository.find(
                    Job, states=["leased"], limit=1
                )
                if idle and not watched.wake.is_set():
                    return
            except StoreError as error:
                log.warning("store error", extra={"campaign": repository.name, "error": str(error)})
                repository.reachable_since = now()
            except Exception as error:  # A bug. It stops this campaign, where the user will see it.
                log.exception("campaign failed", extra={"campaign": repository.name})
                driver.fail(repository, f"the orchestrator: {type(error).__name__}: {error}")
            # A stream of results must not keep this thread planning instead of the server storing.
            time.sleep(0 if steps > 1 else min(15 * (time.thread_time() - started), POLL_SECONDS))
            watched.wake.wait(POLL_SECONDS)
