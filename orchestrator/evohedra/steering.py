"""What a user decides about a whole campaign: to create it, change it, hold it or end it."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from evohedra import driver, lifecycle, versions
from evohedra.history import History, now
from evohedra.store.base import Store
from evohedra_schemas.errors import ConflictError, InputError, refuse
from evohedra_schemas.explain import explain
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, CampaignState, Generation, Job, Measurement

MAX_VERSIONS = 1000


def require_feasible(problem: Problem) -> None:
    # Imported here so that commands that compute nothing start without scipy.
    from evohedra_worker.space import diagnosis, layout

    diagnosis.require_feasible(layout.space_of(problem))


def create(store: Store, problem: Problem) -> History:
    record = CampaignRecord(
        campaign=problem.name, id=problem.name, problems=(problem,), created=now()
    )
    # Generations with no campaign are what a restore that was cut short leaves behind.
    if store.find(Generation, problem.name, limit=1) or not store.insert([record]):
        raise ConflictError(
            f"There is already a campaign {problem.name!r} in {store.location}. "
            "Open it, or give this one another name."
        )
    return History(store, problem.name)


def change_search(history: History, **settings: Any) -> None:
    """Makes a new version of the problem with other search settings."""

    data = history.campaign().problem.model_dump()
    data["search"] |= settings
    try:
        update(history, Problem.model_validate(data))
    except ValidationError as error:
        raise InputError("\n".join(explain(error, data))) from None


def update(history: History, problem: Problem) -> None:
    """Makes this the problem's newest version. No result is lost."""

    def revised(campaign: CampaignRecord) -> dict[str, Any]:
        if problem.model_dump() == campaign.problem.model_dump():
            return {}
        if len(campaign.problems) >= MAX_VERSIONS:
            raise ConflictError(f"{campaign.id} has {MAX_VERSIONS} versions, which is the limit.")
        problems, results = (*campaign.problems, problem), list(history.trials().values())
        refuse(versions.obstacles(campaign.problem, problem, results), "Nothing was changed.")
        require_describable(problems, results)
        return {"problems": problems, "reopened": campaign.generation}

    if not versions.same_space(problem, history.campaign().problem):
        require_feasible(problem)
    history.amend(revised)
    driver.tidy(history)


def require_describable(problems: Sequence[Problem], results: Sequence[Measurement]) -> None:
    try:
        versions.widened(problems, results)
    except ValidationError as error:
        raise InputError(f"Together with the earlier results: {explain(error, None)[0]}") from None


def extend(history: History, evaluations: int) -> None:
    """Allows this many more evaluations. A target that has been met is dropped."""
    campaign = history.campaign()
    if evaluations < 1:
        raise InputError(f"A campaign cannot be extended by {evaluations}. Give 1 or more.")
    if campaign.state == "cancelled" or campaign.reason == "exhausted":
        raise ConflictError(
            f"{campaign.id} is {campaign.reason or campaign.state}: budget cannot help."
        )
    jobs, search = history.store.tally(Job, history.name), campaign.problem.search
    spent = lifecycle.spent(jobs)
    if campaign.state != "finished" and not search.budget:
        raise ConflictError(f"{campaign.id} has no budget to extend: it runs without one.")
    budget = spent if campaign.state == "finished" else search.budget or spent
    target = None if campaign.reason == "target" else search.target
    change_search(history, budget=budget + evaluations, target=target)


def set_state(history: History, state: CampaignState) -> None:
    def changed(campaign: CampaignRecord) -> dict[str, Any]:
        if campaign.state == "cancelled" != state:
            raise ConflictError(f"{campaign.id} is cancelled, which cannot be undone.")
        return {"state": state, "reason": None}

    history.amend(changed)
    driver.tidy(history)
