"""The standard recipes and blanks that go on every plate."""

from collections import Counter
from collections.abc import Sequence

import evohedra_worker as worker
from evohedra.state import rules
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.controls import Control
from evohedra_schemas.errors import InfeasibleError, refuse
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job


def check(problem: Problem) -> None:
    refuse(
        (
            Sentence.of(sentence, where=f"controls: {control.name}", place=("controls", index))
            for index, control in enumerate(problem.controls)
            for sentence in _mistakes(problem, control)
        ),
        "Nothing was changed.",
    )


def point_of(problem: Problem, name: str, shared: Point) -> Point:
    """On a plate with these shared values. Every value of a blank is None."""
    recipe = next(one.recipe for one in problem.controls if one.name == name)
    if recipe is None:
        return dict.fromkeys(problem.columns)
    of_plate = {name: shared.get(name) for name, one in problem.columns.items() if one.shared}
    return PointReader(problem).point(of_plate | dict(recipe), to_make=True)[0]


def missing(repository: Repository, campaign: CampaignRecord, plate: int) -> list[str]:
    """The name of a control for each well that this plate lacks. A rejected one stays out."""
    if not campaign.problem.controls:
        return []
    numbers = range(plate, campaign.generation + 1)
    jobs = [job for number in numbers for job in repository.find(Job, generation=number)]
    there = Counter(
        job.control
        for job in jobs
        if job.control and job.plate == plate and job.state != "withdrawn"
    )
    return list((Counter(campaign.problem.control_wells) - there).elements())


def are_outdated(campaign: CampaignRecord, jobs: Sequence[Job]) -> bool:
    """Whether the jobs of a whole plate have other controls than today's problem."""
    problem = campaign.problem
    own = [job for job in jobs if job.control]
    if Counter(job.control for job in own) != Counter(problem.control_wells):
        return True
    return not all(_has_todays_recipe(problem, job) for job in own)


def _has_todays_recipe(problem: Problem, job: Job) -> bool:
    today = point_of(problem, str(job.control), job.point)
    if job.point == today:
        return True
    return not job.is_blank and job.point == rules.as_pipetted(problem, today)


def _mistakes(problem: Problem, control: Control) -> list[str]:
    if control.recipe is None:
        return []
    shared = {name for name, variable in problem.columns.items() if variable.shared}
    if stated := sorted(shared & control.recipe.keys()):
        return [f"{stated[0]} is shared, so it is that of each plate. Leave it out."]
    point, wrong = PointReader(problem).point(control.recipe, to_make=True)
    if sentences := [sentence for name, sentence in wrong.items() if name not in shared]:
        return sentences
    if not shared:
        (rule,) = rules.broken(problem, [point])
        return [f"it breaks {rule}."] if rule else []
    try:
        stated_values: Point = {name: value for name, value in point.items() if value is not None}
        worker.require_feasible(worker.with_shared_values(problem, stated_values))
    except InfeasibleError:
        return ["it breaks a rule, whatever the shared values are."]
    return []
