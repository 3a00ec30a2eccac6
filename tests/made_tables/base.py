"""What a made-up table is."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["setting", "result", "identifier", "follows"]
"""An identifier is anything that only keeps the books. What follows is fixed by other settings."""


@dataclass(frozen=True)
class MadeTable:
    goal: str
    """The result that its owner would name."""
    kinds: dict[str, Kind]
    """For every column, in the table's order."""
    rows: list[list[object]]
    """With "" for an empty cell."""
