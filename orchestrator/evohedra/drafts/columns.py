"""Reads a table whose problem is not known yet, as columns of numbers and columns of labels."""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra.sheets import columns as sheet_columns
from evohedra.sheets import exported
from evohedra.tables import kinds, layout, units, unused
from evohedra.tables.cells import (
    Raw,
    as_displayed,
    has_no_value,
    name_words,
    split_unit,
)
from evohedra.tables.numbers import AmbiguousNumberError, without_side
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra.tables.values import says_percent
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import said_by
from evohedra_worker import Bools, Floats, Ints

EXAMPLES = 4
MAX_EXAMPLE_CHARS = 30
_LONG_DECIMALS = re.compile(r"(?<=\d)([.,]0*\d{4})\d+")
BY_CHANCE = 1e-3
"""A pattern that would arise by chance more often than this is no evidence."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    position: int
    numbers: Floats | None
    """NaN where a cell is no number. None for a column of text."""
    texts: Sequence[str]
    """Each cell as it is shown, or for a label its usual spelling."""
    unit: str | None = None
    """One that stands in its cells, or in their format, and not in its name."""

    @functools.cached_property
    def codes(self) -> Ints:
        """The same number for rows that have the same value."""
        if self.numbers is not None:
            return np.unique(self.numbers, return_inverse=True)[1]
        position: dict[str, int] = {}
        return np.array([position.setdefault(text, len(position)) for text in self.texts])

    @functools.cached_property
    def is_filled(self) -> Bools:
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

    @property
    def has_unit(self) -> bool:
        return bool(self.unit or split_unit(self.name)[1] or says_percent(self.name))

    @functools.cached_property
    def is_whole(self) -> bool:
        return self.numbers is not None and not np.any(self.amounts % 1)

    @functools.cached_property
    def is_serial(self) -> bool:
        """Whether most of its labels differ only in a number, as M1, M2 and M3 do."""
        stems = Counter(re.sub(r"\d+", "#", label) for label in self.labels)
        return self.numbers is None and any(
            "#" in stem and count > max(1, self.distinct / 2) for stem, count in stems.items()
        )

    @functools.cached_property
    def words_for_numbers(self) -> list[str]:
        """In a column of numbers, the cells such as `n.d.` that are neither empty nor a number."""
        gaps = (self.texts[row] for row in np.flatnonzero(~self.is_filled).tolist())
        return [text for text in gaps if not has_no_value(text)]

    @property
    def examples(self) -> tuple[str, ...]:
        """Its first few different values."""
        shown = (_LONG_DECIMALS.sub(r"\1", text) for text in self.texts[:1000])
        different = (text for text in dict.fromkeys(shown) if text)
        return tuple(
            text[:MAX_EXAMPLE_CHARS] for text, _ in zip(different, range(EXAMPLES), strict=False)
        )


def read(file: Source, named: Collection[str]) -> tuple[list[Column], list[str]]:
    """The columns that have a name, and notes on the rows and columns that were left out."""
    table = Table(file, named)
    ours = sheet_columns.export_columns(table)
    positions = [
        position
        for position, name in enumerate(table.header)
        if name and position not in ours and table.column(name) == position
    ]
    unit_of = units.take_units(table, positions)
    layout.keep_any_data(table, [j for j in positions if any(c != "" for c in table.cells(j))])
    exported.drop_uncounted(table)
    if mistake := next(filter(None, map(table.row_mistake, table.rows)), None):
        raise InputError(mistake)
    if len(table.rows) < 2:
        raise InputError(f"{file.name}: it takes at least two rows under the header.")
    unnamed = unused.left_out(table, [*positions, *ours])
    unused.note_left_out(table, dict.fromkeys(unnamed, "for having no name"))
    return [column_at(table, j, unit_of.get(j)) for j in positions], table.notes


def sampled_rows(column: Column, most: int) -> Ints:
    """At random, since every so many rows of a factorial design tie its factors together."""
    return np.sort(np.random.default_rng(0).permutation(len(column.codes))[:most])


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


def follows_from(groups: Ints, column: Column) -> bool:
    """Whether each group has one value of the column, in too many rows for that to be chance."""
    groups, codes = groups[column.is_filled], column.codes[column.is_filled]
    if column.distinct < 2 or not determines(groups, codes):
        return False
    repeats = len(groups) - len(np.unique(groups))
    agreeing = ((np.bincount(codes) / len(codes)) ** 2).sum()
    return bool(agreeing**repeats < BY_CHANCE)


def column_at(table: Table, position: int, unit: str | None = None) -> Column:
    name = " ".join(table.header[position].split())
    cells = [table.cell(row, position) for row in table.rows]
    if not kinds.holds_numbers(table, position):
        return Column(name, position, None, kinds.usual_spellings(cells))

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
    if not says_percent(name + table.units.get(position, "")):
        unit = "%" if kinds.is_all_percent(table, position) else unit
    texts = list(map(as_displayed, cells))
    return Column(name, position, numbers, texts, None if split_unit(name)[1] else unit)
