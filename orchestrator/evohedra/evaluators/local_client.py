"""The job client of an evaluator that has the store at hand, and so drives the campaign itself."""

import contextlib
import os
import socket
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from evohedra.api import evaluators
from evohedra.api.base import Context, perform
from evohedra.api.calling import Operations
from evohedra.api.local import Local
from evohedra.engine import driver
from evohedra.jobs import leases
from evohedra.runners.base import Runner
from evohedra.runners.local import LocalRunner
from evohedra.state.repository import Repository
from evohedra_schemas.artefacts import check_file
from evohedra_schemas.errors import ConflictError, StoreError, using_file
from evohedra_schemas.exchange import Offer, Outcome
from evohedra_schemas.http import Held, Interface, LeaseRequest, Release, Renewal, Results
from evohedra_schemas.records import Job, OnExpiry
from evohedra_schemas.search import Trigger

POLL_SECONDS = 0.5
"""How soon the background driver notices a deadline, or another program's write."""


class LocalClient:
    """Where a generation may start while jobs run, it is computed in the background."""

    def __init__(self, local: Local, key: str, parallel: int, fidelity: str | None) -> None:
        self.fidelity = fidelity
        self._local = local
        self._operation = Operations(local, f"@{key}")
        self._repository = repository = local.repository(key)
        self._runner = runner = local.runner
        self._host = f"run@{socket.gethostname()}"
        self._release_dead_runs()
        problem = repository.campaign().problem
        problem.cheaper_fidelity(fidelity)  # Refuses an unknown one before anything is computed.
        overlaps = problem.follows_demand or problem.search.trigger != Trigger()
        self._background = (
            _BackgroundDriver(repository, runner) if overlaps and parallel > 1 else None
        )

    def interface(self) -> Interface:
        return self._operation(evaluators.interface)()

    def lease(
        self, count: int, seconds: float, on_expiry: OnExpiry, request_id: str | None = None
    ) -> Offer:
        if not self._background:
            driver.advance(self._repository, self._runner)
        driver.require_active(campaign := self._repository.campaign())
        holder = replace(self._local.caller, holds_as=f"{self._host}:{os.getpid()}")
        request = LeaseRequest.model_construct(
            count=count,
            seconds=seconds,
            on_expiry=on_expiry,
            request_id=request_id,
            fidelity=self.fidelity,
        )
        offer = perform(evaluators.lease, Context(self._local, holder, campaign), {"body": request})
        self._local.changed(campaign.key)
        waiting = count - len(offer.jobs)
        self._repository.demand.note_waiting(self, waiting, others_work=bool(self._background))
        offer = leases.explained(self._repository, offer, self.fidelity)
        if offer.held:
            raise ConflictError(offer.held)
        if self._background:
            self._background.wake()
        return offer

    def renew(self, renewal: Renewal) -> Held | None:
        with contextlib.suppress(StoreError):  # The next renewal comes well before the lease ends.
            return self._operation(evaluators.renew)(renewal)
        return None

    def release(self, lease: str, ids: Sequence[str]) -> None:
        self._operation(evaluators.release)(Release(lease=lease, ids=tuple(ids)))

    def report(self, outcome: Outcome) -> None:
        self._operation(evaluators.report)(Results(results=(outcome,)))

    def attach(self, id: str, name: str, path: Path) -> None:
        check_file(name, path)
        with using_file(path), path.open("rb") as file:
            self._operation(evaluators.attach)(id, name, file)

    def close(self) -> None:
        self._repository.demand.note_waiting(self, 0, others_work=False)
        if self._background:
            self._background.close()

    def _release_dead_runs(self) -> None:
        """A run that was killed here need not be waited for until its leases end."""
        for job in self._repository.find(Job, states=["leased"]):
            if not job.hold or job.hold.on_expiry != "requeue":  # A scheduler may still run it.
                continue
            host, _, pid = job.hold.holder.rpartition(":")
            if host == self._host and pid.isdigit() and not _is_alive(int(pid)):
                leases.release(self._repository, job.lease, [job.id])


class _BackgroundDriver:
    def __init__(self, repository: Repository, runner: Runner) -> None:
        self._repository = repository
        # In this process the numerics would hold up the threads that hand out jobs.
        self._own_runner = LocalRunner(heavy_seconds=0) if isinstance(runner, LocalRunner) else None
        self._runner = self._own_runner or runner
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._drive, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Has the campaign looked at. Raises whatever has stopped the driver."""
        if self._error:
            raise self._error
        self._woken.set()

    def close(self) -> None:
        self._stopping.set()
        self._woken.set()
        self._thread.join()
        if self._own_runner:
            self._own_runner.close()

    def _drive(self) -> None:
        self._woken.wait()  # Until the first request, it is not known how many evaluators wait.
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                driver.advance(self._repository, self._runner, lambda: not self._stopping.is_set())
            except Exception as error:  # Raised again in the thread that asks for jobs.
                self._error = error
                return
            self._woken.wait(POLL_SECONDS)


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
