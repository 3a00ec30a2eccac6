"""What a store keeps besides its campaigns: people, groups and the servers' own notes.

These records stand under the pseudo-campaign `SERVER`.
"""

from typing import Literal

from pydantic import AwareDatetime, Field

from evohedra_schemas.addresses import without_secrets
from evohedra_schemas.records import Facts, LogEntry, Logged, Record, Token, Unkeyed
from evohedra_schemas.roles import MemberRole


class SignOut(Unkeyed):
    """A browser's session that has ended. `generation` is the day after which it has expired."""

    kind = "sign_outs"


class ServerLease(Unkeyed):
    """Says that a server is alive, for as long as it keeps changing."""

    kind = "server_leases"
    renewed: AwareDatetime
    """By its own server's clock."""
    computing: tuple[str, ...] = ()
    """The campaigns that it was working on."""


class UserRecord(Logged):
    """A person. `id` is their name in lower case, which is usually their mail address."""

    kind = "users"
    state: Literal["active", "removed"] = "active"
    subject: str = Field("", alias="tag")
    """What the sign-in provider calls them, from their first sign-in on."""
    is_admin: bool = False

    @property
    def lookup_key(self) -> str:
        return self.subject

    def facts(self) -> Facts:
        return {"state": self.state, "admin": self.is_admin, "account": self.subject or None}


class GroupRecord(Unkeyed, Logged):
    """`id` is its name."""

    kind = "groups"
    state: Literal["active", "removed"] = "active"

    def facts(self) -> Facts:
        return {"state": self.state}


class Membership(Logged):
    """A person's role in a group, or as a guest in one campaign. `id` is `scope/user`."""

    kind = "memberships"
    user: str = Field(alias="tag")
    scope: str
    """A campaign's key, or a group's name and a colon."""
    role: MemberRole | None
    """None once it has ended."""

    @property
    def lookup_key(self) -> str:
        return self.user

    def facts(self) -> Facts:
        return {"role": self.role}


class AllowedAddress(Unkeyed, Logged):
    """Where members may have notifications sent. `id` is a hash of what it allows."""

    kind = "allowed_addresses"
    state: Literal["active", "removed"] = "active"
    url: str

    def facts(self) -> Facts:
        return {"allowed": without_secrets(self.url) if self.state == "active" else None}


class Removal(Unkeyed, Logged):
    """All that is left of a deleted campaign once its space is freed. `id` is its key."""

    kind = "removals"
    name: str
    group: str | None
    deleted: LogEntry


SERVER_KINDS: tuple[type[Record], ...] = (
    Token,
    Membership,
    UserRecord,
    GroupRecord,
    AllowedAddress,
    Removal,
    SignOut,
)
"""Those that a dump of the whole store has."""
