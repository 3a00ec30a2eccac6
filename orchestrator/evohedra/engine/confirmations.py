"""The replicates that a campaign asks for by itself, to learn whether a result is true."""

from evohedra.engine import estimates
from evohedra.jobs import batches, budget, plates, replicates
from evohedra.state import rules, versions
from evohedra.state.means import is_acceptable, worst_case
from evohedra.state.ranking import Ranking
from evohedra.state.repository import Repository
from evohedra_schemas.direction import reaches
from evohedra_schemas.records import CampaignRecord, Individual, Job, Measurement


def queue(
    repository: Repository, campaign: CampaignRecord, ranking: Ranking, leased_only: bool = False
) -> bool:
    """Puts the replicates that are due on the next plate, and says whether there were any.

    A result that would end the campaign is replicated however it came in. Another suspect result
    is replicated only for an evaluator: a person can look at it before anything is spent.
    """
    if campaign.state != "running" or not (due := _due(repository, campaign, ranking, leased_only)):
        return False
    plate = campaign.generation + 1
    room = int(min(len(due), budget.room(campaign, budget.spent(repository, campaign))))
    individuals = repository.get(Individual, {result.individual for result in due})
    queued: list[Job] = []
    for result in due[:room]:
        individual = individuals.get(result.individual) or replicates.individual_of(result)
        point = versions.in_todays_columns(campaign.problems, individual.point)
        shared = plates.shared_values(repository, campaign, plate)
        shared |= batches.fixed_values(repository, campaign)
        if rules.broken_today(campaign, [individual.point])[0] or point | shared != point:
            continue
        if batches.broken_rule(repository, campaign, plate, [point]):
            continue
        repository.insert([individual])
        # The id follows from the results so far, so each replicate is asked for only once.
        count = sum(one.individual == individual.id for one in repository.trials().values())
        job = Job(
            campaign=repository.key,
            id=replicates.replicate_id(repository.name, individual.id, count + 1),
            generation=campaign.generation,
            individual=individual.id,
            point=point,
            plate=plate,
            slot=plates.free_slots(repository, plate, 1)[0],
            purpose="confirmation",
        )
        queued += repository.insert([job])
    return bool(queued)


def _due(
    repository: Repository, campaign: CampaignRecord, ranking: Ranking, leased_only: bool
) -> list[Measurement]:
    problem = campaign.problem
    goal = problem.goals[0]
    target = problem.search.target
    estimate = estimates.stored(repository) if target is not None else None
    if estimate and estimate.reached and estimate.measurements == repository.count(Measurement):
        return []
    doubted = [
        suspect.result
        for suspect in ranking.suspects
        if suspect.favourable and not suspect.replicates
    ]
    rows = ranking.table.results
    to_replicate = {estimate.to_replicate} if estimate and estimate.to_replicate else set()
    lucky = repository.results_of(rows.id[rows.of_trials(to_replicate)].tolist())
    decisive = [
        result
        for result in lucky + doubted
        if target is not None
        and is_acceptable(problem, values := worst_case(problem.objectives, [result]))
        and reaches(goal, values[goal.name], target)
    ]
    jobs = repository.get(Job, [result.trial for result in lucky + doubted])
    leased = [one for one in lucky + doubted if one.trial in jobs and jobs[one.trial].hold]
    return leased if leased_only else list({one.trial: one for one in decisive + leased}.values())
