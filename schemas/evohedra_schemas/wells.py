"""The sizes of well plates, and what their wells are called."""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from evohedra_schemas.errors import InputError

COLUMNS = {24: 6, 48: 8, 96: 12, 384: 24, 1536: 48}
"""For each size of plate."""
_WELL = re.compile(r"([A-Z]|A[A-F])[ :-]?0*([1-9]|[1-3]\d|4[0-8])")


class WellPosition(NamedTuple):
    """Jobs that are too many for one well plate go on to further ones."""

    part: int
    """Which of those, from 1."""
    row: int
    column: int
    """Both from 0."""

    @classmethod
    def of_slot(cls, slot: int, size: int) -> "WellPosition":
        """The wells are filled row by row."""
        return cls(slot // size + 1, *divmod(slot % size, COLUMNS[size]))

    @property
    def well(self) -> str:
        return f"{row_name(self.row)}{self.column + 1}"

    def plate_name(self, plate: int) -> str:
        return f"g{plate}-{self.part}"

    def fits(self, size: int) -> bool:
        return self.column < COLUMNS[size] and self.row < size // COLUMNS[size]


def row_name(row: int) -> str:
    """A to Z, and then AA to AF."""
    return "A" * (row // 26) + chr(ord("A") + row % 26)


LAYOUTS = {
    size: {"rows": list(map(row_name, range(size // columns))), "columns": columns}
    for size, columns in COLUMNS.items()
}
"""For the pages' maps of wells."""


def well_named(text: str) -> str | None:
    """Our spelling of a well such as `a01`, or None if the text names none."""
    parts = _WELL.fullmatch(text.upper())
    return f"{parts[1]}{parts[2]}" if parts else None


def places(size: int) -> Iterator[WellPosition]:
    return (WellPosition.of_slot(slot, size) for slot in count())


def smallest_size(slots: int) -> int:
    """Plates of 1,536 wells need special equipment, so they are used only if asked for."""
    return next(size for size in COLUMNS if size >= min(slots, 384))


def check_size(size: int | None) -> None:
    if size is not None and size not in COLUMNS:
        raise InputError(f"A plate has 24, 48, 96, 384 or 1536 wells, not {size}.")
