"""Finds the table in a sheet, and reads its cells as numbers and labels."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence

from evohedra.sheets.grid import Percentage, Raw, Reading, Row, Source, readings
from evohedra.sheets.numbers import marks_in, meanings, read_number
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest

_SUMMARIES = ("total", "sum", "average")


class CellError(InputError):
    """A problem with one row, which leaves the others usable."""


def fold(text: Raw) -> str:
    """Text without what people vary freely: letter case, and spaces or underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", shown(text))).casefold()


def shown(cell: Raw) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell


class Table:
    """The header is the row that has most of `names`.

    Rows are known by their number in the sheet.
    """

    def __init__(self, source: Source, names: Collection[str], ours: bool = False) -> None:
        self._ours = ours
        if source.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {source.decimal!r}.")
        self._source, self._names = source, names
        reading, top = _locate(source, names)
        grid = reading.rows()
        self.header = [shown(cell) for cell in grid[top]]
        self._commas = reading.separator == ","
        self.rows = {
            number: row
            for number, row in enumerate(grid[top + 1 :], top + 2)
            if any(cell != "" for cell in row) and row != grid[top]
        }
        self.notes: list[str] = []
        self._drop_total()
        self._usual_width = min(map(len, self.rows.values()), default=0)
        self._separated = reading.separator is not None
        self._distinct: dict[int, set[Raw]] = {}
        self._percentages: dict[int, bool] = {}
        self._column_marks: dict[int, set[str]] = {}

    def column(self, name: str) -> int | None:
        """Letter case and spaces do not matter, unless two names differ only in those."""
        found = [j for j, text in enumerate(self.header) if text == name]
        if not found:
            found = [
                j
                for j, text in enumerate(self.header)
                if fold(text) == fold(name) and text not in self._names
            ]
            twins = [
                other
                for other in self._names
                if fold(other) == fold(name) and other not in self.header
            ]
            if found and len(twins) > 1:
                options = " or ".join(map(repr, twins))
                raise InputError(
                    f"{self._source.name}: the column {self.header[found[0]]!r} could be {options}."
                )
        if len(found) > 1:
            letters = " and ".join(map(_letters, found))
            raise InputError(
                f"{self._source.name}: columns {letters} are both {name!r}. Remove one."
            )
        return found[0] if found else None

    def columns(self, names: Iterable[str]) -> dict[str, int]:
        """Where those of these names are that the table has."""
        return {name: column for name in names if (column := self.column(name)) is not None}

    def require(self, name: str) -> int:
        if (column := self.column(name)) is None:
            listed = ", ".join(filter(None, self.header))[:300]
            hint = suggest(name, self.header) or f" It has: {listed}."
            raise InputError(f"{self._source.name}: there is no column {name!r}.{hint}")
        return column

    def drop(self, rows: Iterable[int]) -> None:
        for row in rows:
            del self.rows[row]

    def drop_units(self, numeric: Collection[int], keep: Collection[int] = ()) -> None:
        """Drops a row or two under the header that have no number in any numeric column."""
        for number in list(self.rows)[:2] if numeric else ():
            cells = [self.cell(number, column) for column in numeric]
            if number in keep or any(
                isinstance(cell, float) or meanings(cell.rstrip("% ")) for cell in cells
            ):
                return
            self.notes.append(f"row {number} is left out: it looks like units or a second header")
            del self.rows[number]

    def record(
        self,
        row: int,
        columns: Mapping[str, int],
        labels: Mapping[str, Sequence[str]],
        planned: Point | None = None,
        any_label: bool = False,
    ) -> tuple[Point, list[str]]:
        """A row's cells by name, None where one is empty, and what is wrong with any of them."""
        cells: Point = {}
        problems = []
        try:
            self._check_width(row)
        except CellError as error:
            return cells, [str(error)]
        for name, column in columns.items():
            expected = planned.get(name) if planned else None
            try:
                if name in labels:
                    cells[name] = self._label(row, column, labels[name], expected, any_label)
                else:
                    cells[name] = self._number(row, column, expected)
            except CellError as error:
                problems.append(str(error))
        return cells, problems

    def cell(self, row: int, column: int) -> Raw:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else ""

    def _drop_total(self) -> None:
        """Unless its word is a label that other rows have too."""
        last = max(self.rows, default=0)
        word = self.cell(last, 0) if last else ""
        if fold(word).rstrip(":") in _SUMMARIES and list(self._cells(0)).count(word) == 1:
            self.notes.append(f"row {last} is left out: it sums up the others")
            del self.rows[last]

    def _check_width(self, row: int) -> None:
        """A decimal comma in a file of commas pushes the rest of its row to the right."""
        cells, width = self.rows[row], len(self.header)
        pushed = self._commas and len(cells) > max(width, self._usual_width)
        if self._separated and (pushed or any(cell != "" for cell in cells[width:])):
            raise self.error(
                row, width, "the row is longer than the header. Is a decimal comma unquoted?"
            )

    def _number(self, row: int, column: int, planned: object) -> float | None:
        if (cell := self.cell(row, column)) == "":
            return None
        if isinstance(cell, Percentage):
            if "%" in self.header[column]:
                return float(f"{100 * cell:.14g}")
            # A column of fractions is shown so on purpose. On a plate of ours, someone typed a %.
            if self._ours or not self._all_percentages(column):
                raise self.error(
                    row,
                    column,
                    f"{100 * cell:g}% could mean {100 * cell:g} or {cell:g}. Write a plain number.",
                )
            return float(cell)
        if isinstance(planned, int | float) and planned in meanings(shown(cell)).values():
            return planned
        try:
            return read_number(
                cell, self._marks(column), self._sheet_marks, "%" in self.header[column]
            )
        except ValueError as error:
            raise self.error(row, column, str(error)) from None

    def _label(
        self, row: int, column: int, labels: Sequence[str], planned: object, any_label: bool
    ) -> str | None:
        """The label that a cell means, though a spreadsheet may have made 007 into 7."""
        text = shown(self.cell(row, column))
        if text in ("", planned) or (planned is None and text in labels):
            return text or None
        numbers = set(meanings(text).values())
        as_number = (
            [one for one in labels if numbers & set(meanings(one).values())] if numbers else []
        )
        if text in labels:
            found = [text, str(planned)] if planned in as_number else [text]
        else:
            found = [one for one in labels if fold(one) == fold(text)] or as_number
        # In a table that is not ours, CO beside Co is likelier another substance than a slip.
        if any_label and len(found) == 1 and len(text) <= 3 and found[0] in self._spellings(column):
            found = []
        if len(found) == 1 or (any_label and not found and len(text) <= 500 and text.isprintable()):
            return found[0] if found else text
        if found:
            raise self.error(row, column, f"{text!r} could be {' or '.join(map(repr, found))}.")
        raise self.error(
            row, column, f"{text[:60]!r} is not one of its values.{suggest(text, labels)}"
        )

    def error(self, row: int, column: int, text: str) -> CellError:
        name = f" ({self.header[column]})" if column < len(self.header) else ""
        return CellError(f"{self._source.name}, cell {_letters(column)}{row}{name}: {text}")

    def _spellings(self, column: int) -> set[Raw]:
        if column not in self._distinct:
            self._distinct[column] = set(self._cells(column))
        return self._distinct[column]

    def _all_percentages(self, column: int) -> bool:
        if column not in self._percentages:
            self._percentages[column] = not any(
                type(cell) is float and cell for cell in self._cells(column)
            )
        return self._percentages[column]

    def _marks(self, column: int) -> set[str]:
        if column not in self._column_marks:
            given = self._source.decimal
            self._column_marks[column] = {given} if given else marks_in(self._cells(column))
        return self._column_marks[column]

    @functools.cached_property
    def _sheet_marks(self) -> set[str]:
        marks = set().union(*(self._marks(column) for column in range(len(self.header))))
        return marks or ({"."} if self._commas or not self._separated else set())

    def _cells(self, column: int) -> Iterable[Raw]:
        return (row[column] for row in self.rows.values() if column < len(row))


def _locate(source: Source, names: Collection[str]) -> tuple[Reading, int]:
    wanted = {fold(name) for name in names}

    def score(row: Row) -> tuple[int, int]:
        return len(wanted.intersection(map(fold, row))), sum(cell != "" for cell in row)

    options = [
        (score(row), -number, reading)
        for reading in readings(source)
        for number, row in enumerate(reading.top)
    ]
    best = max(options, key=lambda option: option[:2], default=None)
    if not best or not best[0][1]:
        raise InputError(f"{source.name}: the sheet is empty.")
    pages = list(dict.fromkeys(r.page for (hits, _), _, r in options if hits == best[0][0] > 0))
    if len(pages) > 1:
        raise InputError(
            f"{source.name}: the pages {pages[0]!r} and {pages[1]!r} both fit. Keep one."
        )
    return best[2], -best[1]


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
