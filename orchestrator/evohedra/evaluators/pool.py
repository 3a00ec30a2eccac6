"""Keeps a backend busy with leased jobs, and reports each outcome the moment it is known."""

import contextlib
import itertools
import logging
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from evohedra.evaluators import answers, kinds
from evohedra.evaluators.backends import Backend, Evaluation, JobClient
from evohedra.evaluators.kinds import MAX_PARALLEL
from evohedra.jobs.leases import ENDED, EVALUATOR_LEASE_SECONDS
from evohedra.jobs.outages import FAILURES_IN_A_ROW
from evohedra_schemas.artefacts import MAX_ARTEFACTS
from evohedra_schemas.errors import EvaluatorError, EvohedraError, InputError, StoreError
from evohedra_schemas.exchange import Offer, OpenJob, Outcome

MAX_FAILURES = 10
"""Failures in a row that stop an evaluator that has not worked yet."""
MAX_FAILURES_ONCE_WORKING = 30

Ending = Outcome | BaseException | None
"""A job's outcome, or why it could not be started, or None if it is no longer wanted."""

log = logging.getLogger("evohedra")


@dataclass
class EvaluatorPool:
    client: JobClient
    evaluator: kinds.Evaluator
    parallel: int = 1
    timeout: float | None = None
    max_failures: int | None = None
    on_outcome: Callable[[Outcome], None] = lambda outcome: None
    lease_seconds: float = EVALUATOR_LEASE_SECONDS

    _backend: Backend = field(init=False)
    _busy: dict[str, Offer] = field(default_factory=dict, init=False)
    """The jobs under way, each with the offer that it came in."""
    _finished: queue.Queue[tuple[str, Ending]] = field(default_factory=queue.Queue, init=False)
    _failures: list[Outcome] = field(default_factory=list, init=False)
    _unstored: list[tuple[Outcome, Exception]] = field(default_factory=list, init=False)
    _unstarted: BaseException | None = field(default=None, init=False)
    _notices: set[str] = field(default_factory=set, init=False)
    _has_worked: bool = field(default=False, init=False)
    _stopping: threading.Event = field(default_factory=threading.Event, init=False)

    def work(self) -> None:
        """Returns when the campaign is over.

        Jobs that were under way when it raises are queued again, unless a scheduler has them.
        """
        if not 1 <= self.parallel <= MAX_PARALLEL or (
            self.timeout is not None and not 0 < self.timeout < 1e9
        ):
            raise InputError(f"parallel must be from 1 to {MAX_PARALLEL}, and timeout above 0.")
        self._backend = kinds.open_backend(
            self.evaluator, self.client, self.lease_seconds, self.timeout
        )
        threading.Thread(target=self._keep_leases, daemon=True).start()
        try:
            for offer in self._backend.resume():
                self._start(offer)
            self._run()
        finally:
            self._stopping.set()
            self._backend.stop()
            with contextlib.suppress(StoreError):  # The leases then run out by themselves.
                for id, offer in self._busy.items():
                    self._give_back(id, offer)
            self._store_or_print()

    def _run(self) -> None:
        try:
            while self._hand_out() or self._busy:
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

    def _hand_out(self) -> bool:
        """False once the campaign is over, or results can no longer be stored."""
        if self._unstored or self._unstarted:
            return False
        if len(self._busy) >= self.parallel:
            return True
        offer = self._backend.lease(self.parallel - len(self._busy))
        if (notice := offer.held or offer.advice) and notice not in self._notices:
            self._notices.add(notice)
            log.warning("%s", notice)
        self._start(offer)
        return offer.state not in ENDED

    def _start(self, offer: Offer) -> None:
        for job in offer.jobs:
            is_under_way = job.id in self._busy  # Its lease had run out, or a person retried it.
            self._busy[job.id] = offer
            if not is_under_way:
                threading.Thread(target=self._evaluate, args=(job, offer), daemon=True).start()

    def _evaluate(self, job: OpenJob, offer: Offer) -> None:
        ending: Ending = None
        try:
            evaluation = self._backend.evaluate(job)
            if evaluation and self._stopping.is_set() and evaluation.error:
                return  # The stop has killed it.
            if evaluation:
                ending = self._store(job, self._busy.get(job.id, offer), evaluation)
            else:
                self._backend.finish(job.id)
        except OSError as error:
            ending = EvaluatorError(f"The evaluator cannot be started: {error}")
        except Exception as error:  # Raised again in the main thread.
            ending = error
        self._finished.put((job.id, ending))

    def _store(self, job: OpenJob, offer: Offer, evaluation: Evaluation) -> Outcome:
        """The result goes first, unless a later run would collect it again after a kill."""
        outcome = answers.outcome_of(job, offer, evaluation)
        keeps_files = bool(outcome.error) or evaluation.keeps_files_if_it_works
        files_first = self._backend.outlives_run(job.id)
        if keeps_files and files_first:
            self._attach(job.id, evaluation)
        try:
            self.client.report(outcome)
        except (EvohedraError, OSError) as error:
            self._unstored.append((outcome, error))
            return outcome
        if keeps_files and not files_first:
            self._attach(job.id, evaluation)
        self._backend.finish(job.id)
        return outcome

    def _attach(self, id: str, evaluation: Evaluation) -> None:
        if len(evaluation.files) > MAX_ARTEFACTS:
            log.warning("Of the files of %s, only %s are stored.", id, f"{MAX_ARTEFACTS:,}")
        for name, path in itertools.islice(evaluation.files.items(), MAX_ARTEFACTS):
            try:
                self.client.attach(id, name, path)
            except (EvohedraError, OSError) as error:
                log.warning("%s is not stored: %s", path, error)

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
            plate = answers.as_plate(lost)
            advice = f"Not stored. Save these lines as a file, and `tell` it:\n{plate}"
        raise EvaluatorError(f"{self._unstored[0][1]}\n{advice}")

    def _collect(self) -> None:
        try:
            finished = [self._finished.get(timeout=self._backend.idle_seconds)]
        except queue.Empty:
            return
        finished += [self._finished.get() for _ in range(self._finished.qsize())]
        for id, ending in finished:
            offer = self._busy.pop(id)
            if not isinstance(ending, Outcome):
                self._unstarted = self._unstarted or ending
                self._give_back(id, offer)
                continue
            if offer.lease != ending.lease:
                # It was queued again and leased anew in the moment after its outcome was stored.
                self._backend.finish(id)
                self.client.release(offer.lease, [id])
            self._has_worked |= not ending.error
            self._failures = [*self._failures, ending] if ending.error else []
            self.on_outcome(ending)

    def _give_back(self, id: str, offer: Offer) -> None:
        if not self._backend.outlives_run(id):
            self.client.release(offer.lease, [id])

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
            for lease in {offer.lease for offer in list(self._busy.values())}:
                self._backend.renew(lease)
