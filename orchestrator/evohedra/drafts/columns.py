"""Reads a table whose problem is not known yet, as columns of numbers and columns of labels."""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.sheets import columns as sheet_columns
from evohedra.sheets import contents, datasets
from evohedra.sheets.cells import Raw, fold, is_error, name_words, shown
from evohedra.sheets.grid import Source
from evohedra.sheets.numbers import AmbiguousNumberError, without_side
from evohedra.sheets.table import Table
from evohedra.sheets.values import says_percent
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import said_by
from evohedra_worker import Floats, Ints

_SHORT_FORMULA = re.compile(r"([A-Z][a-z]?){1,2}")
"""Co and CO are two labels, where Water and water are one."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    position: int
    numbers: Floats | None
    """NaN where a cell is no number. None for a column of text."""
    texts: Sequence[str]
    """Each cell as it is shown, or for a label its usual spelling."""
    in_unsaid_percent: bool = False
    """Whether its cells are percentages, and nothing but their format says so."""

    @functools.cached_property
    def codes(self) -> Ints:
        """The same number for rows that have the same value."""
        if self.numbers is not None:
            return np.unique(self.numbers, return_inverse=True)[1]
        position: dict[str, int] = {}
        return np.array([position.setdefault(text, len(position)) for text in self.texts])

    @functools.cached_property
    def is_filled(self) -> np.ndarray:
        if self.numbers is not None:
            return ~np.isnan(self.numbers)
        return np.array([text != "" for text in self.texts])

    @functools.cached_property
    def distinct(self) -> int:
        return len(np.unique(self.codes[self.is_filled]))

    @property
    def labels(self) -> list[str]:
        return sorted(set(self.texts) - {""})

    @property
    def amounts(self) -> Floats:
        """With 0 for an empty cell, as in a mixture."""
        assert self.numbers is not None
        return np.nan_to_num(self.numbers)

    @functools.cached_property
    def words(self) -> list[str]:
        return name_words(self.name)


def read(source: Source, named: Collection[str]) -> tuple[list[Column], list[str]]:
    """The columns that have a name, and notes on the rows and columns that were left out."""
    table = Table(source, named)
    exported = sheet_columns.export_columns(table)
    positions = [
        position
        for position, name in enumerate(table.header)
        if name and position not in exported and table.column(name) == position
    ]
    datasets.keep_data(table, [one for one in positions if any(c != "" for c in table.cells(one))])
    if mistake := next(filter(None, map(table.row_mistake, table.rows)), None):
        raise InputError(mistake)
    if len(table.rows) < 2:
        raise InputError(f"{source.name}: it takes at least two rows under the header.")
    unnamed = contents.left_out(table, [*positions, *exported])
    contents.note_left_out(table, dict.fromkeys(unnamed, "for having no name"))
    return [_column(table, position) for position in positions], table.notes


def combined(columns: Sequence[Column]) -> Ints:
    """The same number for rows that agree in all these columns."""
    codes = np.zeros(len(columns[0].codes), np.int64)
    for column in columns:
        codes = np.unique(codes * len(codes) + column.codes, return_inverse=True)[1]
    return codes


def determines(groups: Ints, codes: Ints) -> bool:
    """Whether all rows of each group have the same code."""
    code_of_group = np.zeros(groups.max() + 1, np.int64)
    code_of_group[groups] = codes
    return bool((code_of_group[groups] == codes).all())


def _column(table: Table, position: int) -> Column:
    name = " ".join(table.header[position].split())
    cells = [table.cell(row, position) for row in table.rows]
    if not datasets.is_numeric(table, position):
        return Column(name, position, None, _usual_spellings(cells))

    @functools.lru_cache(maxsize=None, typed=True)
    def number(cell: Raw) -> float:
        try:
            return table.number(without_side(cell), position)
        except AmbiguousNumberError as error:  # Guessing the decimal mark would give wrong bounds.
            row = list(table.rows)[cells.index(cell)]
            raise InputError(table.message(row, position, said_by(error))) from None
        except ValueError:
            return math.nan

    numbers = np.array([number(cell) for cell in cells])
    is_said = says_percent(name + table.units.get(position, ""))
    return Column(
        name, position, numbers, (), not is_said and datasets.is_all_percent(table, position)
    )


def _usual_spellings(cells: Sequence[Raw]) -> list[str]:
    usual: dict[str, str] = {}
    spelling = {}
    for cell, _ in Counter(cells).most_common():
        text = "" if is_error(cell) else " ".join(shown(cell).split())
        spelling[cell] = usual.setdefault(
            text if _SHORT_FORMULA.fullmatch(text) else fold(text), text
        )
    return [spelling[cell] for cell in cells]
