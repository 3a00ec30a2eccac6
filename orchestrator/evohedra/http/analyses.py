"""Computes what pages and requests ask of the models, without holding up generations."""

import logging
import threading
from collections.abc import Callable

from evohedra.runners.base import Runner
from evohedra.runners.local import LocalRunner
from evohedra.state.repository import Repository
from evohedra_schemas.errors import EvohedraError

MAX_AT_ONCE = 4

log = logging.getLogger("evohedra")


class Analyses:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._own_process = LocalRunner(heavy_seconds=0, processes=1, low_priority=True)
        self._running = threading.Semaphore(MAX_AT_ONCE)
        self._queued: dict[str, threading.Lock] = {}
        """By the key of each campaign. It is held until that campaign's analysis has ended."""

    def prediction_runner(self) -> Runner:
        """The server's runner, unless a queue has no worker: a request would wait without end."""
        workers = self._runner.workers()
        has_workers = workers is None or (workers and all(workers.values()))
        return self._runner if has_workers else self._own_process

    def queue(self, repository: Repository, work: Callable[[Runner], None]) -> None:
        """Queues an analysis, unless the campaign has one queued.

        On a farm it takes turns with the generations. Otherwise it has a process of its own with a
        low priority, so that no generation waits for it.
        """
        queued = self._queued.setdefault(repository.key, threading.Lock())

        def run() -> None:
            try:
                with self._running:
                    is_farm = not isinstance(self._runner, LocalRunner)
                    work(self.prediction_runner() if is_farm else self._own_process)
            except EvohedraError as error:  # The next view of the page tries again.
                details = {"campaign": repository.name, "error": str(error)}
                log.warning("analysis failed", extra=details)
            finally:
                queued.release()

        if queued.acquire(blocking=False):
            threading.Thread(target=run, daemon=True).start()

    def close(self) -> None:
        self._own_process.close()
