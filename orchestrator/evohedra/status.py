"""Where a campaign stands."""

from collections.abc import Iterator

from evohedra import standings
from evohedra.history import History
from evohedra.leases import shown
from evohedra.lifecycle import OPEN
from evohedra.runners.base import Runner
from evohedra.store.base import Store
from evohedra_schemas.exchange import JobView, Status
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


def status(history: History, runner: Runner) -> Status:
    workers = runner.workers()
    campaign, results = history.campaign(), history.results()
    jobs = history.store.tally(Job, history.name)
    front = standings.front(campaign, results)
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
        conflicts=sum(m.state == "conflict" for m in history.measurements().values()),
        workers=None
        if workers is None
        else len({name for names in workers.values() for name in names}),
        budget=campaign.problem.search.budget,
        best=front[0] if front else None,
        front=len(front),
        notes=(
            *_needs(jobs, workers),
            *_flags(history, campaign),
            *_model_notes(history, campaign.generation),
        ),
    )


def _needs(jobs: dict[str, int], workers: dict[str, list[str]] | None) -> Iterator[str]:
    if jobs.get("overdue"):
        yield "overdue jobs wait for a person: see `evohedra jobs`, then tell or retry them"
    if workers == {}:
        yield "the broker cannot be reached, so no worker can be"
    elif workers and (idle := [queue for queue, names in workers.items() if not names]):
        yield f"no worker is running for {' or '.join(idle)} tasks: start one with `evohedra worker`"


def _flags(history: History, campaign: CampaignRecord) -> list[str]:
    jobs = history.store.find(Job, history.name, states=OPEN) if len(campaign.problems) > 1 else []
    flagged = sum(job.flag is not None for job in jobs)
    return [
        f"jobs that are out and no longer allowed: {flagged}. See `evohedra jobs`, then tell or reject them"
    ] * bool(flagged)


def _model_notes(history: History, number: int) -> list[str]:
    generation = history.generation(number)
    records = history.store.get(ModelRecord, history.name, generation.models if generation else ())
    return list(
        dict.fromkeys(note for record in records.values() for note in record.trained.notes)
    )[:5]
