"""Reads from the store what the plan needs to know, and no more: it runs after every result."""

from collections.abc import Mapping

from evohedra.engine import estimates
from evohedra.engine.plan import Snapshot
from evohedra.jobs import batches, budget, outages
from evohedra.jobs.review import unseen_suggestions
from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import OPEN, UNSPENT
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra.state.result_pages import result_table
from evohedra_schemas.direction import reaches, utility
from evohedra_schemas.records import CampaignRecord, Generation, Job, Measurement
from evohedra_schemas.search import Trigger

Tally = Mapping[str, int]


def snapshot(repository: Repository) -> Snapshot:
    # The campaign is read first: if the rest is newer, a write based on it will lose its race.
    campaign = repository.campaign()
    jobs = repository.tally(Job)
    measurements = repository.tally(Measurement)
    amendments = repository.amendments(measurements)
    emitted = repository.generations(campaign.generation)
    upcoming = repository.generation(campaign.generation + 1)

    recent = outages.recent_jobs(repository, campaign, jobs)
    control = None
    spent = budget.spent(repository, campaign, jobs)
    if outages.needs_control(recent, is_last_batch=not budget.room(campaign, spent)):
        control = outages.control_job(repository, campaign, recent, sum(jobs.values()))
    counted = [control.point] if control and not control.cheaper_fidelity else []
    if counted and batches.broken_rule(repository, campaign, campaign.generation + 1, counted):
        control = None

    ranking = rank(repository, campaign) if _best_matters(repository, campaign, jobs) else None
    on_target = estimates.ids(estimates.on_target(campaign.problem, ranking)) if ranking else ()
    return Snapshot(
        campaign=campaign,
        emitted=emitted,
        upcoming=upcoming,
        jobs=jobs,
        spent=spent,
        measurements=sum(measurements.values()),
        amendments=amendments,
        leased=repository.find(Job, states=["leased"]) if jobs.get("leased") else [],
        recent=recent,
        control=control,
        stale=[] if upcoming else _stale(repository, campaign, emitted, amendments),
        for_next_plate=_for_next_plate(repository, campaign) if jobs.keys() & OPEN else [],
        answered=_answered(repository)
        if measurements.get("measured", 0) > jobs.get("done", 0)
        else [],
        open_on_plate=_open_on_plate(repository, campaign, emitted),
        reachable_since=repository.reachable_since,
        demand=repository.demand.current(),
        front=ranking.front if ranking else [],
        on_target=on_target,
        estimate=estimates.stored(repository) if on_target else None,
    )


def _answered(repository: Repository) -> list[Job]:
    unfinished = repository.find(Job, states=(*OPEN, *UNSPENT, "failed"))
    told = revisions(repository, [job.id for job in unfinished])
    return [job for job in unfinished if job.id in told and not told[job.id][-1].retracted]


def _open_on_plate(
    repository: Repository, campaign: CampaignRecord, emitted: list[Generation]
) -> int:
    trigger = campaign.problem.search.trigger
    if not (emitted and (trigger.quorum or trigger.deadline)):
        return 0
    jobs = repository.find(Job, states=OPEN)
    return sum(job.plate == emitted[-1].plate for job in jobs)


def _for_next_plate(repository: Repository, campaign: CampaignRecord) -> list[Job]:
    for limit in (1, None):  # Nearly always the first open job settles it.
        jobs = repository.find(Job, states=OPEN, limit=limit)
        if any(job.plate <= campaign.generation for job in jobs):
            return []
    return jobs


def _stale(
    repository: Repository, campaign: CampaignRecord, emitted: list[Generation], amendments: int
) -> list[Job]:
    known = emitted[-1].amendments if emitted else None
    if campaign.state == "cancelled" or known is None or amendments <= known:
        return []
    return unseen_suggestions(repository, repository.find(Job, states=["queued"]))


def _best_matters(repository: Repository, campaign: CampaignRecord, jobs: Tally) -> bool:
    """Ranking all results is too slow to do after each one for nothing."""
    search = campaign.problem.search
    goal = campaign.problem.goals[0]
    if search.patience and (search.trigger != Trigger() or not jobs.keys() & OPEN):
        return True
    if search.target is None:
        return False
    rows = result_table(repository, campaign).results
    values = rows.values_of(campaign.problem, goal.name)[~rows.lacks(campaign.problem, goal.name)]
    if not len(values):
        return False
    return reaches(goal, values[utility(goal, values).argmax()], search.target)
