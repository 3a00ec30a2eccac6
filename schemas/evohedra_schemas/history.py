"""Who did what, as users see it."""

from datetime import datetime
from typing import Annotated

from pydantic import (
    AwareDatetime,
    Field,
)

from evohedra_schemas.base import Contract, Count, Label
from evohedra_schemas.field_types import one_complaint
from evohedra_schemas.records import Facts


class HistoryEntry(Contract):
    """One change of one thing.

    Example:
        >>> campaign.pause(note="the furnace is being serviced")
        >>> entry = campaign.history()[-1]
        >>> entry.action, entry.before, entry.after
        ('pause', {'state': 'running'}, {'state': 'paused'})
    """

    time: AwareDatetime
    """When it was stored."""
    who: str
    """The person or robot, or `Evohedra`. It is empty for what an earlier version stored."""
    action: str
    """What they did, such as `tell`, `correct` or `rename`."""
    id: str
    """The job, row, token or person that it is about. It is empty for the campaign itself."""
    reason: str | None
    """The note that they gave."""
    before: Facts
    """The values that it changed, as they were. One that did not exist is left out."""
    after: Facts
    """The same as they then were."""


_Time = Annotated[
    datetime | None,
    one_complaint("write it with the year first, as 2027-03-01 or 2027-03-01 14:30."),
]


class HistoryFilter(Contract):
    who: Label | None = Field(None, description="Any part of the name.")
    action: Label | None = None
    id: Label | None = None
    since: _Time = Field(None, description="In UTC, unless it has a zone.")
    until: _Time = None
    last: Count | None = Field(None, description="Only so many of the newest.")
    offset: Annotated[int, Field(ge=0, description="Leave out so many of the newest.")] = 0


class History(Contract):
    entries: tuple[HistoryEntry, ...] = Field(description="Oldest first.")
    matching: int
