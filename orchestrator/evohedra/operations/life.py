"""A campaign's life: renamed, copied, archived, deleted, and at last removed.

Each step is one write of the campaign's own record.
"""

from datetime import datetime, timedelta
from typing import Any

from evohedra.import_export import exports
from evohedra.operations import telling
from evohedra.state import logs
from evohedra.state.database import Database, new_key
from evohedra.state.repository import Repository, now
from evohedra.tables.source import Source
from evohedra_schemas.errors import ConflictError
from evohedra_schemas.exchange import SheetReceipt
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import SERVER, CampaignRecord, Job
from evohedra_schemas.server_records import Removal
from evohedra_schemas.submissions import ProblemWithResults
from evohedra_schemas.wording import plural

TIME_TO_UNDO = timedelta(days=30)


def rename(database: Database, repository: Repository, group: str | None, name: str) -> None:
    campaign = repository.campaign()
    if (group, name) != (campaign.group, campaign.name):
        database.require_free(group, name)
        repository.name = repository.amend(lambda now: now.named(group, name)).name


def copy(
    database: Database, repository: Repository, group: str | None, name: str, with_results: bool
) -> Repository:
    """The results come as those of an export do, so they cost no budget, and no plate is open."""
    original = repository.campaign()
    database.require_free(group, name)
    new = database.begin(original.problem.model_copy(update={"name": name}), group, new_key())
    with database.completing(new):
        if original.renames:  # The user's tables may still have the former names.
            new.amend(lambda now: {"renames": original.renames, "renamed": 1})
        if with_results and (repository.trials() or repository.earlier("counts", "excluded")):
            table = exports.export(repository).csv()
            telling.import_results(new, Source(original.name, table, decimal="."), {})
        origin = f"a copy of {original.name}"
        new.amend(lambda now: {"state": "running", "expires": None, "origin": origin})
    return new


def create_with_results(
    database: Database, problem: Problem, group: str | None, given: ProblemWithResults
) -> tuple[Repository, SheetReceipt]:
    """Nobody sees the campaign before it has the results, and nothing stays if they are refused."""
    database.require_free(group, problem.name)
    new = database.begin(problem, group, new_key())
    file = Source(given.file, given.table, given.encoding, given.decimal, given.page)
    with database.completing(new):
        receipt = telling.import_results(
            new, file, given.columns, skip_bad=given.skip_bad, plate=given.plate
        )
        new.amend(lambda now: {"state": "running", "expires": None})
    return new, receipt


def archive(repository: Repository) -> None:
    _require_no_evaluator(repository)
    repository.amend(lambda now: {} if now.state == "archived" else _put_away(now, "archived"))


def unarchive(repository: Repository) -> None:
    repository.amend(lambda now: _brought_back(now) if now.state == "archived" else {})


def delete(repository: Repository) -> None:
    _require_no_evaluator(repository)
    expires = now() + TIME_TO_UNDO
    repository.amend(lambda campaign: _put_away(campaign, "deleted") | {"expires": expires})


def undelete(database: Database, key: str) -> None:
    repository = database.records(key, sees_hidden=True)
    campaign = repository.campaign()
    if any(one.group == campaign.group for one in database.headings(campaign.name)):
        raise ConflictError(
            f"Another campaign is called {campaign.full_name!r} by now. Rename that one first."
        )
    repository.amend(lambda now: _brought_back(now) if now.state == "deleted" else {})


@logs.acting(logs.Act(logs.EVOHEDRA, "remove"))
def remove_expired(database: Database, moment: datetime) -> None:
    """Frees the space of campaigns that were deleted long ago, or were never completed."""
    for heading in database.headings(hidden=True):
        repository = database.records(heading.key)
        campaign = repository.one(CampaignRecord, heading.key)
        if not (campaign and campaign.expires and campaign.expires <= moment):
            continue
        # From this write on, the deletion cannot be undone.
        if repository.replace([campaign.model_copy(update={"state": "incomplete"})]):
            _note_removal(database, campaign)
            database.purge(campaign.key)


def _note_removal(database: Database, campaign: CampaignRecord) -> None:
    """One that was never completed has no history."""
    for deletion in campaign.log[-1:]:
        removal = Removal(
            campaign=SERVER,
            id=campaign.key,
            name=campaign.name,
            group=campaign.group,
            deleted=deletion,
        )
        database.shared.insert([removal])


def _put_away(campaign: CampaignRecord, state: str) -> dict[str, Any]:
    former = (*campaign.former_states, (campaign.state, campaign.reason))
    return {"state": state, "reason": None, "former_states": former}


def _brought_back(campaign: CampaignRecord) -> dict[str, Any]:
    *former, (state, reason) = campaign.former_states
    return {"state": state, "reason": reason, "former_states": tuple(former), "expires": None}


def _require_no_evaluator(repository: Repository) -> None:
    """Their results would have nowhere to go."""
    if leased := repository.tally(Job).get("leased"):
        raise ConflictError(
            f"Evaluators are working on {plural(leased, 'job')} of {repository.name}. Pause it and "
            "wait for their results, or reject those jobs."
        )
