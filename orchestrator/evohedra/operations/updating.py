"""Stores a new version of a campaign's problem, if no result would be lost or misread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evohedra.engine import driver
from evohedra.import_export import promotion
from evohedra.jobs import budget
from evohedra.jobs.review import unseen_suggestions
from evohedra.jobs.transitions import OPEN
from evohedra.operations.preparing import prepared
from evohedra.state import renaming, versions
from evohedra.state.repository import Repository
from evohedra.state.sweeping import sweep
from evohedra_schemas.errors import ConflictError, refuse
from evohedra_schemas.explain import validated
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Job, Measurement
from evohedra_schemas.renames import Renames

MAX_VERSIONS = 1000


@dataclass(frozen=True)
class NewVersion:
    campaign: CampaignRecord
    renames: Renames = field(default_factory=Renames)
    promoted: Sequence[Measurement] = ()
    """Revisions of the results whose other cells give something new its value."""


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


def change_search(repository: Repository, **settings: Any) -> None:
    """Makes a new version of the problem with other search settings."""

    campaign = repository.campaign()
    data = campaign.problem.model_dump()
    data["search"] |= settings
    update(repository, validated(Problem, data), len(campaign.problems))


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


def new_version(repository: Repository, campaign: CampaignRecord, problem: Problem) -> NewVersion:
    """What an update would store. It raises if a result would be lost or misread."""
    renames = renaming.renames_in(campaign, problem)
    problem = renaming.without_former_names(problem)
    if problem.model_dump() == campaign.problem.model_dump():
        return NewVersion(campaign)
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
        return NewVersion(changed)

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
    return NewVersion(changed, renames, promoted)


def handed_out(repository: Repository) -> list[Job]:
    """The jobs without a result that someone may have made."""
    jobs = repository.find(Job, states=(*OPEN, "failed"))
    unseen = {job.id for job in unseen_suggestions(repository, jobs)}
    return [job for job in jobs if job.id not in unseen]
