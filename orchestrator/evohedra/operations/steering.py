"""What a user decides about a whole campaign: to change it, hold it or end it."""

from typing import Any

from pydantic import ValidationError

import evohedra_worker as worker
from evohedra.engine import driver
from evohedra.jobs import budget
from evohedra.operations.idle_settings import refuse_idle_settings
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.descriptors import ELEMENTS
from evohedra_schemas.errors import ConflictError, InputError, refuse
from evohedra_schemas.explain import explain
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, CampaignState, EarlierResult

MAX_VERSIONS = 1000


def prepared(problem: Problem, previous: Problem | None = None) -> Problem:
    """The problem as it is stored, if a point obeys its rules. `previous` is its last version."""
    refuse_idle_settings(problem, previous)
    if problem.described:
        from evohedra.operations import descriptors  # It needs numpy, and most commands do not.

        problem = descriptors.computed(problem, previous)
    if problem.allowed_points:
        from evohedra.operations import point_lists

        problem = point_lists.with_table(problem)
    if problem.pipetting and not (previous and versions.same_space(problem, previous)):
        from evohedra.operations import pipetting  # Pint takes half a second to load.

        problem = pipetting.with_volumes(problem, problem.pipetting)
    if not (previous and versions.same_space(problem, previous)):
        worker.require_feasible(worker.space_of(problem))
    return problem


def refuse_files(problem: Problem) -> None:
    """For a problem that came over HTTP, whose sender may not have the server's files read."""
    if isinstance(problem.allowed_points, str):
        raise InputError("allowed_points cannot name a file here. Give them as a list.")
    if problem.pipetting and isinstance(problem.pipetting.stocks, str):
        raise InputError("pipetting: stocks cannot name a file here. Give them as a list.")
    for variable in problem.described:
        if isinstance(variable.descriptors, str) and variable.descriptors != ELEMENTS:
            raise InputError(
                f"{variable.name}: descriptors cannot name a file here. "
                f'Give them by label, or as "{ELEMENTS}".'
            )


def change_search(repository: Repository, **settings: Any) -> None:
    """Makes a new version of the problem with other search settings."""

    campaign = repository.campaign()
    data = campaign.problem.model_dump()
    data["search"] |= settings
    try:
        update(repository, Problem.model_validate(data), len(campaign.problems))
    except ValidationError as error:
        raise InputError("\n".join(explain(error, data))) from None


def update(repository: Repository, problem: Problem, based_on: int | None = None) -> None:
    """Makes this the problem's newest version, unless `based_on` is no longer the newest."""

    def revised(campaign: CampaignRecord) -> dict[str, Any]:
        if based_on not in (None, len(campaign.problems)):
            raise ConflictError(
                "Someone else has changed the problem meanwhile. Nothing was changed."
            )
        return new_version(repository, campaign, problem)

    problem = prepared(problem, repository.campaign().problem)
    repository.amend(revised)
    driver.tidy(repository)


def new_version(
    repository: Repository, campaign: CampaignRecord, problem: Problem
) -> dict[str, Any]:
    """What changes in the campaign's record. It raises if a result would be lost or misread."""
    if problem.model_dump() == campaign.problem.model_dump():
        return {}
    if len(campaign.problems) >= MAX_VERSIONS:
        raise ConflictError(f"{campaign.id} has {MAX_VERSIONS} versions, which is the limit.")
    problems = (*campaign.problems, problem)
    if problem.model_dump(exclude={"search"}) != campaign.problem.model_dump(exclude={"search"}):
        results = list(repository.trials().values())
        earlier = repository.unchanging(EarlierResult).values()
        obstacles = versions.obstacles(campaign.problems, problem, results, earlier)
        refuse(obstacles, "Nothing was changed.")
        versions.require_describable(problems, [*results, *earlier])
    return {"problems": problems, "reopened": campaign.generation}


def extend(repository: Repository, evaluations: float) -> None:
    """Allows this many more evaluations, or this much more cost. A met target is dropped."""
    campaign = repository.campaign()
    least = budget.cost(campaign) if campaign.state == "finished" else 0
    if not campaign.problem.fidelities:
        least = 1
    if not (evaluations > 0 and evaluations >= least):
        advice = f"Give {least:g} or more." if least else "Give more than 0."
        raise InputError(f"A campaign cannot be extended by {evaluations:g}. {advice}")
    if campaign.state == "cancelled" or campaign.reason in ("exhausted", "none-found"):
        raise ConflictError(
            f"{campaign.id} is {campaign.reason or campaign.state}: budget cannot help."
        )
    if campaign.reason == "stock":
        raise ConflictError(f"{campaign.id} is out of stock. Raise its max, and `update` it.")
    search = campaign.problem.search
    spent = budget.spent(repository, campaign)
    if campaign.state != "finished" and not search.budget:
        raise ConflictError(f"{campaign.id} has no budget to extend: it runs without one.")
    so_far = spent if campaign.state == "finished" else search.budget or spent
    target = None if campaign.reason == "target" else search.target
    change_search(repository, budget=so_far + evaluations, target=target)


def set_state(repository: Repository, state: CampaignState) -> None:
    def changed(campaign: CampaignRecord) -> dict[str, Any]:
        if campaign.state == "cancelled" and state != "cancelled":
            raise ConflictError(f"{campaign.id} is cancelled, which cannot be undone.")
        return {"state": state, "reason": None}

    repository.amend(changed)
    driver.tidy(repository)
