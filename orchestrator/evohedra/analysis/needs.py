"""What waits for a person, each with the jobs that it is about."""

from collections.abc import Iterator, Mapping

from evohedra.jobs import outages
from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import OPEN
from evohedra.runners.base import Runner
from evohedra.state.ranking import Ranking
from evohedra.state.repository import Repository
from evohedra_schemas.http import Need
from evohedra_schemas.records import CampaignRecord, Job, Measurement
from evohedra_schemas.search import MAX_BATCH
from evohedra_schemas.wording import plural

MAX_NAMED = 10

Workers = Mapping[str, list[str]] | None


def needs(
    repository: Repository,
    campaign: CampaignRecord,
    ranking: Ranking,
    runner: Runner,
    workers: Workers,
) -> Iterator[Need]:
    tally = repository.tally(Job)
    if campaign.state == "failed":
        yield Need(
            kind="failed", text=f"It has failed in {campaign.reason} Resume it to try again."
        )
    yield from _held_up(repository, campaign, tally)
    if conflicts := open_conflicts(repository):
        text = (
            f"Contradicted and kept on record: {plural(len(conflicts), 'result')}. "
            "`evohedra revisions` shows a job's. Confirm or correct the stored result."
        )
        yield Need(kind="conflict", text=text, ids=tuple(dict.fromkeys(conflicts)))
    yield from _missing_workers(workers, runner.outage)
    yield from _failing_evaluator(repository, tally)
    for suspect in ranking.suspects[:MAX_NAMED]:
        yield Need(kind="suspect", text=str(suspect), ids=(suspect.result.trial,))
    yield from _missing_values(campaign, ranking)


def open_conflicts(repository: Repository) -> list[str]:
    """The trial of each contradiction. To confirm, correct or exclude its result settles it."""
    told = repository.find(Measurement, states=["conflict"])
    stored = revisions(repository, {one.trial for one in told})
    latest = {trial: results[-1] for trial, results in stored.items()}
    return [
        one.trial
        for one in told
        if latest[one.trial].revision == 1 or one.received >= latest[one.trial].received
    ]


def _held_up(
    repository: Repository, campaign: CampaignRecord, tally: Mapping[str, int]
) -> Iterator[Need]:
    late = repository.find(Job, states=["overdue"]) if tally.get("overdue") else []
    if ids := tuple(job.id for job in late if job.scheduler_id):
        text = (
            f"With a batch scheduler, and not being collected: {plural(len(ids), 'job')}. "
            "Start the command that submitted them again."
        )
        yield Need(kind="uncollected", text=text, ids=ids)
    if ids := tuple(job.id for job in late if not job.scheduler_id):
        text = (
            f"Overdue, waiting for a person: {plural(len(ids), 'job')}. Tell, retry or reject them."
        )
        yield Need(kind="overdue", text=text, ids=ids)
    changed = repository.find(Job, states=OPEN) if len(campaign.problems) > 1 else []
    if ids := tuple(job.id for job in changed if job.flag):
        text = f"Handed out and no longer allowed: {plural(len(ids), 'job')}. Tell or reject them."
        yield Need(kind="forbidden", text=text, ids=ids)


def _missing_workers(workers: Workers, outage: str) -> Iterator[Need]:
    if workers == {}:
        yield Need(kind="workers", text=outage)
    elif workers and (idle := [queue for queue, names in workers.items() if not names]):
        text = (
            f"There is no worker running for {' or '.join(idle)} tasks. "
            "Start one with `evohedra worker`."
        )
        yield Need(kind="workers", text=text)


def _failing_evaluator(repository: Repository, tally: Mapping[str, int]) -> Iterator[Need]:
    if tally.get("failed", 0) >= outages.FAILURES_IN_A_ROW and not tally.get("done"):
        text = "No job has worked yet. If the evaluator was at fault, mend it and retry the jobs."
        ids = tuple(job.id for job in repository.find(Job, states=["failed"]))
        yield Need(kind="never worked", text=text, ids=ids)
    queued = repository.find(Job, states=["queued"], limit=MAX_BATCH)
    if control := next((job for job in queued if job.purpose == "control" and job.error), None):
        text = (
            f"The evaluator seems to be down: it fails also where it once worked ({control.error})."
            " The jobs that failed meanwhile are queued again."
        )
        yield Need(kind="outage", text=text, ids=(control.id,))


def _missing_values(campaign: CampaignRecord, ranking: Ranking) -> Iterator[Need]:
    rows = ranking.table.results
    is_told_of_job = rows.has_values & ~rows.imported
    wanted = [{one.name for one in problem.learned} for problem in campaign.problems]
    for name in (objective.name for objective in campaign.problem.learned):
        lacking = rows[is_told_of_job & rows.lacks(campaign.problem, name)]
        versions = zip(lacking.trial, lacking.problem_version, strict=True)
        if ids := [trial for trial, version in versions if name in wanted[version - 1]]:
            listed = ", ".join(ids[:MAX_NAMED]) + (" and more" if len(ids) > MAX_NAMED else "")
            text = f"{name} is missing for {plural(len(ids), 'job')}: {listed}. Tell it when known."
            yield Need(kind="missing", text=text, ids=tuple(ids))
