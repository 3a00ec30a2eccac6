"""What the jobs so far leave of the rules about batches: the stocks, and the distinct settings.

These rules count the jobs of the last fidelity. Imported rows were made from other stock.
"""

from collections.abc import Sequence

import evohedra_worker as worker
from evohedra.jobs.plate_layout import jobs_on
from evohedra.jobs.transitions import OPEN, UNSPENT
from evohedra.state import computing, versions
from evohedra.state.repository import Repository
from evohedra.state.result_pages import result_table
from evohedra_schemas import wording
from evohedra_schemas.base import Point, without_round_off
from evohedra_schemas.constraints import Stock
from evohedra_schemas.exchange import StockLeft
from evohedra_schemas.records import CampaignRecord, Job


def current_plate(repository: Repository) -> int:
    """The plate that is open, or else the one that the next generation will fill."""
    number = repository.campaign().generation
    if any(job.plate <= number for job in repository.find(Job, states=OPEN)):
        return repository.generations(number)[-1].plate
    return number + 1


def dictated(repository: Repository, campaign: CampaignRecord) -> Point:
    """The values that the user has fixed for the next generation that has jobs."""
    if not campaign.fixed:
        return {}
    since = repository.generations(campaign.generation)[campaign.fixed_for - 1 :]
    return campaign.fixed if all(one.model_only for one in since) else {}


def neighbours(repository: Repository, campaign: CampaignRecord, plate: int) -> list[Job]:
    """The jobs that a new one on this plate has to be counted with, if any rule does that."""
    if not campaign.problem.has_rules_per_batch:
        return []
    return [job for job in jobs_on(repository, plate) if not job.cheaper_fidelity]


def stock_left(repository: Repository, campaign: CampaignRecord, plate: int) -> list[float]:
    """Of each stock, after real doses and pending jobs."""
    used = _stock_used(repository, campaign, plate)
    return [_left(stock, one) for stock, one in zip(campaign.problem.stocks, used, strict=True)]


def stocks(repository: Repository, campaign: CampaignRecord) -> tuple[StockLeft, ...]:
    rules = campaign.problem.stocks
    left = stock_left(repository, campaign, current_plate(repository)) if rules else []
    return tuple(
        StockLeft(formula=stock.formula, per=stock.per, max=stock.max, left=without_round_off(one))
        for stock, one in zip(rules, left, strict=True)
    )


def broken(
    repository: Repository, campaign: CampaignRecord, plate: int, more: Sequence[Point] = ()
) -> str | None:
    """The first rule that the plate breaks as it is, or that `more` points would break."""
    problem = campaign.problem
    if not (problem.distinct or problem.stocks):
        return None
    used = _stock_used(repository, campaign, plate)
    needed = computing.stock_uses(campaign.problems, more).sum(0)
    for stock, so_far, extra in zip(problem.stocks, used, needed, strict=True):
        left = _left(stock, so_far + extra)
        # A point that uses none of an overdrawn stock is free to go.
        if left < 0 and (extra or not more):
            return f"the rule that {stock.describe()} ({wording.figure(-left)} short)"
    space = worker.space_of(versions.widened(campaign.problems, []))
    points = [*(job.point for job in neighbours(repository, campaign, plate)), *more]
    for rule in worker.too_many_settings(space, problem.distinct, worker.encode(space, points)):
        return f"the rule that {rule.describe()}"
    return None


def _left(stock: Stock, used: float) -> float:
    return stock.max - without_round_off(used)


def _stock_used(repository: Repository, campaign: CampaignRecord, plate: int) -> list[float]:
    """Of each stock. One that is per batch counts only this plate."""
    rules = campaign.problem.stocks
    if not rules:
        return []
    # A job that failed has still used its materials. The jobs are read before the results, so
    # that one which finishes meanwhile is not missed.
    unfinished = repository.find(Job, states=(*OPEN, "failed"))
    unspent = {job.id for job in repository.find(Job, states=UNSPENT)}
    told = result_table(repository, campaign).latest
    told = told[~told.of_trials(unspent)]
    has_result = set(told.trial)
    planned = [job for job in unfinished if not (job.id in has_result or job.cheaper_fidelity)]
    planned_uses = computing.stock_uses(campaign.problems, [job.point for job in planned])
    on_plate = {job.id for job in neighbours(repository, campaign, plate)}

    used = []
    for stock, dosed, to_dose in zip(rules, told.stock_uses.T, planned_uses.T, strict=True):
        if stock.per == "batch":
            dosed = dosed[told.of_trials(on_plate)]
            to_dose = to_dose[[job.plate == plate for job in planned]]
        used.append(float(dosed.sum() + to_dose.sum()))
    return used
