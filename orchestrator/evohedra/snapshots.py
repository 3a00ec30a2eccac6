"""Reads from the store what the plan needs to know, and no more: it runs after every result."""

from collections.abc import Mapping

from evohedra import estimates, outages, standings
from evohedra.history import History
from evohedra.intake import revisions
from evohedra.lifecycle import OPEN, UNSPENT, is_unseen
from evohedra.plan import Snapshot
from evohedra_schemas.records import CampaignRecord, Generation, Individual, Job, Measurement
from evohedra_schemas.search import Trigger

Tally = Mapping[str, int]


def snapshot(history: History) -> Snapshot:
    # The campaign is read first: if the rest is newer, a write based on it will lose its race.
    store, name, campaign = history.store, history.name, history.campaign()
    jobs = store.tally(Job, name)
    measurements = store.tally(Measurement, name)
    amendments = measurements.get("imported", 0) + measurements.get("revision", 0)
    emitted = history.generations(campaign.generation)
    upcoming = history.generation(campaign.generation + 1)

    recent = outages.recent_jobs(history, campaign, jobs)
    control = None
    if outages.needs_control(recent):
        control = outages.control_job(history, campaign, recent, sum(jobs.values()))

    ranking = standings.rank(history, campaign) if _best_matters(history, campaign, jobs) else None
    on_target = estimates.ids(estimates.on_target(campaign.problem, ranking)) if ranking else ()
    return Snapshot(
        campaign=campaign,
        emitted=emitted,
        upcoming=upcoming,
        jobs=jobs,
        measurements=sum(measurements.values()),
        amendments=amendments,
        leased=store.find(Job, name, states=["leased"]) if jobs.get("leased") else [],
        recent=recent,
        control=control,
        stale=[] if upcoming else _stale(history, campaign, emitted, amendments),
        ahead=_ahead(history, campaign) if jobs.keys() & OPEN else [],
        answered=_answered(history)
        if measurements.get("measured", 0) > jobs.get("done", 0)
        else [],
        waiting=_waiting(history, campaign, emitted),
        reachable_since=history.reachable_since,
        front=ranking.front if ranking else [],
        on_target=on_target,
        estimate=estimates.stored(history) if on_target else None,
    )


def _answered(history: History) -> list[Job]:
    unfinished = history.store.find(Job, history.name, states=(*OPEN, *UNSPENT, "failed"))
    told = revisions(history, [job.id for job in unfinished])
    return [job for job in unfinished if job.id in told and not told[job.id][-1].retracted]


def _waiting(history: History, campaign: CampaignRecord, emitted: list[Generation]) -> int:
    trigger = campaign.problem.search.trigger
    if not (emitted and (trigger.quorum or trigger.deadline)):
        return 0
    jobs = history.store.find(Job, history.name, states=OPEN)
    return sum(job.plate == emitted[-1].plate for job in jobs)


def _ahead(history: History, campaign: CampaignRecord) -> list[Job]:
    for limit in (1, None):  # Nearly always the first open job settles it.
        jobs = history.store.find(Job, history.name, states=OPEN, limit=limit)
        if any(job.plate <= campaign.generation for job in jobs):
            return []
    return jobs


def _stale(
    history: History, campaign: CampaignRecord, emitted: list[Generation], amendments: int
) -> list[Job]:
    known = emitted[-1].amendments if emitted else None
    if campaign.state == "cancelled" or known is None or amendments <= known:
        return []
    queued = history.store.find(Job, history.name, states=["queued"])
    untouched = [job for job in queued if is_unseen(job) and not job.started]
    # Replicates, the user's own points and individuals that the user picked are no suggestions.
    individuals = history.store.get(Individual, history.name, [job.id for job in untouched])
    suggested = {one.id for one in individuals.values() if one.state == "suggested"}
    return [job for job in untouched if job.id in suggested and not job.failures]


def _best_matters(history: History, campaign: CampaignRecord, jobs: Tally) -> bool:
    """Ranking all results is too slow to do after each one for nothing."""
    search, goal = campaign.problem.search, campaign.problem.goals[0]
    if search.patience and (search.trigger != Trigger() or not jobs.keys() & OPEN):
        return True
    return search.target is not None and any(
        goal.reaches(one.values[goal.name], search.target)
        for one in history.measurements().values()
        if goal.name in one.values
    )
