"""Operations on people, groups, guests and tokens."""

from typing import Annotated

from pydantic import Field

from evohedra.accounts import people, tokens
from evohedra.accounts.callers import Caller
from evohedra.analysis import history
from evohedra.api.base import Context, Download, admins, on_campaign, on_store, persons
from evohedra.api.downloads import of_sheet
from evohedra.tables.writing import Format
from evohedra_schemas.base import Label, Number
from evohedra_schemas.errors import AccessError, ConflictError, InputError
from evohedra_schemas.history import History, HistoryFilter
from evohedra_schemas.names import group_scope
from evohedra_schemas.people import PERSONAL_TOKEN_DAYS, Group, NewToken, TokenInfo, User
from evohedra_schemas.records import TokenKind
from evohedra_schemas.roles import LOOK, MANAGE, GuestRole, MemberRole

Days = Annotated[Number | None, Field(description="How long it lasts.")]
ForUser = Annotated[Label | None, Field(description="Whose it is, if not your own.")]
ForGroup = Annotated[Label | None, Field(description="Whose metrics, if not the whole server's.")]


@on_store("GET", "/users", admins)
def users(context: Context) -> list[User]:
    """Everybody whom the server knows."""
    return people.users(context.database)


@on_store("POST", "/users", admins, status=204, makes_store=True)
def add_user(context: Context, user: Label, admin: bool = False) -> None:
    """Adds a person, or says anew whether they are an administrator."""
    if not admin:
        _refuse_locking_out(context, user)
    people.add_user(context.database, user, admin)


@on_store("POST", "/users/remove", admins, status=204)
def remove_user(context: Context, user: Label) -> None:
    """Ends a person's roles and sign-ins, and all tokens that they have or made."""
    _refuse_locking_out(context, user)
    people.remove_user(context.database, user)


@on_store("GET", "/groups", persons)
def groups(context: Context) -> list[Group]:
    """Your groups, with their members. An administrator gets all."""
    return people.groups(context.database, context.caller)


@on_store("POST", "/groups", admins, status=204, makes_store=True)
def create_group(context: Context, group: Label) -> None:
    """Makes a group that has no members yet."""
    people.create_group(context.database, group)


@on_store("POST", "/groups/delete", admins, status=204)
def delete_group(context: Context, group: Label) -> None:
    """Ends a group that has no campaigns."""
    people.require_group(context.database, context.caller, group, MANAGE)
    people.delete_group(context.database, group)


@on_store("POST", "/groups/members", persons, status=204)
def set_member(context: Context, group: Label, user: Label, role: MemberRole | None) -> None:
    """Gives a person a role in a group that you manage, or with null takes it away."""
    people.require_group(context.database, context.caller, group, MANAGE)
    members = people.roles_by_scope(context.database)[group_scope(group)]
    managers = [name for name, own in members.items() if own == "manage"]
    if managers == [people.user_name(user)] and role != "manage" and not context.caller.is_admin:
        raise ConflictError(f"You are the only manager of {group}. Make someone else one first.")
    people.set_role(context.database, group_scope(group), user, role)


@on_campaign("GET", "/guests", LOOK)
def guests(context: Context) -> dict[str, MemberRole]:
    """The people who have a role in this campaign alone."""
    return people.roles_by_scope(context.database)[context.repository.key]


@on_campaign("POST", "/guests", MANAGE, status=204, while_archived=True)
def share(context: Context, user: Label, role: GuestRole | None) -> None:
    """Gives a person a role in this campaign alone, or with null takes it away."""
    if role not in ("look", "work", None):
        raise InputError(f"A guest can look or work, and not {role!r}.")
    people.set_role(context.database, context.repository.key, user, role)


@on_campaign("POST", "/tokens", MANAGE, status=201, while_archived=True, has_secret=True)
def issue_token(
    context: Context, label: Label, read_only: bool = False, days: Days = None
) -> NewToken:
    """A token that can only evaluate, or only look at, this campaign. It is not shown again.

    It works for as long as you manage the campaign.
    """
    kind: TokenKind = "reader" if read_only else "evaluator"
    expires = tokens.expiry(days)
    return tokens.issue(context.repository, label, kind, expires=expires, maker=context.caller.user)


@on_campaign("GET", "/tokens", MANAGE)
def campaign_tokens(context: Context) -> list[TokenInfo]:
    """The labels of the campaign's tokens, never the tokens themselves."""
    campaign = context.repository.campaign()

    def is_orphaned(token: TokenInfo) -> bool:
        """Whether it would work, if whoever made it still managed the campaign."""
        if not (token.active and token.owner):
            return False
        maker = Caller.of_user(context.database, token.owner)
        return not (maker and maker.may(MANAGE, campaign))

    orphaned = {"state": "orphaned", "active": False}
    found = tokens.issued(context.repository)
    return [one.model_copy(update=orphaned) if is_orphaned(one) else one for one in found]


@on_campaign("POST", "/tokens/revoke", MANAGE, status=204, while_archived=True)
def revoke_token(context: Context, label: Label) -> None:
    """Makes the token with this label useless."""
    tokens.revoke(context.repository, label)


@on_store("GET", "/tokens", persons)
def store_tokens(context: Context) -> list[TokenInfo]:
    """Your personal tokens, and those for the metrics of groups that you manage."""
    caller = context.caller

    def is_own(token: TokenInfo) -> bool:
        if token.kind == "metrics":
            return caller.may_in_group(MANAGE, token.owner)
        return caller.is_admin or token.owner == caller.user

    return list(filter(is_own, tokens.issued(context.database.shared)))


@on_store("POST", "/tokens", persons, action="issue token", status=201, has_secret=True)
def issue_personal_token(
    context: Context, label: Label, days: Number = PERSONAL_TOKEN_DAYS, user: ForUser = None
) -> NewToken:
    """A token that can do all that its person can. It is not shown again.

    It ends when a token that it was asked for with does, if that is sooner.
    """
    owner = _owner(context, user)
    parent = context.caller.token if owner == context.caller.user else None
    ends = filter(None, [tokens.expiry(days), parent.expires if parent else None])
    return tokens.issue(
        context.database.shared,
        label,
        "personal",
        owner,
        min(ends),
        parent=parent.id if parent else None,
    )


@on_store("POST", "/tokens/revoke", persons, action="revoke token", status=204)
def revoke_personal_token(context: Context, label: Label, user: ForUser = None) -> None:
    """Makes a personal token useless, also in a browser that has signed in with it."""
    tokens.revoke(context.database.shared, label, "personal", _owner(context, user))


@on_store("POST", "/metrics-tokens", persons, action="issue token", status=201, has_secret=True)
def issue_metrics_token(
    context: Context, label: Label, group: ForGroup = None, days: Days = None
) -> NewToken:
    """A token that can only read the metrics. It is not shown again."""
    _require_monitored(context, group)
    return tokens.issue(context.database.shared, label, "metrics", group, tokens.expiry(days))


@on_store("POST", "/metrics-tokens/revoke", persons, action="revoke token", status=204)
def revoke_metrics_token(context: Context, label: Label, group: ForGroup = None) -> None:
    """Makes a token for the metrics useless."""
    _require_monitored(context, group)
    tokens.revoke(context.database.shared, label, "metrics", group)


@on_store("GET", "/history", persons)
def store_history(context: Context, query: HistoryFilter) -> History:
    """Who changed the people, groups and tokens that you have a say in."""
    return history.of_store(context.database, context.caller, query)


@on_store("GET", "/history/{format}", persons)
def store_history_file(context: Context, format: Format, query: HistoryFilter) -> Download:
    """The same as a sheet, with a row for each value that changed."""
    entries = store_history.function(context, query).entries
    return of_sheet(history.as_sheet(entries), "history", format)


def _refuse_locking_out(context: Context, user: str) -> None:
    if people.user_name(user) == context.caller.user:
        raise ConflictError("That would lock you out. Ask another administrator to do it.")


def _owner(context: Context, named: str | None) -> str:
    caller = context.caller
    if not (name := named or caller.user):
        raise InputError("You are not signed in as a person. Say whose token it is.")
    if people.user_name(name) != caller.user and not caller.is_admin:
        raise AccessError("Only an administrator may do this for someone else.")
    return people.require_user(context.database, name).id


def _require_monitored(context: Context, group: str | None) -> None:
    if group:
        people.require_group(context.database, context.caller, group, MANAGE)
    elif not context.caller.is_admin:
        raise AccessError("The whole server's metrics are for an administrator. Name your group.")
