"""The job client of an evaluator that has the store at hand, and so drives the campaign itself."""

import contextlib
import os
import socket
from collections.abc import Sequence

import psutil

from evohedra.engine import driver
from evohedra.jobs import intake, leases
from evohedra.runners.base import Runner
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, StoreError
from evohedra_schemas.exchange import Offer, Outcome
from evohedra_schemas.records import Job


class LocalClient:
    def __init__(self, repository: Repository, runner: Runner) -> None:
        self._history = repository
        self._runner = runner
        self._host = f"run@{socket.gethostname()}"
        # A run that was killed here need not be waited for until its leases end.
        for job in repository.find(Job, states=["leased"]):
            host, _, pid = job.hold.holder.rpartition(":") if job.hold else ("", "", "")
            if host == self._host and pid.isdigit() and not _alive(int(pid)):
                leases.release(repository, job.lease, [job.id])

    def lease(self, count: int, seconds: float) -> Offer:
        driver.advance(self._history, self._runner)
        driver.require_active(self._history.campaign())
        holder = f"{self._host}:{os.getpid()}"
        offer = leases.lease(self._history, count, seconds, "requeue", holder=holder)
        if offer.held:
            raise ConflictError(offer.held)
        return offer

    def renew(self, lease: str, seconds: float) -> None:
        with contextlib.suppress(StoreError):  # The next renewal comes well before the lease ends.
            leases.renew(self._history, lease, seconds)

    def release(self, lease: str, ids: Sequence[str]) -> None:
        leases.release(self._history, lease, ids)
        driver.tidy(self._history)

    def report(self, outcome: Outcome) -> None:
        intake.take(self._history, [outcome], "keep")


def _alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
