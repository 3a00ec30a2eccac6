"""What a user decides about a whole campaign: to change it, hold it or end it."""

from typing import Any

from pydantic import ValidationError

import evohedra_worker as worker
from evohedra.engine import driver
from evohedra.jobs import transitions
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, InputError, refuse
from evohedra_schemas.explain import explain
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, CampaignState, Job

MAX_VERSIONS = 1000


def require_feasible(problem: Problem) -> None:
    worker.require_feasible(worker.space_of(problem))


def change_search(repository: Repository, **settings: Any) -> None:
    """Makes a new version of the problem with other search settings."""

    data = repository.campaign().problem.model_dump()
    data["search"] |= settings
    try:
        update(repository, Problem.model_validate(data))
    except ValidationError as error:
        raise InputError("\n".join(explain(error, data))) from None


def update(repository: Repository, problem: Problem) -> None:
    """Makes this the problem's newest version. No result is lost."""

    def revised(campaign: CampaignRecord) -> dict[str, Any]:
        if problem.model_dump() == campaign.problem.model_dump():
            return {}
        if len(campaign.problems) >= MAX_VERSIONS:
            raise ConflictError(f"{campaign.id} has {MAX_VERSIONS} versions, which is the limit.")
        problems = (*campaign.problems, problem)
        results = list(repository.trials().values())
        refuse(versions.obstacles(campaign.problem, problem, results), "Nothing was changed.")
        versions.require_describable(problems, results)
        return {"problems": problems, "reopened": campaign.generation}

    if not versions.same_space(problem, repository.campaign().problem):
        require_feasible(problem)
    repository.amend(revised)
    driver.tidy(repository)


def extend(repository: Repository, evaluations: int) -> None:
    """Allows this many more evaluations. A target that has been met is dropped."""
    campaign = repository.campaign()
    if evaluations < 1:
        raise InputError(f"A campaign cannot be extended by {evaluations}. Give 1 or more.")
    if campaign.state == "cancelled" or campaign.reason == "exhausted":
        raise ConflictError(
            f"{campaign.id} is {campaign.reason or campaign.state}: budget cannot help."
        )
    search = campaign.problem.search
    spent = transitions.spent(repository.tally(Job))
    if campaign.state != "finished" and not search.budget:
        raise ConflictError(f"{campaign.id} has no budget to extend: it runs without one.")
    budget = spent if campaign.state == "finished" else search.budget or spent
    target = None if campaign.reason == "target" else search.target
    change_search(repository, budget=budget + evaluations, target=target)


def set_state(repository: Repository, state: CampaignState) -> None:
    def changed(campaign: CampaignRecord) -> dict[str, Any]:
        if campaign.state == "cancelled" and state != "cancelled":
            raise ConflictError(f"{campaign.id} is cancelled, which cannot be undone.")
        return {"state": state, "reason": None}

    repository.amend(changed)
    driver.tidy(repository)
