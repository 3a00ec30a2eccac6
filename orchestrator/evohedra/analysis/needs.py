"""What waits for a person, each with the jobs that it is about."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from evohedra.jobs import outages, plates
from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import OPEN
from evohedra.runners.base import Runner
from evohedra.state import suspects
from evohedra.state.plates import wells_of
from evohedra.state.ranking import Ranking
from evohedra.state.repository import Repository
from evohedra_schemas import wording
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
    if campaign.state == "failed":
        yield Need(
            kind="failed", text=f"It has failed in {campaign.reason} Resume it to try again."
        )
    if campaign.state != "archived":
        yield from _missing_workers(workers, runner.outage)
        yield from of_jobs(repository, campaign, ranking)


def of_jobs(repository: Repository, campaign: CampaignRecord, ranking: Ranking) -> Iterator[Need]:
    tally = repository.tally(Job)
    yield from _held_up(repository, campaign, tally)
    if conflicts := open_conflicts(repository):
        text = (
            f"Contradicted and kept on record: {plural(len(conflicts), 'result')}. "
            "Look at the revisions of each, and confirm or correct the stored result."
        )
        yield Need(kind="conflict", text=text, ids=tuple(dict.fromkeys(conflicts)))
    yield from _failing_evaluator(repository, tally)
    doubted = ranking.suspects[:MAX_NAMED]
    for suspect, text in zip(doubted, suspects.warnings(repository, doubted), strict=True):
        yield Need(kind="suspect", text=text, ids=(suspect.result.trial,))
    yield from _far_off_controls(repository, campaign, ranking)
    for name, ids in plates.lacking_results(repository, campaign).items():
        wells = wells_of(repository, ids[:MAX_NAMED])
        listed = ", ".join(wording.job(id, wells.get(id)) for id in ids[:MAX_NAMED])
        listed += " and more" * (len(ids) > MAX_NAMED)
        text = f"{name} is missing for {plural(len(ids), 'job')}: {listed}. Tell it when known."
        yield Need(kind="missing", text=text, ids=tuple(ids))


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


def _far_off_controls(
    repository: Repository, campaign: CampaignRecord, ranking: Ranking
) -> Iterator[Need]:
    """Until a person has confirmed them."""
    if not campaign.problem.controls:
        return
    from evohedra.analysis.controls import control_charts  # It needs numpy.

    sentences: dict[str, list[str]] = defaultdict(list)
    doubted: dict[str, set[str]] = defaultdict(set)
    for chart in control_charts(campaign.problem, ranking.table):
        for plate in (one for one in chart.plates if one.is_far_off):
            results = repository.measured(plate.ids)
            if plate.expected and not all(one.confirmed for one in results):
                mean, low, high = (
                    wording.figure(one, 3) for one in (plate.values.mean(), *plate.expected)
                )
                sentences[plate.plate].append(
                    f"{chart.control} gave {chart.objective} = {mean}, where {low} to {high} was "
                    "expected"
                )
                doubted[plate.plate].update(one.trial for one in results)
    for name, found in sentences.items():
        ids = tuple(sorted(doubted[name]))
        text = (
            f"The controls of plate {name} are far off: {'; '.join(found)}. If the plate is "
            f"sound, confirm {', '.join(ids)}. If not, exclude its results."
        )
        yield Need(kind="controls", text=text, ids=ids)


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
            f"Start one with `evohedra worker`. {outage}"
        )
        yield Need(kind="workers", text=text.strip())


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
