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
from evohedra_schemas.constraints import Distinct
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job, Retried


def left(
    repository: Repository, campaign: CampaignRecord, plate: int, more: Sequence[Point] = ()
) -> list[float]:
    """Of each stock, with `more` points on this plate. One that is per batch counts only that."""
    problem = campaign.problem
    if not problem.stocks:
        return []
    # The jobs are read before the results, so that one which finishes meanwhile is not missed.
    jobs = {job.id: job for job in repository.find(Job, states=(*OPEN, *UNSPENT, "failed"))}
    jobs |= repository.get(Job, repository.ids(Retried))
    told = result_table(repository, campaign).latest
    # A job whose result was retracted has its real dose itself.
    without_result = {id for id, job in jobs.items() if job.state != "done"}
    told = told[
        ~(told.imported | told.is_cheaper | (told.excluded & told.of_trials(without_result)))
    ]
    has_result = set(told.trial)

    plates = plates_of(repository, jobs.values())
    made = []
    for job in (job for job in jobs.values() if not (job.cheaper_fidelity or job.is_blank)):
        attempts = list(job.spoiled)
        if job.state not in UNSPENT:
            attempts.append(job.point | job.dosed)
        if is_listed(plates.get(job.plate), job.id, len(attempts)):  # It was called off too late.
            attempts.append(job.point)
        if job.id in has_result:
            del attempts[len(job.spoiled) : len(job.spoiled) + 1]
        made += [(job.id, point) for point in attempts]
    points = [versions.restated(problem, point) | point for _, point in made] + list(more)
    planned_uses = computing.stock_uses(campaign.problems, points)

    found = []
    for column, stock in enumerate(problem.stocks):
        uses = [*told.stock_uses[:, column].tolist(), *planned_uses[:, column].tolist()]
        rule = problem.sample_of(stock)
        if rule or stock.per == "batch":
            planned = repository.unchanging(Job)
            owners = [planned[id] for id in (*told.trial, *(id for id, _ in made))]
            places = [(job.plate, job.point) for job in owners] + [(plate, one) for one in more]
            counted: dict[object, float] = {}
            for row, ((number, point), use) in enumerate(zip(places, uses, strict=True)):
                if stock.per == "campaign" or number == plate:
                    sample = (number, _setting(problem, rule, point)) if rule else row
                    counted[sample] = max(use, counted.get(sample, 0))
            uses = list(counted.values())
        found.append(stock.max - without_round_off(sum(uses)))
    return found


def _setting(problem: Problem, rule: Distinct, point: Point) -> str:
    own = (name for name, variable in problem.columns.items() if variable.name in rule.of)
    return rules.recipe_key({name: point.get(name, problem.columns[name].assume) for name in own})
