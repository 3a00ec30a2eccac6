"""Where a campaign stands."""

from collections.abc import Iterator

from evohedra import standings
from evohedra.history import History
from evohedra.leases import shown
from evohedra.lifecycle import OPEN
from evohedra.runners.base import Runner
from evohedra.store.base import Store
from evohedra.wording import plural
from evohedra_schemas.exchange import JobView, Result, Status
from evohedra_schemas.http import Summary
from evohedra_schemas.records import CampaignRecord, Job, ModelRecord


def summaries(store: Store) -> list[Summary]:
    records = (History(store, name).campaign() for name in store.campaigns())
    return [Summary(name=r.id, state=r.state, generation=r.generation) for r in records]


def unresolved(history: History) -> list[JobView]:
    return [
        JobView(
            **dict(shown(job)),
            holder=job.hold and job.hold.holder,
            expires=job.hold and job.hold.expires,
            error=job.error,
        )
        for job in history.store.find(Job, history.name, states=(*OPEN, "failed"))
    ]


def status(history: History, runner: Runner, front: list[Result] | None = None) -> Status:
    """`front` spares a caller who has ranked the results a second ranking."""
    workers = runner.workers()
    campaign, results = history.campaign(), history.results()
    jobs = history.store.tally(Job, history.name)
    front = front or standings.leaders(campaign, results)
    conflicts = sum(one.state == "conflict" for one in history.measurements().values())
    upcoming = history.generation(campaign.generation + 1)
    return Status(
        name=campaign.id,
        state=campaign.state,
        reason=campaign.reason,
        objectives=campaign.problem.objectives,
        generation=campaign.generation,
        stage=upcoming.state if upcoming else None,
        version=len(campaign.problems),
        evaluated=sum(not (one.imported or one.unmakeable) for one in results),
        imported=sum(one.imported for one in results),
        unmakeable=sum(one.unmakeable and not one.imported for one in results),
        failed=jobs.get("failed", 0),
        pending=sum(jobs.get(state, 0) for state in OPEN),
        overdue=jobs.get("overdue", 0),
        conflicts=conflicts,
        workers=None
        if workers is None
        else len({name for names in workers.values() for name in names}),
        budget=campaign.problem.search.budget,
        best=front[0] if front else None,
        front=len(front),
        needs=tuple(_needs(history, campaign, jobs, conflicts, workers, runner.outage)),
        notes=tuple(_model_notes(history, campaign.generation)),
    )


def _needs(
    history: History,
    campaign: CampaignRecord,
    jobs: dict[str, int],
    conflicts: int,
    workers: dict[str, list[str]] | None,
    outage: str,
) -> Iterator[str]:
    if campaign.state == "failed":
        yield f"It has failed in {campaign.reason} Resume it to try again."
    if overdue := jobs.get("overdue"):
        yield (
            f"Overdue, waiting for a person: {plural(overdue, 'job')}. Tell, retry or reject them."
        )
    changed = (
        history.store.find(Job, history.name, states=OPEN) if len(campaign.problems) > 1 else []
    )
    if flagged := sum(job.flag is not None for job in changed):
        yield f"Handed out and no longer allowed: {plural(flagged, 'job')}. Tell or reject them."
    if conflicts:
        yield (
            f"Contradicted and kept on record: {plural(conflicts, 'result')}. "
            "`evohedra revisions` shows a job's."
        )
    if workers == {}:
        yield outage
    elif workers and (idle := [queue for queue, names in workers.items() if not names]):
        yield (
            f"There is no worker running for {' or '.join(idle)} tasks. "
            "Start one with `evohedra worker`."
        )


def _model_notes(history: History, number: int) -> list[str]:
    generation = history.generation(number)
    records = history.store.get(ModelRecord, history.name, generation.models if generation else ())
    return list(
        dict.fromkeys(note for record in records.values() for note in record.trained.notes)
    )[:5]
