"""What jobs cost. Without fidelities each costs 1, and the budget is a number of jobs.

A fidelity costs what the newest version of the problem says, also for jobs that are done.
"""

import math
from collections import Counter
from collections.abc import Mapping

from evohedra.jobs.transitions import UNSPENT
from evohedra.state.repository import Repository
from evohedra_schemas.base import without_round_off
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_schemas.search import whole_if_possible

_ROUND_OFF = 1e-9
"""Twenty jobs at 0.05 must leave room for one at 1, in a budget of 2."""


def cost(campaign: CampaignRecord, cheaper_fidelity: str | None = None) -> float:
    """Of one job: by default of the last fidelity."""
    if cheaper_fidelity is None:
        fidelities = campaign.problem.fidelities
        return fidelities[-1].cost if fidelities else 1
    newest_first = (one for problem in campaign.problems[::-1] for one in problem.fidelities)
    return next(one.cost for one in newest_first if one.name == cheaper_fidelity)


def spent(
    repository: Repository, campaign: CampaignRecord, tally: Mapping[str, int] | None = None
) -> int | float:
    """`tally` spares a query to a caller who has counted the jobs in each state."""
    if not any(problem.fidelities for problem in campaign.problems):
        tally = repository.tally(Job) if tally is None else tally
        return sum(count for state, count in tally.items() if state not in UNSPENT)
    unspent = Counter(job.cheaper_fidelity for job in repository.find(Job, states=UNSPENT))
    counts = Counter(job.cheaper_fidelity for job in repository.unchanging(Job).values()) - unspent
    known = {None, *(one.name for problem in campaign.problems for one in problem.fidelities)}
    # A job of a fidelity that is not known here was added after the campaign was read.
    total = sum(n * cost(campaign, name if name in known else None) for name, n in counts.items())
    return whole_if_possible(without_round_off(total))


def room(campaign: CampaignRecord, spent: float) -> float:
    """How many more jobs of the last fidelity the budget pays for. Infinite if there is none."""
    budget = campaign.problem.search.budget
    if not budget:
        return math.inf
    return max(math.floor((budget - spent) / cost(campaign) + _ROUND_OFF), 0)
