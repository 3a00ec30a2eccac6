"""Who may do what. An administrator may do everything."""

from typing import Literal

MemberRole = Literal["look", "work", "manage"]
"""Each may do all that the one before it may."""
GuestRole = Literal["look", "work"]
Role = Literal[MemberRole, "robot"]
Roles = frozenset[Role]

MANAGE: Roles = frozenset({"manage"})
WORK: Roles = MANAGE | {"work"}
LOOK: Roles = WORK | {"look"}
ROBOT: Roles = frozenset({"robot"})
