"""Operations that create, list and steer campaigns, and those of their life."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from evohedra.accounts import people
from evohedra.analysis.status import status as status_of
from evohedra.api.base import Context, on_campaign, on_store, persons, viewers
from evohedra.operations import life, preparing, steering
from evohedra.state.database import Heading
from evohedra.state.repository import Repository, now
from evohedra_schemas.base import Count, Label, Number
from evohedra_schemas.errors import AccessError, ConflictError, NotFoundError
from evohedra_schemas.exchange import SheetReceipt
from evohedra_schemas.http import MAX_PROBLEM_BYTES, Campaigns, Names, Summary
from evohedra_schemas.names import checked_name
from evohedra_schemas.records import CampaignState
from evohedra_schemas.roles import LOOK, MANAGE, ROBOT, WORK
from evohedra_schemas.status import Status
from evohedra_schemas.submissions import ProblemWithFiles, ProblemWithResults

NewName = Annotated[Label, Field(description="GROUP:NAME puts it into that group.")]


@on_store(
    "POST", "/campaigns", persons,
    status=201, makes_store=True, is_costly=True, max_bytes=MAX_PROBLEM_BYTES,
)  # fmt: skip
def create(context: Context, body: ProblemWithFiles, group: Label | None = None) -> Status:
    """Starts a campaign. The body has the keys of a problem file."""
    problem = preparing.prepared(body)
    group = people.group_for_campaign(context.database, context.caller, group)
    life.remove_expired(context.database, now())
    return _announced_status(context, context.database.create(problem, group))


@dataclass(frozen=True)
class Created:
    status: Status
    receipt: SheetReceipt


@on_store(
    "POST", "/campaigns-with-results", persons, action="create",
    status=201, makes_store=True, is_costly=True, max_bytes=MAX_PROBLEM_BYTES,
)  # fmt: skip
def create_with_results(
    context: Context, body: ProblemWithResults, group: Label | None = None
) -> Created:
    """Starts a campaign and imports a table into it. If either is refused, nothing is stored."""
    problem = preparing.prepared(body.problem)
    group = people.group_for_campaign(context.database, context.caller, group)
    life.remove_expired(context.database, now())
    new, receipt = life.create_with_results(context.database, problem, group, body)
    return Created(_announced_status(context, new), receipt)


@on_store("GET", "/campaigns", viewers)
def list_(
    context: Context,
    search: Annotated[str, Field(max_length=200, description="Words in the full name.")] = "",
    state: Literal[CampaignState, "deleted"] | None = None,
    group: Label | None = None,
    offset: Annotated[int, Field(ge=0)] = 0,
    limit: Count | None = None,
) -> Campaigns:
    """The campaigns that you can see, by name. Archived and deleted ones only by their state."""
    caller = context.caller
    words = search.casefold().split()
    found = [
        one
        for one in context.database.headings(hidden=state == "deleted")
        if (one.state == state if state else one.state != "archived")
        and group in (None, one.group)
        and all(word in one.full_name.casefold() for word in words)
        and caller.may(MANAGE if state == "deleted" else LOOK, one)
    ]
    found.sort(key=lambda one: (one.name.casefold(), one.full_name))
    summaries = [
        Summary(**one._asdict(), full_name=one.full_name, role=caller.role_in(one))
        for one in found[offset:][:limit]
    ]
    return Campaigns(campaigns=tuple(summaries), matching=len(found))


@on_campaign("GET", "", LOOK)
def status(context: Context) -> Status:
    """How far the campaign is, and what needs a person."""
    return status_of(context.repository, context.host.runner)


@on_campaign("GET", "/names", LOOK | ROBOT)
def names(context: Context) -> Names:
    """What the campaign and its results are called."""
    campaign = context.campaign
    return Names(
        key=campaign.key,
        name=campaign.name,
        group=campaign.group,
        objectives=tuple(objective.name for objective in campaign.problem.measured),
        former=campaign.renames.columns,
    )


@on_campaign("GET", "/changes", LOOK)
def changes(context: Context) -> float:
    """A number that grows with every write to the campaign."""
    return context.repository.stamp()


@on_campaign("POST", "/pause", WORK)
def pause(context: Context) -> None:
    """Hands out no more jobs. Results are still taken."""
    steering.set_state(context.repository, "paused")


@on_campaign("POST", "/resume", WORK)
def resume(context: Context) -> None:
    """Goes on after a pause."""
    steering.set_state(context.repository, "running")


@on_campaign("POST", "/cancel", MANAGE)
def cancel(context: Context) -> None:
    """Ends the campaign for good. Its results are kept."""
    steering.set_state(context.repository, "cancelled")


@on_campaign("POST", "/extend", WORK)
def extend(context: Context, evaluations: Number) -> None:
    """Adds evaluations to the budget, or with fidelities more cost."""
    steering.extend(context.repository, evaluations)


@on_campaign("POST", "/rename", MANAGE, while_archived=True)
def rename(context: Context, to: NewName) -> None:
    """Gives it another name, or moves it to another group. Its jobs keep their ids."""
    named, colon, name = to.rpartition(":")
    group = (named or None) if colon else context.campaign.group
    if group and group != context.campaign.group:
        people.require_group(context.database, context.caller, group, WORK)
    if not (group or context.caller.is_admin):
        raise AccessError("Only an administrator may take a campaign out of all groups.")
    life.rename(context.database, context.repository, group, checked_name(name))


@on_campaign("POST", "/copy", LOOK, status=201, while_archived=True, is_costly=True)
def copy(context: Context, to: NewName, results: bool = False) -> Status:
    """Starts a campaign with the same problem. With `results`, it imports those too."""
    caller, own = context.caller, context.campaign.group
    named, _, name = to.rpartition(":")
    group = own
    if named or not caller.may_in_group(WORK, own):
        group = people.group_for_campaign(context.database, caller, named)
    new = life.copy(context.database, context.repository, group, checked_name(name), results)
    return _announced_status(context, new)


@on_campaign("POST", "/archive", MANAGE, while_archived=True)
def archive(context: Context, undo: bool = False) -> None:
    """Takes it off the list, and lets nobody change it. With `undo` it is as it was."""
    (life.unarchive if undo else life.archive)(context.repository)


@on_campaign("DELETE", "", MANAGE, status=204, while_archived=True)
def delete(context: Context) -> None:
    """Deletes it. That can be undone for 30 days, and its space is then freed."""
    life.delete(context.repository)
    life.remove_expired(context.database, now())


@on_store("POST", "/undelete", persons)
def undelete(context: Context, campaign: Label) -> Status:
    """Brings back the campaign of this name that was deleted last, or that of @ and a key."""
    database = context.database
    is_key = campaign.startswith("@")
    candidates = database.headings(hidden=True) if is_key else database.named(campaign, hidden=True)
    found = [
        one
        for one in candidates
        if one.state == "deleted"
        and context.caller.may(MANAGE, one)
        and (not is_key or campaign[1:] == one.key)
    ]
    if not found:
        raise NotFoundError(f"There is no deleted campaign {campaign!r} that you manage.")
    if len(names := sorted({one.full_name for one in found})) > 1 and campaign not in names:
        raise ConflictError(f"Several groups have deleted one. Say {' or '.join(names)}.")

    def deleted_last(one: Heading) -> tuple[bool, datetime | None]:
        return one.full_name == campaign, database.records(one.key, True).campaign().expires

    key = max(found, key=deleted_last).key
    life.undelete(database, key)
    return _announced_status(context, database.records(key))


def _announced_status(context: Context, new: Repository) -> Status:
    """Tells the host of a campaign that is new to it, so that a server begins its first batch."""
    context.host.changed(new.key)
    return status_of(context.host.repository(new.key), context.host.runner)
