"""What a user decides about a whole campaign: to change it, hold it or end it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import evohedra_worker as worker
from evohedra.engine import driver
from evohedra.import_export import promotion
from evohedra.jobs import budget, controls
from evohedra.jobs.review import mere_suggestions
from evohedra.jobs.transitions import OPEN
from evohedra.operations.idle_settings import refuse_idle_settings
from evohedra.state import renaming, versions
from evohedra.state.repository import Repository
from evohedra.state.sweeping import sweep
from evohedra_schemas import consistency
from evohedra_schemas.constraints import Stock
from evohedra_schemas.errors import ConflictError, InputError, about, refuse
from evohedra_schemas.explain import validated
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, CampaignState, Job, Measurement
from evohedra_schemas.renames import Renames
from evohedra_schemas.submissions import ProblemWithFiles

MAX_VERSIONS = 1000


def prepared(problem: Problem, campaign: CampaignRecord | None = None) -> Problem:
    """The problem as it is stored, if a point obeys its rules. It may be for an update."""
    files = problem.files if isinstance(problem, ProblemWithFiles) else {}
    if isinstance(problem, ProblemWithFiles):
        problem = problem.problem()
    previous = None
    if campaign:
        previous = renaming.renamed(campaign.problem, renaming.renames_in(campaign, problem))
        problem = _counting_stock_as(previous, problem)
    else:
        problem = renaming.without_former_names(problem)
    refuse_idle_settings(problem, previous)
    if problem.described:
        from evohedra.operations import descriptors  # It needs numpy, and most commands do not.

        problem = descriptors.computed(problem, previous, files)
    if problem.allowed_points:
        from evohedra.operations import point_lists

        with about("allowed_points"):
            problem = point_lists.with_table(problem, files)
    if problem.pipetting and not (previous and versions.same_space(problem, previous)):
        from evohedra.operations import pipetting  # Pint takes half a second to load.

        with about("pipetting"):
            problem = pipetting.with_volumes(problem, problem.pipetting, files)
    consistency.refuse_rules_on_measured(problem)
    if not (previous and versions.same_space(problem, previous)):
        worker.require_feasible(worker.space_of(problem))
    if problem.contexts:
        worker.require_contexts(worker.space_of(problem))
    controls.check(problem)
    return problem


def _counting_stock_as(previous: Problem, problem: Problem) -> Problem:
    """A stock that counted each job goes on so by default, or spent stock would return."""
    formulas = {stock.formula for stock in previous.stocks if stock.each_job}
    constraints = tuple(
        rule.model_copy(update={"each_job": True})
        if isinstance(rule, Stock)
        and rule.formula in formulas
        and "each_job" not in rule.model_fields_set
        else rule
        for rule in problem.constraints
    )
    if constraints == problem.constraints:
        return problem
    return versions.changed(problem, constraints=constraints)


def change_search(repository: Repository, **settings: Any) -> None:
    """Makes a new version of the problem with other search settings."""

    campaign = repository.campaign()
    data = campaign.problem.model_dump()
    data["search"] |= settings
    update(repository, validated(Problem, data), len(campaign.problems))


def update(repository: Repository, problem: Problem, based_on: int | None = None) -> None:
    """Makes this the problem's newest version, unless `based_on` is no longer the newest."""
    problem = prepared(problem, repository.campaign())
    while True:  # Again if someone else has written meanwhile.
        campaign = repository.campaign()
        if based_on not in (None, len(campaign.problems)):
            raise ConflictError(
                "Someone else has changed the problem meanwhile. Nothing was changed."
            )
        change = new_version(repository, campaign, problem)
        # The old version makes nothing of these revisions, so a kill in between does no harm.
        is_revised = len(repository.insert(change.promoted)) == len(change.promoted)
        if is_revised and (change.campaign == campaign or repository.replace([change.campaign])):
            break
    driver.tidy(repository)
    sweep(repository)


def adopt_search(repository: Repository, problem: Problem) -> bool:
    """For a run that is resumed with a problem file. Says whether its `search` was new."""
    campaign = repository.campaign()
    problem = renaming.without_former_names(prepared(problem, campaign))
    if problem.model_dump(exclude={"search"}) != campaign.problem.model_dump(exclude={"search"}):
        raise ConflictError(
            f"The problem differs from the stored campaign {campaign.name!r} in more than "
            "[search]. Make it the new version with `evohedra update`, or give it another name."
        )
    # A file that was only overtaken by `extend` or a pin must not undo them.
    is_stored = problem.model_dump() in [version.model_dump() for version in campaign.problems]
    if is_stored and _file_only_settings(problem) == _file_only_settings(campaign.problem):
        return False
    update(repository, problem)
    return True


def _file_only_settings(problem: Problem) -> dict[str, object]:
    """The search settings that only an edit of the file changes, and no command."""
    search = problem.search.model_dump(exclude={"budget", "target"})
    search["models"].pop("pins", None)
    return search


@dataclass(frozen=True)
class Change:
    campaign: CampaignRecord
    renames: Renames = field(default_factory=Renames)
    promoted: Sequence[Measurement] = ()
    """Revisions of the results whose other cells give something new its value."""


def new_version(repository: Repository, campaign: CampaignRecord, problem: Problem) -> Change:
    """What an update would store. It raises if a result would be lost or misread."""
    renames = renaming.renames_in(campaign, problem)
    problem = renaming.without_former_names(problem)
    if problem.model_dump() == campaign.problem.model_dump():
        return Change(campaign)
    if len(campaign.problems) >= MAX_VERSIONS:
        raise ConflictError(f"{campaign.name} has {MAX_VERSIONS} versions, which is the limit.")
    old_versions = [renaming.renamed(one, renames) for one in campaign.problems]
    changed = campaign.model_copy(
        update={
            "problems": (*old_versions, problem),
            "reopened": campaign.generation,
            "renames": campaign.renames.then(renames),
            "renamed": len(old_versions) + 1 if renames else campaign.renamed,
            "fixed": renames.point(campaign.fixed),
            "charges": budget.charges(repository, campaign, problem),
        }
    )
    if problem.model_dump(exclude={"search"}) == campaign.problem.model_dump(exclude={"search"}):
        return Change(changed)

    after = repository.as_if(changed) if renames else repository
    stored = after.trials()
    promoted = promotion.promoted(old_versions[-1], problem, list(stored.values()))
    results = list((stored | {one.trial: one for one in promoted}).values())
    source_rows = after.earlier("counts", "excluded")
    points = [
        job.point | job.dosed
        for job in handed_out(after)
        if job.id not in stored and not job.is_blank
    ]
    obstacles = versions.obstacles(old_versions, problem, results, source_rows, points)
    refuse(obstacles, "Nothing was changed.")
    versions.require_describable(changed.problems, [*results, *source_rows])
    return Change(changed, renames, promoted)


def handed_out(repository: Repository) -> list[Job]:
    """The jobs without a result that someone may have made."""
    jobs = repository.find(Job, states=(*OPEN, "failed"))
    unseen = {job.id for job in mere_suggestions(repository, jobs)}
    return [job for job in jobs if job.id not in unseen]


def extend(repository: Repository, evaluations: float) -> None:
    """Allows this many more evaluations, or this much more cost. A met target is dropped."""
    campaign = repository.campaign()
    least = budget.cost(campaign) if campaign.state == "finished" else 0
    if not campaign.problem.fidelities:
        least = 1
    if not (evaluations > 0 and evaluations >= least):
        advice = f"Give {least:g} or more." if least else "Give more than 0."
        raise InputError(f"A campaign cannot be extended by {evaluations:g}. {advice}")
    if campaign.state == "cancelled":
        raise ConflictError(f"{campaign.name} is cancelled, and cannot be extended.")
    if campaign.reason in ("exhausted", "none-found"):
        raise ConflictError(
            f"{campaign.name} has exhausted the recipes that it can find, so more budget cannot "
            "help. Widen its bounds or loosen its rules, and `update` it."
        )
    if campaign.reason == "stock":
        raise ConflictError(Sentence.of(f"{campaign.name} is out of stock.", "raise-stock"))
    search = campaign.problem.search
    spent = budget.spent(repository, campaign)
    if campaign.state != "finished" and not search.budget:
        raise ConflictError(f"{campaign.name} has no budget to extend: it runs without one.")
    so_far = spent if campaign.state == "finished" else search.budget or spent
    target = None if campaign.reason == "target" else search.target
    change_search(repository, budget=so_far + evaluations, target=target)


def set_state(repository: Repository, state: CampaignState) -> None:
    def changed(campaign: CampaignRecord) -> dict[str, Any]:
        if campaign.state == "cancelled" and state != "cancelled":
            raise ConflictError(f"{campaign.name} is cancelled, which cannot be undone.")
        return {"state": state, "reason": None}

    repository.amend(changed)
    driver.tidy(repository)
