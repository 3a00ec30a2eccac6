"""Keeps the people, the groups and who has which role. Nothing is deleted, for the history."""

from collections import defaultdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from evohedra.accounts import tokens
from evohedra.accounts.callers import Caller
from evohedra.state.database import Database
from evohedra_schemas.errors import AccessError, ConflictError, InputError, NotFoundError
from evohedra_schemas.explain import suggest
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.names import checked_name, group_scope
from evohedra_schemas.people import Group, User, UserName
from evohedra_schemas.records import SERVER, Record
from evohedra_schemas.roles import LOOK, WORK, MemberRole, Roles
from evohedra_schemas.server_records import GroupRecord, Membership, UserRecord


def user_name(given: str) -> str:
    try:
        return TypeAdapter[str](UserName).validate_python(given)
    except ValidationError:
        raise InputError(
            f"{str(given)[:80]!r} cannot name a person. Give their mail address, or one word."
        ) from None


def users(database: Database) -> list[User]:
    groups = defaultdict[str, dict[str, MemberRole]](dict)
    for one in database.shared.find(Membership):
        if one.role and one.scope.endswith(":"):
            groups[one.user][one.scope.removesuffix(":")] = one.role
    active = database.shared.find(UserRecord, states=["active"])
    return [User(name=one.id, is_admin=one.is_admin, groups=groups[one.id]) for one in active]


def add_user(database: Database, name: str, is_admin: bool) -> None:
    _put(
        database, UserRecord(campaign=SERVER, id=user_name(name)), state="active", is_admin=is_admin
    )


def require_user(database: Database, name: str) -> UserRecord:
    user = database.shared.one(UserRecord, user_name(name))
    if not user or user.state != "active":
        hint = suggest(name, [one.name for one in users(database)])
        raise NotFoundError(f"There is no person {name!r}.{hint}")
    return user


def remove_user(database: Database, name: str) -> None:
    """Their own record goes last, so that this can be repeated if it is cut short."""
    user = require_user(database, name)
    for membership in database.shared.find(Membership, key=user.id):
        _put(database, membership, role=None)
    tokens.revoke_all(database.shared, "personal", user.id)
    _put(database, user, state="removed", is_admin=False, subject="")


def signed_in(database: Database, subject: str, address: str | None) -> str | None:
    """Who has this account at the provider. At first they are found by their mail address.

    An address can pass to someone else, so from then on only the account counts.
    """
    if known := database.shared.find(UserRecord, key=subject, states=["active"]):
        return known[0].id
    new = database.shared.one(UserRecord, address.lower()) if address else None
    if not new or new.state != "active" or new.subject:
        return None
    return (
        new.id if database.shared.replace([new.model_copy(update={"subject": subject})]) else None
    )


def groups(database: Database, caller: Caller) -> list[Group]:
    """Those that the caller is in."""
    active = database.shared.find(GroupRecord, states=["active"])
    roles = roles_by_scope(database)
    return [
        Group(name=one.id, members=roles[group_scope(one.id)])
        for one in active
        if caller.may_in_group(LOOK, one.id)
    ]


def roles_by_scope(database: Database) -> dict[str, dict[str, MemberRole]]:
    roles = defaultdict[str, dict[str, MemberRole]](dict)
    for one in database.shared.find(Membership):
        if one.role:
            roles[one.scope][one.user] = one.role
    return roles


def create_group(database: Database, name: str) -> None:
    """A name is not used again, or the new group would get the old one's history."""
    alike = (one for one in database.shared.ids(GroupRecord) if one.casefold() == name.casefold())
    name = next(alike, checked_name(name, "group"))
    if not database.shared.insert([GroupRecord(campaign=SERVER, id=name)]):
        raise ConflictError(f"There is, or has been, a group {name!r}. Choose another name.")


def delete_group(database: Database, name: str) -> None:
    headings = [*database.headings(), *database.headings(hidden=True)]
    if any(one.group == name for one in headings):
        raise ConflictError(
            f"{name} still has campaigns, which may be archived or deleted ones. Move them to "
            "another group first."
        )
    for user in roles_by_scope(database)[group_scope(name)]:
        set_role(database, group_scope(name), user, None)
    tokens.revoke_all(database.shared, "metrics", name)
    _put(database, GroupRecord(campaign=SERVER, id=name), state="removed")


def require_group(database: Database, caller: Caller, name: str, roles: Roles) -> None:
    """To someone outside it, a group is the same as none."""
    record = database.shared.one(GroupRecord, name) if caller.may_in_group(LOOK, name) else None
    if not record or record.state != "active":
        hint = suggest(name, [one.name for one in groups(database, caller)])
        raise NotFoundError(f"There is no group {name!r} that you are in.{hint}")
    if not caller.may_in_group(roles, name):
        raise refusal(roles, f"the group {name}")


def refusal(roles: Roles, what: str) -> AccessError:
    return AccessError(
        f"This needs the role {'work' if 'work' in roles else 'manage'} in {what}. "
        "Ask someone who manages it."
    )


def group_for_campaign(database: Database, caller: Caller, named: str | None) -> str | None:
    """That of a new campaign. By default it is the only one in which the caller works."""
    if named:
        require_group(database, caller, named, WORK)
        return named
    own = caller.groups(WORK)
    if len(own) > 1:
        raise InputError(Sentence.of(f"You work in the groups {', '.join(own)}.", "group"))
    if not (own or caller.is_admin):
        raise AccessError("A new campaign needs the role work in a group. Ask one's manager.")
    return own[0] if own else None


def set_role(database: Database, scope: str, name: str, role: MemberRole | None) -> None:
    """A person who is not known yet is added, so that they can then sign in."""
    name = user_name(name)
    membership = Membership(
        campaign=SERVER, id=f"{scope}/{name}", user=name, scope=scope, role=None
    )
    if not role and not (database.shared.one(Membership, membership.id) or membership).role:
        hint = suggest(name, roles_by_scope(database)[scope])
        raise NotFoundError(f"{name} has no role there.{hint}")
    database.shared.insert([UserRecord(campaign=SERVER, id=name)])
    if role and database.shared.get(UserRecord, [name])[name].state != "active":
        raise ConflictError(f"{name} has been removed. Only an administrator can add them again.")
    _put(database, membership, role=role)


def _put(database: Database, new: Record, **changes: Any) -> None:
    """Changes the record of this id, or else adds this one with the changes."""
    while True:
        old = database.shared.one(type(new), new.id)
        write = database.shared.replace if old else database.shared.insert
        if write([(old or new).model_copy(update=changes)]):
            return
