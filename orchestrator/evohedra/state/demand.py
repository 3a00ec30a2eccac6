"""What this process knows of a campaign's evaluators: how many wait, and how long a job takes.

It is never stored. A process that starts afresh learns it again from the first requests.
"""

import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass

FORGET_SECONDS = 3.0
"""An evaluator that has not asked for this long is no longer waiting."""
SMOOTHING = 0.1
"""The weight of the latest job in the mean duration."""


@dataclass(frozen=True)
class Demand:
    waiting: int = 0
    """How many more jobs the evaluators would start now."""
    is_parallel: bool = False
    """Whether some have had to wait while others worked."""
    job_seconds: float | None = None


class DemandTracker:
    def __init__(self) -> None:
        self._requests: dict[Hashable, tuple[int, float]] = {}
        self._is_parallel = False
        self._job_seconds: float | None = None
        self._lock = threading.Lock()

    def note_waiting(
        self, requester: Hashable, count: int, others_work: bool, seconds: float = 0
    ) -> None:
        """A requester's new count replaces its last, and 0 withdraws it.

        `seconds` is for how long its request is held, before it can ask again.
        """
        with self._lock:
            self._requests.pop(requester, None)
            if count:
                self._requests[requester] = count, time.monotonic() + seconds
                self._is_parallel |= others_work

    def note_duration(self, seconds: float) -> None:
        with self._lock:
            usual = seconds if self._job_seconds is None else self._job_seconds
            self._job_seconds = usual + SMOOTHING * (seconds - usual)

    def current(self) -> Demand:
        with self._lock:
            since = time.monotonic() - FORGET_SECONDS
            self._requests = {key: one for key, one in self._requests.items() if one[1] > since}
            waiting = sum(count for count, _ in self._requests.values())
            return Demand(waiting, self._is_parallel, self._job_seconds)
