"""Runs jobs through a batch scheduler. They go on when this program ends, and the next run collects
them. One thread submits, polls and settles them all."""

import contextlib
import logging
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from evohedra.evaluators.backends import Backend, Evaluation, JobClient
from evohedra.evaluators.job_folders import JobFolder, JobFolders
from evohedra.evaluators.journal import Entry, Journal
from evohedra.evaluators.schedulers import TIMED_OUT, BatchScheduler, Listed, State
from evohedra.evaluators.submissions import Submission
from evohedra_schemas.errors import EvaluatorError, EvohedraError
from evohedra_schemas.exchange import Offer, OpenJob
from evohedra_schemas.http import Renewal
from evohedra_schemas.records import CampaignState

MAX_LOSSES = 10
"""A job that is lost so often fails, as a fault of the instrument."""
MAX_REFUSALS = 3
MAX_UNANSWERED = 3
"""Submissions of one job that got no answer, and did not show up either."""
STOP_SECONDS = 2
"""How long Ctrl-C waits for a scheduler's command that is under way."""

log = logging.getLogger("evohedra")


@dataclass
class _Watched:
    job: OpenJob
    submission: Submission | None
    evaluation: Future[Evaluation | None] = field(default_factory=Future)
    refusals: int = 0
    unanswered: int = 0


class ScheduledBackend(Backend):
    idle_seconds = 1.0

    def __init__(
        self,
        client: JobClient,
        lease_seconds: float,
        folders: JobFolders,
        journal: Journal,
        scheduler: BatchScheduler,
        poll_seconds: float,
    ) -> None:
        super().__init__(client, lease_seconds)
        self._folders = folders
        self._journal = journal
        self._scheduler = scheduler
        self._poll_seconds = poll_seconds
        self._watched: dict[str, _Watched] = {}
        self._unwanted: dict[str | None, tuple[str, ...]] = {}
        """By lease, the jobs that need no result any more."""
        self._campaign_state: CampaignState = "running"
        self._has_submitted = False
        self._warned_of: set[str] = set()
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._writing = threading.Lock()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def resume(self) -> list[Offer]:
        offers = [entry.offer for entry in self._journal.entries.values()]
        if offers:
            log.warning("Going on with %s jobs from an earlier run.", f"{len(offers):,}")
        for lease in {offer.lease for offer in offers}:
            self.renew(lease)
        return offers

    def lease(self, count: int) -> Offer:
        # If this program is away for long, nobody else may be given a job that is still running.
        offer = self._client.lease(count, self._lease_seconds, "hold", self._journal.request_id)
        self._campaign_state = offer.state
        jobs = tuple(job for job in offer.jobs if job.state in ("leased", "overdue"))
        for job in jobs:
            self._amend(job.id, offer=offer.model_copy(update={"jobs": (job,)}))
        self._journal.renew_request_id()
        return offer.model_copy(update={"jobs": jobs})

    def renew(self, lease: str) -> None:
        ids = {
            id: watched.submission.id
            for id, watched in list(self._watched.items())
            if watched.submission and watched.submission.id and self._lease_of(id) == lease
        }
        renewal = Renewal(lease=lease, seconds=self._lease_seconds, scheduler_ids=ids)
        if held := self._client.renew(renewal):
            self._unwanted[lease] = held.unwanted
            self._campaign_state = held.state

    def evaluate(self, job: OpenJob) -> Evaluation | None:
        name = self._journal.entries[job.id].folder
        folder = JobFolder(self._folders.workdir / name) if name else None
        is_there = folder and folder.command.exists()  # A scratch disk may have been cleared.
        watched = _Watched(
            job, Submission(folder, self._scheduler) if folder and is_there else None
        )
        self._watched[job.id] = watched
        self._woken.set()
        return watched.evaluation.result()

    def outlives_run(self, id: str) -> bool:
        return id in self._journal.entries

    def finish(self, id: str) -> None:
        self._journal.remove(id)

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        self._watcher.join(STOP_SECONDS)
        self._journal.close()

    def _watch(self) -> None:
        next_poll = 0.0
        while not self._stopping.is_set():
            try:
                if self._watched and time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + self._poll_seconds
                    self._poll()
                self._submit(one for one in list(self._watched.values()) if not one.submission)
            except Exception as error:  # Raised again in the threads that wait for these jobs.
                self._stop_watching(error)
            self._woken.wait(max(next_poll - time.monotonic(), 0) if self._watched else None)
            self._woken.clear()
        self._stop_watching(EvaluatorError("The run was stopped."))

    def _stop_watching(self, error: Exception) -> None:
        for id in list(self._watched):
            self._watched.pop(id).evaluation.set_exception(error)

    def _submit(self, jobs: Iterable[_Watched]) -> None:
        leases = set()
        for watched in jobs:
            if self._stopping.is_set():
                break
            id = watched.job.id
            if self._is_unwanted(id, "queued"):
                self._settle(watched, None)
                continue
            try:
                if not watched.submission:
                    folder = self._folders.create(watched.job)
                    self._amend(id, folder=folder.path.name)
                    watched.submission = Submission(folder, self._scheduler)
                self._send(watched, watched.submission)
                leases.add(self._lease_of(id))
            except EvohedraError as error:
                if not watched.unanswered:  # Nothing is under way, so the job can be given back.
                    self._journal.remove(id)
                self._watched.pop(id).evaluation.set_exception(error)
        for lease in filter(None, leases):
            self.renew(lease)

    def _send(self, watched: _Watched, submission: Submission) -> None:
        """A scheduler that has taken jobs before may only be full, and is tried after each poll."""
        id = watched.job.id
        try:
            submission.submit(id, self._journal.lock)
            self._has_submitted = True
        except EvaluatorError as error:
            if submission.is_unanswered:
                watched.unanswered += 1
                if watched.unanswered >= MAX_UNANSWERED:
                    raise EvaluatorError(
                        f"The scheduler gave no id for {id}, {MAX_UNANSWERED} times: {error}\n"
                        "Run again once it answers. That run looks for the job first."
                    ) from None
                self._warn(f"The scheduler gave no id for a job, which is looked for: {error}")
                return
            others = [one.submission for one in list(self._watched.values())]
            watched.refusals += not any(other and other.id for other in others)
            if watched.refusals < (MAX_REFUSALS if self._has_submitted else 1):
                self._warn(f"The scheduler takes no more jobs for now: {error}")
                return
            # What reads like a refusal may be a lost answer in other words.
            with contextlib.suppress(EvaluatorError):
                self._look_for(id, submission, self._scheduler.poll(submission.clusters, []))
            if not (submission.id or submission.has_started):
                raise EvaluatorError(f"The scheduler refused {id}: {error}") from None

    def _poll(self) -> None:
        by_clusters: dict[str, list[tuple[_Watched, Submission]]] = defaultdict(list)
        for watched in list(self._watched.values()):
            if watched.submission:
                by_clusters[watched.submission.clusters].append((watched, watched.submission))
        for clusters, submitted in by_clusters.items():
            self._poll_clusters(clusters, submitted)

    def _poll_clusters(
        self, clusters: str, submitted: Sequence[tuple[_Watched, Submission]]
    ) -> None:
        try:
            listed = self._scheduler.poll(clusters, [one.id for _, one in submitted if one.id])
        except EvaluatorError as error:
            self._warn(f"The scheduler does not answer, and is asked again: {error}")
            listed = None
        by_id = {one.id: one for one in listed or ()}
        unsent = []
        for watched, submission in submitted:
            if not self._scheduler.reports_endings and submission.exit_code is not None:
                self._conclude(watched, submission, "ended")
            elif listed is not None:
                self._look_for(watched.job.id, submission, listed)
                if submission.id or submission.has_started:
                    self._follow(watched, submission, by_id.get(submission.id or ""))
                elif not (submission.is_unanswered and submission.is_still_awaited()):
                    unsent.append(watched)
        self._submit(unsent)

    def _look_for(self, id: str, submission: Submission, listed: Iterable[Listed]) -> None:
        """One whose id is not known may be with the scheduler all the same. Its folder tells."""
        if submission.id:
            return
        for one in listed:
            if one.folder == submission.folder.path and one.state in ("queued", "running"):
                submission.adopt(one.id)
                self._has_submitted = True
                if lease := self._lease_of(id):
                    self.renew(lease)  # Stores the scheduler's id with the job.
                return

    def _follow(self, watched: _Watched, submission: Submission, listed: Listed | None) -> None:
        state = listed.state if listed else self._scheduler.last_state(submission.folder)
        is_under_way = state in ("queued", "running")
        is_stopped = not is_under_way and state not in (None, "ended")
        if is_stopped or (not is_under_way and submission.exit_code is not None):
            self._conclude(watched, submission, state or "ended")
        elif self._is_unwanted(watched.job.id, state or "running"):
            self._cancel(submission)
            self._settle(watched, None)
        elif listed and is_under_way:
            submission.note_under_way()
            if listed.reason and not submission.has_started:
                text = f"{watched.job.id} waits as {listed.id}. The scheduler says: {listed.reason}"
                # Many jobs wait for one reason, in lines that differ only in ids and times.
                self._warn(text, subject=re.sub(r"\d+", "", listed.reason))
        elif not submission.is_still_awaited():
            self._conclude(watched, submission, state or "lost")

    def _conclude(self, watched: _Watched, submission: Submission, state: State) -> None:
        job = watched.job
        folder = submission.folder
        code = submission.exit_code
        timeout = self._scheduler.timeout
        if state == "timed out" or (code == TIMED_OUT and self._scheduler.time_limiter()):
            error = f"timed out after {timeout:g} s" if timeout else "reached the time limit"
            self._settle(watched, self._folders.failure(job, folder, error))
        elif state == "out of memory":
            self._settle(watched, self._folders.failure(job, folder, "ran out of memory"))
        elif state == "ended" and code is not None:
            evaluation = self._folders.evaluation(job, folder, code)
            # A network file system may show the exit code before it shows the results.
            if code or not evaluation.error or not submission.is_still_awaited():
                self._settle(watched, evaluation)
        elif state == "ended" and not submission.has_started:
            error = f"it never began. Do the scheduler's nodes see {folder.path}?"
            self._settle(watched, self._folders.failure(job, folder, error, instrument_fault=True))
        else:
            self._try_again(watched, submission)

    def _try_again(self, watched: _Watched, submission: Submission) -> None:
        job = watched.job
        self._cancel(submission)  # In case it was only missing from the list.
        losses = self._journal.entries[job.id].losses + 1
        if losses >= MAX_LOSSES:
            error = f"the scheduler has lost or stopped it {losses} times"
            failure = self._folders.failure(job, submission.folder, error, instrument_fault=True)
            self._settle(watched, failure)
            return
        log.warning("%s was pre-empted, cancelled or lost, and is submitted again.", job.id)
        self._amend(job.id, folder=None, losses=losses)
        watched.submission = None

    def _is_unwanted(self, id: str, state: State) -> bool:
        """A job that is running when the target is reached has been paid for, and may finish."""
        is_too_late = self._campaign_state == "finished" and state == "queued"
        is_closed = id in self._unwanted.get(self._lease_of(id), ())
        return is_closed or is_too_late or self._campaign_state == "cancelled"

    def _cancel(self, submission: Submission) -> None:
        with contextlib.suppress(EvaluatorError):  # It may have ended by itself.
            if submission.id:
                self._scheduler.cancel(submission.id)

    def _settle(self, watched: _Watched, evaluation: Evaluation | None) -> None:
        del self._watched[watched.job.id]
        watched.evaluation.set_result(evaluation)

    def _amend(self, id: str, **changes: object) -> None:
        with self._writing:
            known = self._journal.entries.get(id)
            self._journal.write(Entry.model_validate((dict(known) if known else {}) | changes))

    def _lease_of(self, id: str) -> str | None:
        entry = self._journal.entries.get(id)
        return entry.offer.lease if entry else None

    def _warn(self, text: str, subject: str = "") -> None:
        """Once for each subject, which by default is the text."""
        if (subject := subject or text) not in self._warned_of:
            self._warned_of.add(subject)
            log.warning("%s", text)
