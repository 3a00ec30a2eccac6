"""Cells that have a unit beside their number, such as `69 °C`."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator

from evohedra.tables.cells import Raw, is_error, is_unmeasured, split_unit
from evohedra.tables.kinds import is_all_percent
from evohedra.tables.numbers import is_number, without_side
from evohedra.tables.table import Table

_SAMPLED_CELLS = 200
_QUANTITY = re.compile(
    r"(?P<number>[-+\u2212]?[\d.,]{1,30}([eE][-+]?\d+)?)\s*(?P<unit>[^\d\s.,].*)"
)
_UNIT = re.compile(r"([^\W\d_]|[\u00b0\u2103])\S{0,15}( [^\s\d]\S{0,7})?")
_ATTACHED_UNIT = re.compile(
    r"[\u00b0\u2103].*|[num\u00b5\u03bck]?([MLlgms]|mol|Pa|Da|bar)(/.+|%)?|[CKh]|min|rpm|ppm|eq|wt%"
)
"""The units that may follow a number with no space. Other letters make a label, such as 3a."""


def take_units(table: Table, columns: Iterable[int]) -> dict[int, str]:
    """Makes `69 °C` a number where a column has one unit throughout. Gives those units."""
    units = {}
    numbers = {}
    for column in columns:
        if found := _quantities(table, column):
            units[column], numbers[column] = found
            table.notes.append(
                f"the column {table.header[column]!r} is read as numbers in {units[column]}"
            )
    table.replace_cells(numbers)
    return units


def column_with_unit(table: Table, name: str) -> int | None:
    """For `T (°C)`, a column `T` whose cells all have that unit."""
    bare, unit = split_unit(name)
    column = table.column(bare) if unit else None
    if unit is None or column is None:
        return None
    own = "%" if is_all_percent(table, column) else (_quantities(table, column) or [""])[0]
    return column if plain_unit(str(own)) == plain_unit(unit) else None


def _quantities(table: Table, column: int) -> tuple[str, dict[Raw, Raw]] | None:
    """The column's one unit, and the number in each cell that has it."""
    if not any(map(_surely_quantity, itertools.islice(_values(table, column), _SAMPLED_CELLS))):
        return None
    values = list(_values(table, column))
    found = {cell: parts for cell in set(values) if (parts := _surely_quantity(cell))}
    others = [cell for cell in values if cell not in found]
    units = {unit for _, unit in found.values()}
    if stated := split_unit(table.header[column])[1]:
        units.add(stated)
    # A bare number may be in another unit. Other text is a note or a slip, and is dealt with later.
    has_bare_number = any(is_number(without_side(cell)) and cell not in (0, "0") for cell in others)
    if len(set(map(plain_unit, units))) > 1 or has_bare_number or 2 * len(others) >= len(values):
        return None
    return min(units), {cell: number for cell, (number, _) in found.items()}


def plain_unit(unit: str) -> str:
    """One spelling of a unit. Letter case stays, since mM is not mm."""
    return unicodedata.normalize("NFKC", unit).replace(" ", "").replace("\u03bc", "u")


def _values(table: Table, column: int) -> Iterator[Raw]:
    return (cell for cell in table.cells(column) if not (is_unmeasured(cell) or is_error(cell)))


def number_and_unit(cell: Raw) -> tuple[str, str] | None:
    """Both as they are written, whatever follows the number."""
    parts = _QUANTITY.fullmatch(cell) if isinstance(cell, str) else None
    return (parts["number"], parts["unit"]) if parts and is_number(parts["number"]) else None


def _surely_quantity(cell: Raw) -> tuple[str, str] | None:
    """The same in a column that may hold labels. A bound keeps its sign."""
    plain = str(cell).lstrip("<>\u2264\u2265 ")
    parts = number_and_unit(plain) if isinstance(cell, str) else None
    if not parts:
        return None
    number, unit = parts
    is_apart = plain != number + unit and _UNIT.fullmatch(unit)
    side = str(cell).removesuffix(plain)
    return (side + number, unit) if is_apart or _ATTACHED_UNIT.fullmatch(unit) else None
