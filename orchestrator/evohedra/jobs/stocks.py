"""What the jobs have used of each stock. What was made stays counted, whatever became of it.

That is the real dose of each job that has a result, every attempt that failed, and the wells that
a worklist has had. Open jobs count as planned. Imported rows were made from other stock, and jobs
of a cheaper fidelity use none.
"""

from collections.abc import Sequence

from evohedra.jobs.transitions import OPEN, UNSPENT
from evohedra.state import computing, rules, versions
from evohedra.state.plates import is_listed, plates_of
from evohedra.state.repository import Repository
from evohedra.state.result_pages import result_table
from evohedra_schemas.base import Point, without_round_off
from evohedra_schemas.constraints import Distinct, Stock
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job, PlateRecord, Retried


def left(
    repository: Repository, campaign: CampaignRecord, plate: int, more: Sequence[Point] = ()
) -> list[float]:
    """What is left of each stock, with `more` points on this plate.

    A stock that is per batch counts only this plate.
    """
    problem = campaign.problem
    if not problem.stocks:
        return []
    # The jobs are read before the results, so that one which finishes meanwhile is not missed.
    jobs = {job.id: job for job in repository.find(Job, states=(*OPEN, *UNSPENT, "failed"))}
    jobs |= repository.get(Job, repository.ids(Retried))
    told = result_table(repository, campaign).latest
    # A job whose result was retracted has its real dose itself.
    without_result = {id for id, job in jobs.items() if job.state != "done"}
    is_retracted = told.excluded & told.of_trials(without_result)
    told = told[~(told.imported | told.is_cheaper | is_retracted)]
    has_result = set(told.trial)

    plates = plates_of(repository, jobs.values())
    attempts = [
        (job.id, point)
        for job in jobs.values()
        if not (job.cheaper_fidelity or job.is_blank)
        for point in _attempts_without_result(job, plates.get(job.plate), job.id in has_result)
    ]
    points = [versions.restated(problem, point) | point for _, point in attempts] + list(more)
    planned_uses = computing.stock_uses(campaign.problems, points)

    found = []
    for column, stock in enumerate(problem.stocks):
        uses = [*told.stock_uses[:, column].tolist(), *planned_uses[:, column].tolist()]
        if problem.sample_of(stock) or stock.per == "batch":
            planned = repository.unchanging(Job)
            owners = [planned[id] for id in (*told.trial, *(id for id, _ in attempts))]
            places = [(job.plate, job.point) for job in owners] + [(plate, one) for one in more]
            uses = _counted_uses(problem, stock, plate, places, uses)
        found.append(stock.max - without_round_off(sum(uses)))
    return found


def _attempts_without_result(job: Job, plate: PlateRecord | None, has_result: bool) -> list[Point]:
    """What was or will be made for the job, but for the attempt that its result stands for."""
    attempts = list(job.spoiled)
    if job.state not in UNSPENT:
        attempts.append(job.point | job.dosed)
    if is_listed(plate, job.id, len(attempts)):  # It was called off after a worklist had it.
        attempts.append(job.point)
    if has_result:
        del attempts[len(job.spoiled) : len(job.spoiled) + 1]
    return attempts


def _counted_uses(
    problem: Problem,
    stock: Stock,
    plate: int,
    places: Sequence[tuple[int, Point]],
    uses: Sequence[float],
) -> list[float]:
    """`places` has the plate and the recipe of each use. Jobs that share a sample use it once."""
    rule = problem.sample_of(stock)
    counted: dict[object, float] = {}
    for row, ((number, point), use) in enumerate(zip(places, uses, strict=True)):
        if stock.per == "campaign" or number == plate:
            sample = (number, _setting(problem, rule, point)) if rule else row
            counted[sample] = max(use, counted.get(sample, 0))
    return list(counted.values())


def _setting(problem: Problem, rule: Distinct, point: Point) -> str:
    own = (name for name, variable in problem.columns.items() if variable.name in rule.of)
    return rules.recipe_key({name: point.get(name, problem.columns[name].assume) for name in own})
