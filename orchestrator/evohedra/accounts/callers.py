"""Who is asking, and in which campaigns and groups they have a role."""

import getpass
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

from evohedra.state.database import Database
from evohedra_schemas.names import group_scope
from evohedra_schemas.records import SERVER, Token
from evohedra_schemas.roles import LOOK, MANAGE, WORK, MemberRole, Role, Roles
from evohedra_schemas.server_records import Membership, UserRecord


class Owned(Protocol):
    """A campaign's record, or its heading."""

    @property
    def key(self) -> str: ...
    @property
    def group(self) -> str | None: ...


@dataclass(frozen=True)
class Caller:
    name: str
    """What the history calls them."""
    is_admin: bool = False
    user: str | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)
    """By the scope that each holds in: a group, or one campaign."""
    token: Token | None = None
    holds_as: str | None = None
    maker: "Caller | None" = None
    """Whoever made their campaign's token. It gives no more than that person could still give."""

    @classmethod
    def at_the_store(cls) -> Self:
        """Whoever can open the store can do everything, and is known only by their login."""
        try:
            login = getpass.getuser()
        except (KeyError, OSError):  # A container's user may have no name.
            login = "someone"
        return cls(f"{login} on {socket.gethostname()}", is_admin=True)

    @classmethod
    def with_server_token(cls) -> Self:
        return cls("the server's token", is_admin=True, holds_as="admin")

    @classmethod
    def of_user(cls, database: Database, name: str, token: Token | None = None) -> Self | None:
        user = database.shared.one(UserRecord, name)
        if not user or user.state != "active":
            return None
        memberships = database.shared.find(Membership, key=name)
        roles: dict[str, Role] = {one.scope: one.role for one in memberships if one.role}
        return cls(name, user.is_admin, name, roles, token)

    @classmethod
    def of_token(cls, database: Database, token: Token) -> Self | None:
        if token.campaign != SERVER:
            is_robot = token.role == "evaluator"
            roles: dict[str, Role] = {token.campaign: "robot" if is_robot else "look"}
            maker = cls.of_user(database, token.maker) if token.maker else None
            if token.maker and not maker:
                return None
            return cls(f"{token.label} ({token.role})", roles=roles, token=token, maker=maker)
        if token.role == "personal" and token.owner:
            return cls.of_user(database, token.owner, token)
        return cls(f"{token.label} ({token.role})", token=token)

    @property
    def holder(self) -> str:
        """The name under which they hold jobs."""
        return self.holds_as or (self.token.label if self.token and not self.user else self.name)

    @property
    def only_campaign(self) -> str | None:
        """The key of the campaign that their token is for."""
        return self.token.campaign if self.token and self.token.campaign != SERVER else None

    @property
    def is_person(self) -> bool:
        return self.is_admin or self.user is not None

    def may(self, roles: Roles, campaign: Owned) -> bool:
        if self.maker and not self.maker.may(MANAGE, campaign):
            return False
        return self.roles.get(campaign.key) in roles or self.may_in_group(roles, campaign.group)

    def may_in_group(self, roles: Roles, group: str | None) -> bool:
        return self.is_admin or (group is not None and self.roles.get(group_scope(group)) in roles)

    def sees(self, campaign: Owned) -> bool:
        return self.may(LOOK, campaign)

    def role_in(self, campaign: Owned) -> MemberRole:
        """The highest, in a campaign that they see."""
        if self.may(MANAGE, campaign):
            return "manage"
        return "work" if self.may(WORK, campaign) else "look"

    def groups(self, roles: Roles = LOOK) -> list[str]:
        scopes = (scope for scope, role in self.roles.items() if role in roles)
        return sorted(scope.removesuffix(":") for scope in scopes if scope.endswith(":"))
