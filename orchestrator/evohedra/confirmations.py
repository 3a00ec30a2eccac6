"""The replicates that a campaign asks for by itself, to learn whether a result is true."""

from evohedra import estimates, extras, lifecycle, seating, standings, suspects, versions
from evohedra.history import History
from evohedra.lifecycle import OPEN
from evohedra_schemas.records import CampaignRecord, Individual, Job, Measurement


def queue(history: History, leased_only: bool = False) -> bool:
    """Puts the replicates that are due on the next plate, and says whether there were any.

    A result that would end the campaign is replicated however it came in. Another suspect result
    is replicated only for an evaluator: a person can look at it before anything is spent.
    """
    campaign = history.campaign()
    if campaign.state != "running" or not (due := _due(history, campaign, leased_only)):
        return False
    from evohedra.judging import broken_rules  # Commands that compute nothing start without numpy.

    store, problem, plate = history.store, campaign.problem, campaign.generation + 1
    budget = problem.search.budget
    room = budget - lifecycle.spent(store.tally(Job, history.name)) if budget else len(due)
    neighbours = [job for job in store.find(Job, history.name, states=OPEN) if job.plate == plate]
    individuals = store.get(Individual, history.name, {result.individual for result in due})
    queued: list[Job] = []
    for result in due[: max(room, 0)]:
        individual = individuals.get(result.individual) or extras.individual_of(result)
        point = versions.restated(problem, individual.point)
        shared = seating.shared_values(problem, [*neighbours, *queued])
        if broken_rules(campaign, [individual.point])[0] or point | shared != point:
            continue
        store.insert([individual])
        # The id follows from the results so far, so each replicate is asked for only once.
        count = sum(one.individual == individual.id for one in history.trials().values())
        job = Job(
            campaign=history.name,
            id=extras.replicate_id(history.name, individual.id, count + 1),
            generation=campaign.generation,
            individual=individual.id,
            point=point,
            plate=plate,
            slot=seating.free_slots(history, plate, 1)[0],
            purpose="confirmation",
        )
        queued += store.insert([job])
    return bool(queued)


def _due(history: History, campaign: CampaignRecord, leased_only: bool) -> list[Measurement]:
    problem, results = campaign.problem, history.results()
    goal, target = problem.goals[0], problem.search.target
    estimate = estimates.stored(history) if target is not None else None
    if estimate and estimate.reached and estimate.measurements == len(history.measurements()):
        return []
    doubted = [
        suspect.result
        for suspect in suspects.find(history, problem, results)
        if suspect.favourable and not suspect.replicates
    ]
    lucky = [one for one in results if estimate and one.tag == estimate.to_replicate]
    decisive = [
        result
        for result in lucky + doubted
        if target is not None
        and standings.is_acceptable(problem, result.values)
        and goal.reaches(result.values[goal.name], target)
    ]
    jobs = history.store.get(Job, history.name, [result.tag for result in lucky + doubted])
    leased = [one for one in lucky + doubted if one.tag in jobs and jobs[one.tag].hold]
    return leased if leased_only else list({one.tag: one for one in decisive + leased}.values())
