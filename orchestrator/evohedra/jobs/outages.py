"""Tells an evaluator that is down from a region where it crashes.

Failures in a row can mean either. A control job settles it: a repeat of a point that has worked.
If that fails too, the evaluator is at fault. Those jobs are then queued again, so they teach
nothing and cost no budget.
"""

import itertools
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from evohedra.jobs.transitions import OPEN
from evohedra.state import rules, versions
from evohedra.state.repository import Repository
from evohedra_schemas.records import CampaignRecord, Job, Measurement

MAX_CRASHED = 1000
"""A generation learns from this many of the latest failed jobs."""
FAILURES_IN_A_ROW = 4
"""So many call for a control. Where one job in five fails by chance, that is 1 in 800 jobs."""
MAX_CONTROL_FAILURES = 100
"""The campaign then pauses, or a loop of `ask` and `tell` would never end."""

_NEVER = datetime.min.replace(tzinfo=UTC)


def recent_jobs(
    repository: Repository, campaign: CampaignRecord, tally: Mapping[str, int]
) -> list[Job]:
    """The jobs back to a generation with a result, in the order in which they were handed out."""
    if not (tally.get("failed") and tally.get("done")):
        return []
    jobs: list[Job] = []
    for number in range(campaign.generation, -1, -1):
        jobs += (found := repository.find(Job, generation=number))
        if any(job.state == "done" for job in found):
            break
    return sorted(jobs, key=lambda job: (job.started or _NEVER, job.generation, job.slot))


def needs_control(recent: Sequence[Job], is_last_batch: bool) -> bool:
    """Whether the last jobs that have ended all failed, with none still running among them."""
    if any(job.purpose == "control" and job.state in OPEN for job in recent):
        return False
    # A person who rejects a control job has vouched for the evaluator.
    relevant = [
        job
        for job in recent
        if job.purpose == "control" or job.state in ("leased", "done") or _crashed(job)
    ]
    latest = itertools.dropwhile(lambda job: job.state == "leased", reversed(relevant))
    in_a_row = list(itertools.takewhile(_crashed, latest))
    if len(in_a_row) < FAILURES_IN_A_ROW:
        return False
    if not in_a_row[0].asked or is_last_batch:
        return True
    # On plates a control takes a round of its own, so it waits for a whole batch to fail.
    batch = [job for job in recent if job.generation == in_a_row[0].generation]
    return not any(job.state in ("done", *OPEN) for job in batch)


def lost_to_outage(recent: Sequence[Job]) -> list[Job]:
    """If a control has failed: it, and the other failures since the last result before it."""
    lost: list[Job] = []
    is_outage = False
    for job in recent:
        if job.state == "done" and not is_outage:
            lost = []
        elif _crashed(job):
            lost.append(job)
            is_outage |= job.purpose == "control"
    return lost if is_outage else []


def control_job(
    repository: Repository, campaign: CampaignRecord, recent: Sequence[Job], number: int
) -> Job | None:
    """A repeat of the latest job that gave values and is still allowed, if there is one."""
    # Each fidelity may have an evaluator of its own.
    fidelity = next(job.cheaper_fidelity for job in reversed(recent) if _crashed(job))
    done = [job for job in recent[::-1] if (job.state, job.cheaper_fidelity) == ("done", fidelity)]
    done = [job for job in done if not job.is_blank]
    results = repository.get(Measurement, [job.id for job in done])
    done.sort(key=lambda job: job.id not in results or results[job.id].unmakeable)
    broken = rules.broken_by_jobs(campaign, done)
    allowed = (job for job, rule in zip(done, broken, strict=True) if not rule)
    if not (worked := next(allowed, None)):
        return None
    return Job(
        campaign=campaign.id,
        # Jobs are leased in the order of their ids, and this one sorts before "-g".
        id=f"{campaign.name}-control{number}",
        generation=campaign.generation,
        individual=worked.individual,
        point=versions.in_todays_columns(campaign.problems, worked.point),
        cheaper_fidelity=fidelity,
        plate=worked.plate,
        slot=worked.slot,
        purpose="control",
    )


def _crashed(job: Job) -> bool:
    return job.state == "failed" and not job.instrument_fault


def crashed_jobs(repository: Repository) -> tuple[str, ...]:
    """The ids of the latest failed jobs whose error may have to do with their point."""
    failed = repository.find(Job, states=["failed"])
    return tuple(job.id for job in failed if _crashed(job) and not job.is_blank)[-MAX_CRASHED:]
