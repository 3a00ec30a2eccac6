"""Keeps several slots busy with leased jobs, and reports each outcome the moment it is known."""

import contextlib
import logging
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import ValidationError

from evohedra.evaluators.slots import ExternalEvaluator, Function, ProcessSlot, Slot, ThreadSlot
from evohedra.jobs.outages import FAILURES_IN_A_ROW
from evohedra.sheets.rows import distinct_names
from evohedra.sheets.writing import Cell, Sheet
from evohedra_schemas.errors import (
    EvaluatorError,
    EvohedraError,
    InputError,
    StoreError,
)
from evohedra_schemas.exchange import MAX_ERROR_CHARS, Offer, OpenJob, Outcome
from evohedra_schemas.explain import explain
from evohedra_schemas.outcomes import result_cells, split_answer
from evohedra_schemas.points import outside_range

LEASE_SECONDS = 60.0
MAX_FAILURES = 10
"""Failures in a row that stop an evaluator that has not worked yet."""
MAX_FAILURES_ONCE_WORKING = 30
MAX_PARALLEL = 1024
POLL_SECONDS = 0.1
"""How often idle slots ask for jobs."""

log = logging.getLogger("evohedra")


class JobClient(Protocol):
    """Where jobs come from and outcomes go."""

    def lease(self, count: int, seconds: float) -> Offer: ...
    def renew(self, lease: str, seconds: float) -> None: ...
    def release(self, lease: str, ids: Sequence[str]) -> None: ...
    def report(self, outcome: Outcome) -> None: ...


@dataclass
class EvaluatorPool:
    client: JobClient
    evaluator: Function | ExternalEvaluator
    parallel: int = 1
    timeout: float | None = None
    max_failures: int | None = None
    on_outcome: Callable[[Outcome], None] = lambda outcome: None
    lease_seconds: float = LEASE_SECONDS

    _busy: dict[Slot, tuple[str, str]] = field(default_factory=dict, init=False)
    _finished: queue.Queue[tuple[Slot, Outcome | EvaluatorError]] = field(
        default_factory=queue.Queue, init=False
    )
    _failures: list[Outcome] = field(default_factory=list, init=False)
    _unstored: list[tuple[Outcome, Exception]] = field(default_factory=list, init=False)
    _unstarted: EvaluatorError | None = field(default=None, init=False)
    _notices: set[str] = field(default_factory=set, init=False)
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
            ProcessSlot(evaluator)
            if isinstance(evaluator, ExternalEvaluator)
            else ThreadSlot(evaluator)
            for _ in range(self.parallel)
        ]
        threading.Thread(target=self._keep_leases, daemon=True).start()
        try:
            self._run(slots)
        finally:
            self._stopping.set()
            for slot in slots:
                slot.stop()
            with contextlib.suppress(StoreError):  # The leases then run out by themselves.
                for lease, id in self._busy.values():
                    self.client.release(lease, [id])
            self._store_or_print()

    def _run(self, slots: list[Slot]) -> None:
        try:
            while self._hand_out(slots) or self._busy:
                self._collect()
                if self._is_broken():
                    # Crashes come back sooner than results, so those under way have their say.
                    self._drain()
                if self._is_broken():
                    self._give_up()
        except EvohedraError:
            self._drain()
            raise
        if self._unstarted:
            raise self._unstarted
        # A budget can run out before an evaluator that never worked has reached its limit.
        if not self._has_worked and len(self._failures) >= FAILURES_IN_A_ROW:
            self._give_up()

    def _drain(self) -> None:
        """Evaluations that are under way have been paid for, so they may finish."""
        while self._busy:
            self._collect()

    def _is_broken(self) -> bool:
        limit = self.max_failures or (
            MAX_FAILURES_ONCE_WORKING if self._has_worked else MAX_FAILURES
        )
        return len(self._failures) >= limit

    def _hand_out(self, slots: list[Slot]) -> bool:
        """False once the campaign is over, or results can no longer be stored."""
        if self._unstored or self._unstarted:
            return False
        if not (idle := [slot for slot in slots if slot not in self._busy]):
            return True
        offer = self.client.lease(len(idle), self.lease_seconds)
        if (notice := offer.held or offer.advice) and notice not in self._notices:
            self._notices.add(notice)
            log.warning("%s", notice)
        for slot, job in zip(idle, offer.jobs, strict=False):
            self._busy[slot] = offer.lease, job.id
            threading.Thread(target=self._evaluate, args=(slot, job, offer), daemon=True).start()
        return offer.state not in ("finished", "cancelled")

    def _evaluate(self, slot: Slot, job: OpenJob, offer: Offer) -> None:
        try:
            outcome = _outcome(job, offer, slot.evaluate(job.inputs, self.timeout))
        except EvaluatorError as error:
            if self._stopping.is_set():
                return
            text = str(error).encode(errors="replace").decode()[:MAX_ERROR_CHARS]
            outcome = Outcome(id=job.id, error=text, lease=offer.lease)
        except OSError as error:
            self._finished.put((slot, EvaluatorError(f"The evaluator cannot be started: {error}")))
            return
        try:
            self.client.report(outcome)
        except (EvohedraError, OSError) as error:
            self._unstored.append((outcome, error))
        self._finished.put((slot, outcome))

    def _store_or_print(self) -> None:
        """Results that could not be stored have been paid for: one more try, or else their text."""
        if not self._unstored:
            return
        lost = []
        for outcome, _ in self._unstored:
            try:
                self.client.report(outcome)
            except (EvohedraError, OSError):
                if not outcome.error:
                    lost.append(outcome)
        advice = "All results are stored now. Run again to go on."
        if lost:
            advice = f"Not stored. Save these lines as a file, and `tell` it:\n{_as_plate(lost)}"
        raise EvaluatorError(f"{self._unstored[0][1]}\n{advice}")

    def _collect(self) -> None:
        try:
            finished = [self._finished.get(timeout=POLL_SECONDS)]
        except queue.Empty:
            return
        finished += [self._finished.get() for _ in range(self._finished.qsize())]
        for slot, outcome in finished:
            lease, id = self._busy.pop(slot)
            if isinstance(outcome, EvaluatorError):
                self._unstarted = outcome
                self.client.release(lease, [id])
                continue
            self._has_worked |= not outcome.error
            self._failures = [*self._failures, outcome] if outcome.error else []
            self.on_outcome(outcome)

    def _give_up(self) -> None:
        """The evaluator is at fault rather than the recipes, so they are not spent."""
        failures = self._failures
        for outcome in failures:
            self.client.release(outcome.lease or "", [outcome.id])
        raise EvaluatorError(
            f"The evaluator failed {len(failures)} times in a row, last with: "
            f"{failures[-1].error}\nThose jobs are queued again. Mend it and run again, "
            "or raise --max-failures."
        )

    def _keep_leases(self) -> None:
        while not self._stopping.wait(self.lease_seconds / 4):
            for lease in {lease for lease, _ in list(self._busy.values())}:
                self.client.renew(lease, self.lease_seconds)


def _outcome(job: OpenJob, offer: Offer, answer: object) -> Outcome:
    if not isinstance(answer, Mapping) and len(offer.objectives) == 1:
        answer = {offer.objectives[0]: answer}
    given = answer if isinstance(answer, Mapping) else {}
    parts = split_answer(given, offer.objectives)
    if parts["meta"].pop("unmakeable", None) is True:
        return Outcome(id=job.id, unmakeable=True, meta=parts["meta"], lease=offer.lease)
    if not parts["values"]:
        wanted = " or ".join(map(repr, offer.objectives))
        raise EvaluatorError(f"its answer has no value for {wanted}: {repr(answer)[:200]}")
    try:
        outcome = Outcome.model_validate({"id": job.id, "lease": offer.lease, **parts})
    except ValidationError as error:
        raise EvaluatorError(explain(error, parts)[0].removeprefix("values: ")) from None
    for name, value in outcome.values.items():
        if mistake := outside_range(name, value, offer.ranges.get(name)):
            raise EvaluatorError(mistake)
    return outcome


def _as_plate(outcomes: Sequence[Outcome]) -> str:
    told = [result_cells(one.values, one.bounds, one.std) | one.meta for one in outcomes]
    objectives = list(dict.fromkeys(name for one in outcomes for name in one.values))
    for outcome, cells in zip(outcomes, told, strict=True):
        if outcome.unmakeable:
            cells |= dict.fromkeys(objectives or [""], "unmakeable")
    names = list(dict.fromkeys([*objectives, *(name for cells in told for name in cells)]))
    rows: list[list[Cell]] = [
        [one.id, *map(cells.get, names)] for one, cells in zip(outcomes, told, strict=True)
    ]
    return Sheet(["id", *distinct_names(names, ["id"])], rows).csv().decode("utf-8-sig").rstrip()
