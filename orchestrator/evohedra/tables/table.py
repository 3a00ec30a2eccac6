"""Finds the table in a sheet: its header, its columns by name, and its rows."""

import functools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PureWindowsPath

from evohedra.tables import headers, pages
from evohedra.tables.cells import Raw, Row, column_letters, fold, shown
from evohedra.tables.numbers import (
    AmbiguousNumberError,
    is_number,
    marks_in,
    meanings,
    plain_numbers,
    read_number,
)
from evohedra.tables.source import TYPED, FrameSource, ProblemSource, Source
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import suggest
from evohedra_schemas.mistakes import Place, Sentence


class Table:
    """The header is the row that has most of `names`.

    Rows are known by their number in the sheet. They include those above the header, until
    `layout.keep_data` has taken out what is not data.
    """

    def __init__(self, source: Source, names: Collection[str]) -> None:
        if source.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {source.decimal!r}.")
        self._source = source
        self.name = source.name
        self.is_frame = isinstance(source, FrameSource)
        self._names = names
        found, other_pages = headers.find(source, names)
        header, self._pages = pages.read(source.name, found)
        self.header = [shown(cell) for cell in header]
        self.header_row = self._pages[0].header_row
        self.rows = {number: row for page in self._pages for number, row in page.rows.items()}
        self.units: dict[int, str] = {}
        """For each column, what a row of units under the header says."""
        self.refusals: dict[int, str] = {}
        """For each row that may or may not be data, the message that refuses it."""
        self.notes: list[str] = []
        self.replaced: set[int] = set()
        """The columns whose contents `replace_columns` has given in another form."""
        self.own_width = len(self.header)
        """How many columns the sheet itself has."""
        self._separator = found[0].reading.separator
        self._whole_body = [cells for row, cells in self.rows.items() if row > self.header_row]
        """Rows that are dropped later still show which decimal marks the sheet uses."""
        self._column_marks: dict[int, set[str]] = {}
        if len(self._pages) > 1:
            self._tidy_pages()
        if other_pages:
            self.notes.append(f"pages that were not read: {_listed(other_pages)}")

    def expects(self, name: str) -> bool:
        return fold(name) in map(fold, self._names)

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
            found = self._without_copies(found)
        if len(found) > 1 and self.is_frame:
            raise InputError(f"{self._source.name}: several columns are {name!r}. Keep one.")
        if len(found) > 1:
            letters = " and ".join(map(column_letters, found))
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

    def unused(self, used: Collection[int]) -> dict[int, str]:
        """The sheet's other columns that have names."""
        taken = {*used, *self.replaced}
        own = self.header[: self.own_width]
        return {column: name for column, name in enumerate(own) if name and column not in taken}

    def replace_columns(
        self, old: Iterable[int], names: Sequence[str], cells: Mapping[int, Row]
    ) -> dict[str, int]:
        """Adds columns that stand for the `old` ones, with these cells by row. Says where."""
        width = len(self.header)
        self.refusals = self.row_mistakes(self.rows)
        for row, own in self.rows.items():
            self.rows[row] = [*own[:width], *[""] * (width - len(own)), *cells.get(row, ())]
        self.header += names
        self.replaced.update(old)
        return {name: column for column, name in enumerate(names, width)}

    def replace_cells(self, replacements: Mapping[int, Mapping[Raw, Raw]]) -> None:
        """In each of these columns, puts other contents in the place of some.

        It must come before any number is read, since the new cells may show a decimal mark.
        """
        if not replacements:
            return
        for row in self.body():
            # A new list, since a workbook's repeated rows are one.
            self.rows[row] = [
                replacements[column].get(cell, cell) if column in replacements else cell
                for column, cell in enumerate(self.rows[row])
            ]
        self._whole_body = [self.rows[row] for row in self.body()]

    def drop(self, rows: Iterable[int]) -> None:
        for row in rows:
            del self.rows[row]

    def body(self) -> Iterator[int]:
        """The rows under the header."""
        return (row for row in self.rows if row > self.header_row)

    def bodies(self) -> list[list[int]]:
        """The same, page by page."""
        return [
            [row for row in page.rows if row > page.header_row and row in self.rows]
            for page in self._pages
        ]

    def first_cell(self, row: int) -> Raw:
        """The first filled one, as the row stands on its own page."""
        cells = self.rows[row]
        if own := len(self._pages) > 1 and self._page_of(row).own_columns:
            cells = [cells[column] for column in sorted(own, key=own.__getitem__)]
        return next(cell for cell in cells if cell != "")

    def cell(self, row: int, column: int) -> Raw:
        cells = self.rows[row]
        return cells[column] if column < len(cells) else ""

    def cells(self, column: int) -> Iterator[Raw]:
        return (
            cells[column] if column < len(cells) else ""
            for row, cells in self.rows.items()
            if row > self.header_row
        )

    def cells_of(self, rows: Iterable[int], columns: Iterable[int]) -> Iterator[list[Raw]]:
        """For each of the columns, its cells in these rows."""
        chosen = [self.rows[row] for row in rows]
        return (_column(chosen, column) for column in columns)

    def number(self, cell: Raw, column: int, bounds: tuple[float, float] | None = None) -> float:
        """The number that a cell of this column shows. Raises ValueError with the reason."""

        def marks(text: str) -> set[str]:
            if own := self._marks(column):
                return own
            # Other columns may vouch for a decimal mark. For a thousands separator the bounds must
            # do so too, since one column may have been typed in another way.
            low, high = bounds or (-math.inf, math.inf)
            within = {mark for mark, number in meanings(text).items() if low <= number <= high}
            is_settled = self._sheet_marks <= set(text) or self._sheet_marks == within
            return self._sheet_marks if is_settled else set()

        try:
            return read_number(cell, marks)
        except AmbiguousNumberError as error:
            if isinstance(self._source, ProblemSource | FrameSource):
                raise
            raise AmbiguousNumberError(Sentence.of(str(error), "decimal")) from None

    def plain_numbers(self, cells: Sequence[Raw], column: int) -> list[float | None]:
        """The numbers of cells of this column, with None for each that needs a closer look."""
        return plain_numbers(cells, lambda: self._marks(column) or self._sheet_marks)

    def row_mistakes(self, rows: Iterable[int]) -> dict[int, str]:
        """For each of these rows that cannot be read at all, why."""
        width = len(self.header)
        doubtful = (row for row in rows if row in self.refusals or len(self.rows[row]) > width)
        return {row: text for row in doubtful if (text := self.row_mistake(row))}

    def row_mistake(self, row: int) -> str | None:
        """A decimal comma in a file of commas pushes the rest of its row to the right."""
        cells = self.rows[row]
        width = len(self.header)
        if self._separator and len(cells) > width:
            pushed = self._separator == "," and len(cells) > self._usual_width
            if pushed or any(cell != "" for cell in cells[width:]):
                return self.message(
                    row, width, "the row is longer than the header. Is a decimal comma unquoted?"
                )
        return self.refusals.get(row)

    @functools.cached_property
    def file_name(self) -> str:
        """Without its folders, whichever system they are from."""
        return PureWindowsPath(self.name).name

    def row_name(self, row: int) -> str:
        """The row as its user knows it: by its number in a sheet, or by a DataFrame's index."""
        if isinstance(self._source, FrameSource):
            return self._source.row_names[row - self.header_row - 1]
        page = self._page_of(row)
        return f"row {row - page.offset}{self._of_page(page)}"

    def cell_name(self, row: int, column: int) -> str:
        page = self._page_of(row)
        own = column if page.own_columns is None else page.own_columns.get(column)
        if own is None:
            return self.row_name(row)
        return f"cell {column_letters(own)}{row - page.offset}{self._of_page(page)}"

    def message(self, row: int, column: int | None, text: str) -> str:
        """The text, after the cell that it is about."""
        if column is None or self.own_width <= column < len(self.header):
            return self._at(self.row_name(row), text, (row,))
        if column >= len(self.header):
            return self._at(self.cell_name(row, column), text, (row,))
        name = self.header[column]
        if self.is_frame:
            return self._at(f"{self.row_name(row)}, column {name!r}", text, (row, name))
        return self._at(f"{self.cell_name(row, column)} ({name})", text, (row, name))

    def _page_of(self, row: int) -> pages.Page:
        for page in reversed(self._pages[1:]):
            if row > page.offset:
                return page
        return self._pages[0]

    def _of_page(self, page: pages.Page) -> str:
        return f" of {page.name!r}" * (len(self._pages) > 1)

    def _tidy_pages(self) -> None:
        """Takes out the titles of the later pages, and rows that are copies."""
        self.notes.append(f"pages read as one table: {_listed(page.name for page in self._pages)}")
        for page in self._pages[1:]:
            for row in (row for row in page.rows if row < page.header_row):
                if 2 * sum(map(is_number, page.rows[row])) > len(page.own_columns or ()):
                    self.refuse_as_above_header(row)
                else:
                    self.drop([row])
        if copies := pages.copied_rows(self._pages):
            self.drop(copies)
            self.notes.append(f"rows left out because another page has them too: {len(copies):,}")

    def refuse_as_above_header(self, row: int) -> None:
        page = self._page_of(row)
        own_number = page.header_row - page.offset
        text = (
            f"it looks like data, but stands above the header in row {own_number}. "
            "Move it below the header, or delete it."
        )
        self.refusals[row] = self.message(row, None, text)

    def _at(self, cell: str, text: str, place: Place) -> str:
        where = "".join(map(str, place[1:])) if self.name == TYPED else f"{self.name}, {cell}"
        return Sentence.at(where, text, place, "cell")

    def _without_copies(self, columns: list[int]) -> list[int]:
        """A merged header names several columns, of which all but one are empty or the same."""
        contents = {tuple(self.cells(column)): column for column in reversed(columns)}
        filled = [column for cells, column in contents.items() if any(c != "" for c in cells)]
        return sorted(filled) or columns[:1]

    def _marks(self, column: int) -> set[str]:
        if column not in self._column_marks:
            given = self._source.decimal
            self._column_marks[column] = (
                {given} if given else marks_in(dict.fromkeys(_column(self._whole_body, column)))
            )
        return self._column_marks[column]

    @functools.cached_property
    def _sheet_marks(self) -> set[str]:
        marks = set().union(*(self._marks(column) for column in range(self.own_width)))
        return marks or ({"."} if self._separator in (",", None) else set())

    @functools.cached_property
    def _usual_width(self) -> int:
        return min((len(self.rows[row]) for row in self.body()), default=0)


def _listed(names: Iterable[str | None]) -> str:
    return ", ".join(map(repr, names))[:300]


def _column(rows: Iterable[Row], column: int) -> list[Raw]:
    return [cells[column] if column < len(cells) else "" for cells in rows]
