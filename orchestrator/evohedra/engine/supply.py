"""How many jobs to prepare so that evaluators hardly wait.

A job that is chosen early knows fewer results, so the stock is only as large as it must be: what
the evaluators take while the next generation is being computed.
"""

import math
from collections.abc import Mapping, Sequence

from evohedra.state.demand import Demand
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Generation
from evohedra_schemas.search import MAX_BATCH

LEAST_STOCK = 0.5
"""The stock at which a generation starts, as a share of what is taken while it is computed.

With 1.5, evaluators are idle for 2 % of their time and not 4 %, but spend a sixth more evaluations.
"""
NEGLIGIBLE_WAIT = 0.01
"""If a generation takes less than this share of a job's time, evaluators just wait for it."""
MAX_JOBS_AHEAD = 2
"""For each evaluator. Those that are far quicker than the search wait rather than work blindly."""
TIMED_GENERATIONS = 3


def jobs_to_prepare(
    problem: Problem, demand: Demand, jobs: Mapping[str, int], emitted: Sequence[Generation]
) -> int:
    """0 while the queue is long enough. `jobs` counts the jobs in each state."""
    evaluators = jobs.get("leased", 0) + demand.waiting
    taken_meanwhile = 0.0
    if demand.job_seconds is not None:
        share = _generation_seconds(emitted) / max(demand.job_seconds, 1e-3)
        if share > NEGLIGIBLE_WAIT:
            most = max(MAX_JOBS_AHEAD * evaluators, problem.search.batch)
            taken_meanwhile = min(evaluators * share, most)
    shortfall = demand.waiting + math.ceil(LEAST_STOCK * taken_meanwhile) - jobs.get("queued", 0)
    if shortfall <= 0:
        return 0
    return min(shortfall + math.ceil(taken_meanwhile), MAX_BATCH)


def _generation_seconds(emitted: Sequence[Generation]) -> float:
    latest = emitted[-TIMED_GENERATIONS:]
    return max(
        ((one.selected - one.started).total_seconds() for one in latest if one.selected), default=0
    )
