"""The rules that count a plate's jobs together: the stocks, and the number of distinct settings.

These rules count the jobs of the last fidelity.
"""

from collections.abc import Sequence

import evohedra_worker as worker
from evohedra.jobs import stocks
from evohedra.jobs.plates import jobs_on
from evohedra.jobs.transitions import OPEN
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas import wording
from evohedra_schemas.base import Point, without_round_off
from evohedra_schemas.records import CampaignRecord, Job
from evohedra_schemas.status import StockLeft


def current_plate(repository: Repository) -> int:
    """The plate that is open, or else the one that the next generation will fill."""
    number = repository.campaign().generation
    if any(job.plate <= number for job in repository.find(Job, states=OPEN)):
        return repository.generations(number)[-1].plate
    return number + 1


def fixed_values(repository: Repository, campaign: CampaignRecord) -> Point:
    """The values that the user has fixed for the next generation that has jobs."""
    if not campaign.fixed:
        return {}
    since = repository.generations(campaign.generation)[campaign.fixed_for - 1 :]
    return campaign.fixed if all(one.model_only for one in since) else {}


def neighbours(repository: Repository, campaign: CampaignRecord, plate: int) -> list[Job]:
    """The jobs that a new one on this plate has to be counted with, if any rule does that."""
    problem = campaign.problem
    if not (problem.has_rules_per_batch or any(one.shared for one in problem.variables)):
        return []
    return [job for job in jobs_on(repository, plate) if not (job.cheaper_fidelity or job.control)]


def stocks_left(repository: Repository, campaign: CampaignRecord) -> tuple[StockLeft, ...]:
    rules = campaign.problem.stocks
    left = stocks.left(repository, campaign, current_plate(repository)) if rules else []
    return tuple(
        StockLeft(formula=stock.formula, per=stock.per, max=stock.max, left=without_round_off(one))
        for stock, one in zip(rules, left, strict=True)
    )


def broken_rule(
    repository: Repository, campaign: CampaignRecord, plate: int, more: Sequence[Point] = ()
) -> str | None:
    """The first rule that the plate breaks as it is, or that `more` points would break."""
    problem = campaign.problem
    if not (problem.distinct or problem.stocks):
        return None
    before = stocks.left(repository, campaign, plate)
    after = stocks.left(repository, campaign, plate, more) if more else before
    for stock, so_far, left in zip(problem.stocks, before, after, strict=True):
        # A point that uses none of an overdrawn stock is free to go.
        if left < 0 and (left < so_far or not more):
            return f"the rule that {stock.describe()} ({wording.figure(-left)} short)"
    space = worker.space_of(versions.widened(campaign.problems, []))
    points = [*(job.point for job in neighbours(repository, campaign, plate)), *more]
    exceeded = worker.too_many_settings(space, problem.distinct, worker.encode(space, points))
    return next((f"the rule that {rule.describe()}" for rule in exceeded), None)
