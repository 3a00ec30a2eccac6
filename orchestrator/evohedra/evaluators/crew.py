"""Keeps several slots busy with leased jobs, and reports each outcome the moment it is known."""

import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import ValidationError

from evohedra.evaluators.slots import Function, ProcessSlot, Program, Slot, ThreadSlot
from evohedra_schemas.errors import (
    ConflictError,
    EvaluatorError,
    EvohedraError,
    InputError,
    TaskError,
)
from evohedra_schemas.exchange import MAX_ERROR_CHARS, Offer, OpenJob, Outcome
from evohedra_schemas.explain import explain

LEASE_SECONDS = 60.0
MAX_FAILURES = 10
"""Failures in a row that stop an evaluator that has not worked yet.

One that has gets thrice as many.
"""
MAX_PARALLEL = 1024


class Desk(Protocol):
    """Where jobs come from and outcomes go."""

    def lease(self, count: int, seconds: float) -> Offer: ...
    def renew(self, lease: str, seconds: float) -> None: ...
    def release(self, lease: str, ids: Sequence[str]) -> None: ...
    def report(self, outcome: Outcome) -> None: ...


@dataclass
class Crew:
    desk: Desk
    evaluator: Function | Program
    parallel: int = 1
    timeout: float | None = None
    max_failures: int | None = None
    on_outcome: Callable[[Outcome], None] = lambda outcome: None
    lease_seconds: float = LEASE_SECONDS

    _busy: dict[Slot, tuple[str, str]] = field(default_factory=dict, init=False)
    _finished: queue.Queue[tuple[Slot, Outcome | BaseException]] = field(
        default_factory=queue.Queue, init=False
    )
    _failures: list[Outcome] = field(default_factory=list, init=False)
    _has_worked: bool = field(default=False, init=False)
    _stopping: threading.Event = field(default_factory=threading.Event, init=False)

    def work(self) -> None:
        """Returns when the campaign is over.

        Jobs that were under way when it raises are queued again.
        """
        if not 1 <= self.parallel <= MAX_PARALLEL or (
            self.timeout is not None and not 0 < self.timeout < 1e9
        ):
            raise InputError(f"parallel must be from 1 to {MAX_PARALLEL}, and timeout above 0.")
        evaluator = self.evaluator
        slots: list[Slot] = [
            ProcessSlot(evaluator) if isinstance(evaluator, Program) else ThreadSlot(evaluator)
            for _ in range(self.parallel)
        ]
        threading.Thread(target=self._keep_leases, daemon=True).start()
        try:
            self._run(slots)
        finally:
            self._stopping.set()
            for slot in slots:
                slot.stop()
            for lease, id in self._busy.values():
                self.desk.release(lease, [id])

    def _run(self, slots: list[Slot]) -> None:
        try:
            while not self._is_broken() and (self._hand_out(slots) or self._busy):
                self._collect()
        except (ConflictError, TaskError):
            self._drain()
            raise
        # A budget can run out before an evaluator that never worked has reached its limit.
        if self._is_broken() or (not self._has_worked and len(self._failures) >= 3):
            failures = self._failures
            self._drain()
            self._give_up(self._failures or failures)

    def _drain(self) -> None:
        """Evaluations that are under way have been paid for, so they may finish."""
        while self._busy:
            self._collect()

    def _is_broken(self) -> bool:
        limit = self.max_failures or MAX_FAILURES * (3 if self._has_worked else 1)
        return len(self._failures) >= limit

    def _hand_out(self, slots: list[Slot]) -> bool:
        """False once the campaign is over."""
        if not (idle := [slot for slot in slots if slot not in self._busy]):
            return True
        offer = self.desk.lease(len(idle), self.lease_seconds)
        for slot, job in zip(idle, offer.jobs, strict=False):
            self._busy[slot] = offer.lease, job.id
            threading.Thread(target=self._evaluate, args=(slot, job, offer), daemon=True).start()
        return offer.state not in ("finished", "cancelled")

    def _evaluate(self, slot: Slot, job: OpenJob, offer: Offer) -> None:
        try:
            outcome = _outcome(job, offer, slot.evaluate(job.point, self.timeout))
        except EvaluatorError as error:
            if self._stopping.is_set():
                return
            text = str(error).encode(errors="replace").decode()[:MAX_ERROR_CHARS]
            outcome = Outcome(id=job.id, error=text, lease=offer.lease)
        except OSError as error:
            self._finished.put((slot, EvaluatorError(f"The evaluator cannot be started: {error}")))
            return
        try:
            self.desk.report(outcome)
            self._finished.put((slot, outcome))
        except (EvohedraError, OSError) as error:
            self._finished.put(
                (slot, EvaluatorError(f"{error}\nNot stored: {outcome.model_dump_json()}"))
            )

    def _collect(self) -> None:
        try:
            finished = [self._finished.get(timeout=0.2)]
        except queue.Empty:
            return
        finished += [self._finished.get() for _ in range(self._finished.qsize())]
        for slot, outcome in finished:
            if isinstance(outcome, BaseException):
                raise outcome
            del self._busy[slot]
            self._has_worked |= not outcome.error
            self._failures = [*self._failures, outcome] if outcome.error else []
            self.on_outcome(outcome)

    def _give_up(self, failures: list[Outcome]) -> None:
        """The evaluator is at fault rather than the recipes, so they are not spent."""
        for outcome in failures:
            self.desk.release(outcome.lease or "", [outcome.id])
        raise EvaluatorError(
            f"The evaluator failed {len(failures)} times in a row, last with: "
            f"{failures[-1].error}\nThose jobs are queued again. Mend it and run again, "
            "or raise --max-failures."
        )

    def _keep_leases(self) -> None:
        while not self._stopping.wait(self.lease_seconds / 4):
            for lease in {lease for lease, _ in list(self._busy.values())}:
                self.desk.renew(lease, self.lease_seconds)


def _outcome(job: OpenJob, offer: Offer, answer: object) -> Outcome:
    if not isinstance(answer, Mapping) and len(offer.objectives) == 1:
        answer = {offer.objectives[0]: answer}
    given = answer if isinstance(answer, Mapping) else {}
    if given.get("unmakeable") is True:
        return Outcome(id=job.id, unmakeable=True, lease=offer.lease)
    values = {name: given[name] for name in offer.objectives if given.get(name) is not None}
    if not values:
        wanted = " or ".join(map(repr, offer.objectives))
        raise EvaluatorError(f"its answer has no value for {wanted}: {repr(answer)[:200]}")
    try:
        return Outcome(id=job.id, values=values, lease=offer.lease)
    except ValidationError as error:
        raise EvaluatorError(
            explain(error, {"values": values})[0].removeprefix("values: ")
        ) from None
