"""People, groups and tokens, as users see them."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, StringConstraints

from evohedra_schemas.base import Contract
from evohedra_schemas.records import TokenKind
from evohedra_schemas.roles import MemberRole

MAX_TOKEN_DAYS = 3660
PERSONAL_TOKEN_DAYS = 90

UserName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, to_lower=True, max_length=254, pattern=r"^\s*\w[\w.@+'-]*\s*$"
    ),
]


class User(Contract):
    """A person whom a server knows."""

    name: str
    """Usually their mail address. It is in lower case."""
    is_admin: bool
    """Whether they may do everything."""
    groups: dict[str, MemberRole]
    """Their role in each of their groups."""


class Group(Contract):
    """Some people, and the campaigns that belong to them."""

    name: str
    """What stands before the colon in the full name of its campaigns."""
    members: dict[str, MemberRole]
    """The role of each: `look`, `work` or `manage`."""


class TokenInfo(Contract):
    """A token that was issued. The token itself is never stored."""

    label: str
    """Who has it, or what it is used for."""
    kind: TokenKind
    """What it allows."""
    owner: str | None
    """The person whose it is or who made it, or the group whose metrics it reads."""
    read_only: bool
    """Whether it can only look at a campaign."""
    state: Literal["active", "expired", "revoked", "orphaned"]
    """Whether it works, or why not. It is orphaned if its maker no longer manages its campaign."""
    active: bool
    """Whether it works."""
    created: AwareDatetime
    """When it was issued."""
    expires: AwareDatetime | None
    """When it stops working."""


class NewToken(TokenInfo):
    token: str
