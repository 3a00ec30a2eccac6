"""Finds the grids that a plate reader writes: columns 1, 2, 3 over the rows A, B, C."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evohedra.tables.cells import Raw, Row, cell_at, fold, is_filled, shown
from evohedra.tables.numbers import is_number
from evohedra.tables.readings import Reading, readings
from evohedra.tables.source import Source
from evohedra_schemas.errors import InputError
from evohedra_schemas.wells import COLUMNS, row_name

TITLE_ROWS = 3
"""A grid's heading may stand so far above it."""
_COLUMN = re.compile(r"(\d\d?)([.,]0+)?")
_ROW_NUMBERS = {row_name(row): row for row in range(32)}
_ROWS_BY_WIDTH = {columns: size // columns for size, columns in COLUMNS.items()}


@dataclass(frozen=True)
class Grid:
    place: str
    """Where it is, for messages."""
    headings: tuple[str, ...]
    """The texts around it, from the nearest: beside it, in its corner, above it, and its page."""
    cells: dict[str, Raw]
    """The filled ones, by well."""


def find(source: Source) -> list[Grid]:
    """Those that mostly hold numbers, or else all, since results may be grades."""
    grids = [
        grid
        for reading in readings(source)
        if next(_blocks(reading.top), None)
        for grid in _grids(source, reading)
        if grid.cells
    ]
    numeric = [one for one in grids if 2 * sum(map(is_number, one.cells.values())) > len(one.cells)]
    return numeric or grids


@dataclass(frozen=True)
class _Block:
    top: int
    """The index of the row with the numbers of the columns."""
    columns: dict[int, int]
    """The number of each, by its index."""
    lines: list[tuple[str, Row]]
    """Each with its letter. A reader may write a line for each wavelength under one letter."""


def _grids(source: Source, reading: Reading) -> Iterator[Grid]:
    rows = reading.rows()
    end_of_last = 0
    for block in _blocks(rows):
        place = f"row {block.top + 1}" + (f" of {reading.page!r}" if reading.page else "")
        above = rows[max(block.top - TITLE_ROWS, end_of_last) : block.top][::-1]
        end_of_last = block.top + 1 + len(block.lines)
        corner = rows[block.top][: min(block.columns)]
        around = [*corner, *itertools.chain(*above), reading.page or ""]
        by_tag: dict[Raw, dict[str, Raw]] = {}
        for letter, line in block.lines:
            cells = {f"{letter}{number}": cell_at(line, j) for j, number in block.columns.items()}
            by_tag.setdefault(cell_at(line, max(block.columns) + 1), {}).update(cells)
        # A decimal comma in a file of commas pushes the rest of its row to the right.
        letters = {letter for letter, _ in block.lines}
        is_pushed = any(len(one) < len(letters) * len(block.columns) for one in by_tag.values())
        if is_pushed and any(map(is_number, by_tag)):
            raise InputError(
                f"{source.name}, {place}: the grid has rows that are longer than its header. "
                "Is a decimal comma unquoted, or does the header lack its empty first cell?"
            )
        if is_pushed:  # Remarks stand beside some rows.
            by_tag = {"": {well: cell for one in by_tag.values() for well, cell in one.items()}}
        for tag, cells in by_tag.items():
            headings = tuple(shown(cell) for cell in [tag, *around] if cell != "")
            yield Grid(place, headings, {well: one for well, one in cells.items() if one != ""})


def _blocks(rows: Sequence[Row]) -> Iterator[_Block]:
    for top, row in enumerate(rows):
        for columns in _counting_runs(row):
            if lines := _lines(rows, top, columns):
                yield _Block(top, columns, lines)


def _counting_runs(row: Row) -> Iterator[dict[int, int]]:
    """Neighbouring cells such as 1, 2, 3. A reader may have read only some of the columns."""
    numbers = {
        j: int(found[1]) for j, cell in enumerate(row) if (found := _COLUMN.fullmatch(shown(cell)))
    }
    run: dict[int, int] = {}
    for column in range(len(row) + 1):
        if numbers.get(column) != run.get(column - 1, 0) + 1 and run:
            if len(run) > 1 or 1 in run.values():
                yield run
            run = {}
        if numbers.get(column):
            run[column] = numbers[column]


def _lines(rows: Sequence[Row], top: int, columns: dict[int, int]) -> list[tuple[str, Row]]:
    first, last = min(columns), max(columns)
    own, below = (_letter(row, first) for row in [*rows[top : top + 2], []][:2])
    if own and below and _ROW_NUMBERS[below] > _ROW_NUMBERS[own]:
        return []  # These are readings that happen to count up.
    if own and len(columns) < 3:
        return []  # It is a line of a list, such as D, 1 and the well's reading.
    lines: list[tuple[str, Row]] = []
    for above, row in itertools.pairwise(itertools.islice(rows, top, None)):
        if not is_filled(row):
            continue
        letter = _letter(row, first)
        before = lines[-1][0] if lines else None
        if not is_filled(above) and letter != row_name(_ROW_NUMBERS[before] + 1 if before else 0):
            break
        is_tagged = cell_at(row, last + 1) != ""
        if before and letter in (None, before) and is_tagged:
            lines.append((before, row))
        elif letter and (not before or _ROW_NUMBERS[letter] > _ROW_NUMBERS[before]):
            lines.append((letter, row))
        else:
            break
    is_whole_plate = columns[first] == 1 and len(columns) in _ROWS_BY_WIDTH
    if lines or not is_whole_plate:
        return lines if len(lines) > 1 or columns[first] == 1 < len(columns) else []
    # Some readers write no letters, and then always write every row.
    height = _ROWS_BY_WIDTH[len(columns)]
    body = rows[top + 1 : top + 2 + height]
    has_numbers = [any(is_number(cell_at(row, j)) for j in columns) for row in body]
    if has_numbers[:height] != [True] * height or any(has_numbers[height:]):
        return []
    return [(row_name(number), row) for number, row in enumerate(body[:height])]


def _letter(row: Row, first_column: int) -> str | None:
    letter = fold(cell_at(row, first_column - 1)).upper() if first_column else ""
    return letter if letter in _ROW_NUMBERS else None
