"""Joins the pages of a workbook that have the same columns, such as a page for each round."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evohedra.tables import limits
from evohedra.tables.cells import Raw, Row, cell_at, fold, is_filled
from evohedra.tables.headers import Header
from evohedra.tables.numbers import is_number

Key = tuple[str, int]
"""A column's name, and how many columns before it on its page have that name."""


@dataclass(frozen=True)
class Page:
    name: str | None
    offset: int
    """What is added to the numbers of its rows, so that they follow those of the page before."""
    header_row: int
    rows: dict[int, Row]
    """The filled ones, in the columns of the whole table."""
    own_columns: dict[int, int] | None = None
    """Where it has each column of the whole table. None if it is the only page."""


def read(file_name: str, headers: Sequence[Header]) -> tuple[Row, list[Page]]:
    """The whole table's header, which has each column that any page has, and the pages."""
    if len(headers) == 1:
        (only,) = headers
        rows = _numbered(only.reading.rows(), only.position, 0)
        return only.cells, [Page(only.reading.page, 0, only.position + 1, rows)]
    names: dict[Key, Raw] = {}
    pages: list[Page] = []
    offset = cells = 0
    for header in headers:
        grid = header.reading.rows()
        own_names = header.cells + [""] * (max(map(len, grid)) - len(header.cells))
        own = dict(zip(_keys(own_names), range(len(own_names)), strict=True))
        names |= {key: own_names[column] for key, column in own.items() if key not in names}
        own_columns = {column: own[key] for column, key in enumerate(names) if key in own}
        rows = _numbered(grid, header.position, offset)
        cells += len(rows) * len(names)
        count = len(rows) + sum(len(page.rows) for page in pages)
        if cells > limits.MAX_CELLS or count > limits.MAX_ROWS:
            raise limits.too_large(file_name)
        rows = {number: _moved(row, own_columns, len(names)) for number, row in rows.items()}
        header_row = offset + header.position + 1
        pages.append(Page(header.reading.page, offset, header_row, rows, own_columns))
        offset += len(grid)
    return list(names.values()), pages


def copied_rows(pages: Sequence[Page]) -> list[int]:
    """Those that another page has too, as when each round's page begins with the rounds before.

    A few equal rows among others are replicates. Of two pages, the narrower has the copies.
    """
    copies: list[int] = []
    seen: list[Row] = []
    for page in sorted(pages, key=lambda page: -len(page.own_columns or ())):
        columns = list(page.own_columns or ())
        rows = {n: row for n, row in page.rows.items() if n > page.header_row and _has_number(row)}
        free = Counter(tuple(cell_at(row, j) for j in columns) for row in seen)
        found = set()
        for number, row in rows.items():
            if free[key := tuple(cell_at(row, j) for j in columns)]:
                free[key] -= 1
                found.add(number)
        if 2 * len(found) < min(len(rows), len(seen)):
            found = set()
        copies += found
        seen += [row for number, row in rows.items() if number not in found]
    return copies


def _has_number(row: Row) -> bool:
    return any(map(is_number, row))


def _numbered(grid: Sequence[Row], top: int, offset: int) -> dict[int, Row]:
    numbered = enumerate(grid, offset + 1)
    return {number: row for number, row in numbered if is_filled(row) and row != grid[top]}


def _keys(names: Row) -> list[Key]:
    counts = Counter[str]()
    keys = []
    for name in map(fold, names):
        keys.append((name, counts[name]))
        counts[name] += 1
    return keys


def _moved(row: Row, own_columns: dict[int, int], width: int) -> Row:
    return [cell_at(row, own_columns[j]) if j in own_columns else "" for j in range(width)]
