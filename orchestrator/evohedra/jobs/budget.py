"""What jobs cost. Without fidelities each costs 1, and the budget is a number of jobs.

A job that was made keeps the cost that its fidelity had then. Open jobs cost what it costs today.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping

from evohedra.jobs.transitions import OPEN, UNSPENT
from evohedra.state.repository import Repository
from evohedra_schemas.base import without_round_off
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Charge, Job, JobState
from evohedra_schemas.search import whole_if_possible

_ROUND_OFF = 1e-9
"""Twenty jobs at 0.05 must leave room for one at 1, in a budget of 2."""


def cost(campaign: CampaignRecord, cheaper_fidelity: str | None = None) -> float:
    """Of one job, by default of the last fidelity. One that was dropped has its latest cost."""
    if cheaper_fidelity:
        for problem in reversed(campaign.problems):
            for fidelity in problem.fidelities:
                if fidelity.name == cheaper_fidelity:
                    return fidelity.cost
    # A fidelity that is not known here was added after the campaign was read.
    return campaign.problem.fidelities[-1].cost if campaign.problem.fidelities else 1


def spent(
    repository: Repository, campaign: CampaignRecord, tally: Mapping[str, int] | None = None
) -> int | float:
    """`tally` spares a query to a caller who has counted the jobs in each state."""
    if not any(problem.fidelities for problem in campaign.problems):
        tally = repository.tally(Job) if tally is None else tally
        return sum(count for state, count in tally.items() if state not in UNSPENT)
    uncharged = _uncharged(repository, campaign, UNSPENT)
    total = sum(count * cost(campaign, name) for name, count in uncharged.items())
    total += sum(charge.jobs * charge.cost for charge in campaign.charges)
    return whole_if_possible(without_round_off(total))


def charges(repository: Repository, campaign: CampaignRecord, new: Problem) -> tuple[Charge, ...]:
    """What the jobs so far are charged under a new version of the problem.

    If that adds or drops all fidelities, the budget changes its unit, and no old cost is kept.
    """
    if not (campaign.problem.fidelities and new.fidelities):
        return ()
    if campaign.problem.fidelities == new.fidelities:
        return campaign.charges
    made = _uncharged(repository, campaign, (*OPEN, *UNSPENT))
    return campaign.charges + tuple(
        Charge(cheaper_fidelity=name, jobs=count, cost=cost(campaign, name))
        for name, count in made.items()
    )


def _uncharged(
    repository: Repository, campaign: CampaignRecord, but: Collection[JobState]
) -> Counter[str | None]:
    """How many jobs of each fidelity are in other states than these, and in no charge."""
    others = Counter(job.cheaper_fidelity for job in repository.find(Job, states=but))
    for charge in campaign.charges:
        others[charge.cheaper_fidelity] += charge.jobs
    return Counter(job.cheaper_fidelity for job in repository.unchanging(Job).values()) - others


def overspending(campaign: CampaignRecord, spent: float) -> list[str]:
    """A note, if the user has added jobs past the budget."""
    budget = campaign.problem.search.budget
    if not budget or spent <= budget + _ROUND_OFF:
        return []
    return [f"the jobs take {spent:g}, which is more than the budget of {budget:g}."]


def room(campaign: CampaignRecord, spent: float) -> float:
    """How many more jobs of the last fidelity the budget pays for. Infinite if there is none."""
    budget = campaign.problem.search.budget
    if not budget:
        return math.inf
    return max(math.floor((budget - spent) / cost(campaign) + _ROUND_OFF), 0)
