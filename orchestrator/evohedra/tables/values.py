"""Reads the cells of a table's rows as numbers and labels."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from evohedra.tables.cells import (
    FAULT,
    Raw,
    as_displayed,
    fold,
    has_no_value,
    is_short_formula,
    refuse_error,
    shown,
)
from evohedra.tables.numbers import is_percentage, meanings, without_side
from evohedra.tables.table import Table
from evohedra_schemas.base import Point
from evohedra_schemas.explain import suggest
from evohedra_schemas.grades import place_of
from evohedra_schemas.mistakes import said_by

MAX_LABEL_CHARS = 500
_SAYS_PERCENT = re.compile(r"%|\uff05|(?<![a-z])(per ?cent(age)?|pct)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """Where a name's values are, and what is known of them beforehand."""

    index: int
    labels: Sequence[str] | None = None
    bounds: tuple[float, float] | None = None
    optional: bool = False
    """Whether a word such as NA may stand for an empty cell."""
    in_percent: bool = False
    takes_bounds: bool = False
    """Whether a cell may be a bound such as <0.1, which is then read as its number."""
    is_graded: bool = False
    """Whether its labels are levels, and a cell is read as the place of one."""
    takes_new_labels: bool = False

    def has(self, label: Raw) -> bool:
        return label in self.exact or fold(label) in self.by_folded

    def may_mean_fail(self, cell: Raw) -> bool:
        """Whether it says `failed`, which could here be a grade as well as a fault."""
        return self.is_graded and fold(cell) == FAULT and self.has("fail") and not self.has(cell)

    # A catalogue has too many labels to go through for each cell.
    @cached_property
    def exact(self) -> frozenset[str]:
        return frozenset(self.labels or ())

    @cached_property
    def by_folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for label in self.labels or ():
            found.setdefault(fold(label), []).append(label)
        return found

    @cached_property
    def by_number(self) -> dict[float, list[str]]:
        found: dict[float, list[str]] = {}
        for label in self.labels or ():
            for number in set(meanings(label).values()):
                found.setdefault(number, []).append(label)
        return found


@dataclass(frozen=True)
class Values:
    """What the cells of some rows mean. A row is known by its position among them."""

    count: int
    columns: Mapping[str, Sequence[float | str | None]]
    """By name, with None for an empty or a bad cell."""
    mistakes: dict[int, list[str]]
    """For each row with bad cells, a message on each."""

    def filled(self) -> Iterator[Point]:
        """For each row, the values of its filled cells."""
        return map(self.filled_at, range(self.count))

    def filled_at(self, position: int) -> Point:
        return {
            name: value
            for name, column in self.columns.items()
            if (value := column[position]) is not None
        }


def says_percent(name: str) -> bool:
    return bool(_SAYS_PERCENT.search(name))


def are_in_percent(bounds: tuple[float, float]) -> bool:
    """Bounds that no fraction can meet, or that end at 100 or leave some room for error."""
    low, high = bounds
    return low > 1 or 100 <= high < 200


class RowReader:
    def __init__(
        self, table: Table, columns: Mapping[str, Column], new_labels: bool = False
    ) -> None:
        self._table = table
        self._columns = columns
        self._new_labels = new_labels
        self._divisors: dict[str, float | None] = {}
        self._spellings: dict[int, set[Raw]] = {}
        # Large tables repeat the same few texts, such as the 0 of an absent component.
        self._known: dict[str, dict[str, float | str | None]] = {name: {} for name in columns}

    def read(self, row: int, planned: Point | None = None) -> tuple[Point, list[str]]:
        """The values of the row's filled cells by name, and a message for each bad cell."""
        table = self._table
        if mistake := table.row_mistake(row):
            return {}, [mistake]
        values: Point = {}
        mistakes = []
        cells = table.rows[row]
        width = len(cells)
        for name, column in self._columns.items():
            if column.index >= width or (cell := cells[column.index]) == "":
                continue
            try:
                if planned:
                    value = self.value(name, cell, planned.get(name))
                else:
                    value = self._cached_value(name, cell)
            except ValueError as error:
                mistakes.append(table.message(row, column.index, said_by(error)))
                continue
            if value is not None:
                values[name] = value
        return values, mistakes

    def read_rows(self, rows: Sequence[int]) -> Values:
        """The same for many rows. A column at a time is several times quicker."""
        table = self._table
        refusals = table.row_mistakes(rows)
        refused = {position: refusals[row] for position, row in enumerate(rows) if row in refusals}
        mistakes = {position: [text] for position, text in refused.items()}
        columns = {}
        all_cells = table.cells_of(rows, [column.index for column in self._columns.values()])
        for (name, column), cells in zip(self._columns.items(), all_cells, strict=True):
            for position in refused:
                cells[position] = ""
            columns[name], reasons = self._read_column(name, cells)
            for position, reason in reasons.items():
                message = table.message(rows[position], column.index, reason)
                mistakes.setdefault(position, []).append(message)
        return Values(len(rows), columns, mistakes)

    def _read_column(
        self, name: str, cells: Sequence[Raw]
    ) -> tuple[list[float | str | None], dict[int, str]]:
        """The values, and for the position of each bad cell the reason."""
        column = self._columns[name]
        values: list[float | str | None] = [None] * len(cells)
        if column.labels is None:
            values = list(self._table.plain_numbers(cells, column.index))
        reasons = {}
        for position, value in enumerate(values):
            if value is None and (cell := cells[position]) != "":
                try:
                    values[position] = self._cached_value(name, cell)
                except ValueError as error:
                    reasons[position] = said_by(error)
        return values, reasons

    def _cached_value(self, name: str, cell: Raw) -> float | str | None:
        if isinstance(cell, float):  # As a key, 0.5 would be the same as 50%.
            return self.value(name, cell)
        known = self._known[name]
        if cell not in known:
            known[cell] = self.value(name, cell)
        return known[cell]

    def value(self, name: str, cell: Raw, planned: object = None) -> float | str | None:
        """What a filled cell means under this name. Raises ValueError with the reason."""
        column = self._columns[name]
        if column.optional and has_no_value(cell) and cell != planned and not column.has(cell):
            return None
        if not (column.labels and column.has(cell)):
            refuse_error(cell)
        if column.labels and column.is_graded:
            return float(place_of(column.labels, shown(cell)))
        if column.labels is not None:
            return self._label(column, cell, planned)
        if column.takes_bounds:
            if fold(cell).replace(".", "") == "nd":
                raise ValueError(
                    f"{cell!r} is not a number. If none was detected, write a bound such as <0.1. "
                    "If it was not determined, leave the cell empty."
                )
            cell = without_side(cell)
        if isinstance(planned, int | float) and planned in meanings(shown(cell)).values():
            return planned
        number = self._table.number(cell, column.index, column.bounds)
        if not is_percentage(cell):
            return number
        if name not in self._divisors:
            self._divisors[name] = self._percent_divisor(name, column)
        if not (divisor := self._divisors[name]):
            raise ValueError(
                f"{number:g}% could mean {number:g} or {number / 100:g}, a percentage or a "
                "fraction. Write a plain number, or put % in the column's name."
            )
        return float(f"{number / divisor:.14g}")

    def _percent_divisor(self, name: str, column: Column) -> float | None:
        """1 where 62% means 62, 100 where it means 0.62, and None where nothing tells."""
        table = self._table
        if column.in_percent or says_percent(name):
            return 1
        _, high = column.bounds or (0, float("inf"))
        if high <= 1:
            # 0.5% is within such bounds either way, but 62% only as a fraction.
            percentages = filter(is_percentage, map(without_side, table.cells(column.index)))
            beyond = min(1, 10 * high)
            if any(table.number(cell, column.index) > beyond for cell in percentages):
                return 100
        if says_percent(table.header[column.index] + table.units.get(column.index, "")):
            return 1
        return 1 if column.bounds and are_in_percent(column.bounds) else None

    def _label(self, column: Column, cell: Raw, planned: object) -> str:
        """The label that a cell means, though a spreadsheet may have made 007 into 7."""
        labels = column.exact
        text = shown(cell)
        if text not in labels:
            text = as_displayed(cell)
        if text == planned or (planned is None and text in labels):
            return text
        numbers = meanings(text).values()
        as_number = sorted({one for number in numbers for one in column.by_number.get(number, ())})
        if text in labels:
            found = [text, str(planned)] if planned in as_number else [text]
        else:
            found = column.by_folded.get(fold(text)) or as_number
        if len(found) > 1:
            raise ValueError(f"{text!r} could be {' or '.join(map(repr, found))}.")
        if found and not self._is_other_substance(text, found[0], column.index):
            return found[0]
        if (
            (self._new_labels or column.takes_new_labels)
            and len(text) <= MAX_LABEL_CHARS
            and text.isprintable()
        ):
            return text
        raise ValueError(
            f"{text[:60]!r} is not one of its values.{suggest(text, column.labels or ())}"
        )

    def _is_other_substance(self, text: str, label: str, column: int) -> bool:
        """In a table that is not ours, CO beside Co is likelier another substance than a slip."""
        if not (self._new_labels and is_short_formula(text) and is_short_formula(label)):
            return False
        if column not in self._spellings:
            self._spellings[column] = set(self._table.cells(column))
        return label in self._spellings[column]
