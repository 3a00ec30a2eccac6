"""Tells the data of a table from the titles, units and totals around it."""

import functools
import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from evohedra.tables.cells import FAULT, UNMAKEABLE, Raw, fold, is_error, shown
from evohedra.tables.kinds import holds_numbers
from evohedra.tables.numbers import is_number, without_side
from evohedra.tables.table import Table

MAX_UNIT_ROWS = 2
MIN_CELLS_OF_EXPERIMENT = 3
_STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    **dict.fromkeys(["total", "totals", "grandtotal", "subtotal", "sum"], math.fsum),
    **dict.fromkeys(["average", "avg", "mean"], statistics.fmean),
    **dict.fromkeys(["sd", "std", "stdev"], statistics.stdev),
    **dict.fromkeys(["min", "minimum"], min),
    **dict.fromkeys(["max", "maximum"], max),
    "median": statistics.median,
}
"""The words that a row of totals begins with, and what it then holds."""
_MISSPELT_NUMBER = re.compile(r"[<>~\u2248\u2264\u2265]?=?\s*[-+]?\d+([.,]\d+)?[^\d/^]*")
"""Such as "<0.1" or "12 mg", but not a unit such as "1/s"."""

RowTest = Callable[[int], bool]


def keep_data(
    table: Table,
    numeric: Collection[int],
    names_point: RowTest,
    is_data: RowTest = lambda row: False,
) -> None:
    """Drops the titles, units and totals. A row that could be data is kept, to be read or refused.

    `numeric` are the columns of numbers that are used. `names_point` says whether a row could be
    read as an experiment, and `is_data` whether it is one beyond doubt, as with a job's id.
    """
    _drop_titles(table, names_point, is_data)
    for rows in table.bodies():
        if numeric:
            _drop_units(table, rows, numeric, lambda row: is_data(row) or names_point(row))
        _drop_summaries(
            table, [row for row in rows if row in table.rows], numeric, names_point, is_data
        )


def keep_any_data(table: Table, used: Sequence[int]) -> list[int]:
    """The same where no problem says what a row is. Returns the used columns of numbers."""
    numeric = [column for column in used if holds_numbers(table, column)]
    repeated = {column: _repeated_labels(table, column) for column in used if column not in numeric}

    def names_point(row: int) -> bool:
        is_filled = all(table.cell(row, column) != "" for column in repeated)
        return (
            bool(numeric)
            and is_filled
            and all(is_number(table.cell(row, column)) for column in numeric)
        )

    def has_known_labels(row: int) -> bool:
        is_known = [table.cell(row, column) in labels for column, labels in repeated.items()]
        return row > table.header_row and bool(is_known) and all(is_known)

    keep_data(table, numeric, names_point, is_data=has_known_labels)
    _drop_remarks(table)
    return numeric


def _drop_remarks(table: Table) -> None:
    """A footnote, or a heading between two series, has one cell where experiments have several."""
    filled = {row: len(cells) - cells.count("") for row, cells in table.rows.items()}
    lone = [row for row, count in filled.items() if count == 1]
    if lone and statistics.median_high(filled.values()) >= MIN_CELLS_OF_EXPERIMENT:
        first = table.row_name(lone[0])
        table.notes.append(f"rows left out for having only one cell: {len(lone):,}, from {first}")
        table.drop(lone)


def _repeated_labels(table: Table, column: int) -> set[Raw]:
    return {cell for cell, count in Counter(table.cells(column)).items() if count > 1} - {""}


def _drop_units(
    table: Table, rows: Sequence[int], numeric: Collection[int], may_be_data: RowTest
) -> None:
    for row in rows[:MAX_UNIT_ROWS]:
        if may_be_data(row) or any(_is_value(table.cell(row, column)) for column in numeric):
            break
        for column, cell in enumerate(table.rows[row]):
            table.units[column] = f"{table.units.get(column, '')} {shown(cell)}"
        table.notes.append(
            f"{table.row_name(row)} is left out: it looks like units or a second header"
        )
        table.drop([row])


def _drop_titles(table: Table, names_point: RowTest, is_data: RowTest) -> None:
    for row in [row for row in table.rows if row < table.header_row and not is_data(row)]:
        if names_point(row):
            table.refuse_as_above_header(row)
        else:
            table.drop([row])


def _is_value(cell: Raw) -> bool:
    if is_number(without_side(cell)) or is_error(cell):
        return True
    return fold(cell) in (FAULT, UNMAKEABLE) or bool(_MISSPELT_NUMBER.fullmatch(shown(cell)))


def _drop_summaries(
    table: Table,
    rows: Sequence[int],
    numeric: Collection[int],
    names_point: RowTest,
    is_data: RowTest,
) -> None:
    words = _summary_words(table, rows)
    counts = Counter(words.values())
    # A table has one maximum, so a Max in several rows is a name.
    words = {row: word for row, word in words.items() if word != "max" or counts[word] == 1}
    candidates = [row for row in words if not is_data(row)]
    if not candidates:
        return
    others = [row for row in rows if row not in words]

    @functools.cache
    def summary(word: str, column: int) -> float:
        return _statistic(table, others, column, word)

    for row in candidates:
        sums_up = all(_shows(table, row, column, summary(words[row], column)) for column in numeric)
        if names_point(row) and not sums_up:
            table.refusals[row] = table.message(
                row,
                None,
                f"it begins with {words[row]!r}, but its numbers do not sum up the other rows. "
                "Rename it if it is an experiment, and else delete it.",
            )
        else:
            table.notes.append(f"{table.row_name(row)} is left out: it sums up the others")
            table.drop([row])


def _summary_words(table: Table, rows: Sequence[int]) -> dict[int, str]:
    """The rows that begin with a word such as Total, and that word."""
    summary_word = functools.cache(_summary_word)  # Labels repeat.
    words = {}
    for row in rows:
        first = table.first_cell(row)
        if isinstance(first, str) and first[0].isalpha() and (word := summary_word(first)):
            words[row] = word
    return words


def _summary_word(text: str) -> str | None:
    word = fold(text).rstrip(".:")
    return word if word in _STATISTICS else None


def _statistic(table: Table, rows: Sequence[int], column: int, word: str) -> float:
    numbers = []
    for row in rows:
        with suppress(ValueError):
            numbers.append(table.number(table.cell(row, column), column))
    try:
        return _STATISTICS[word](numbers)
    except ValueError:  # There are too few numbers.
        return math.nan


def _shows(table: Table, row: int, column: int, summary: float) -> bool:
    """Whether the cell has no number, or this one as far as its digits go."""
    try:
        number = table.number(table.cell(row, column), column)
    except ValueError:
        return True
    decimals = len(f"{number:.9f}".rstrip("0").partition(".")[2])
    rounding = 0.51 * math.pow(10, -decimals)
    return abs(number - summary) <= rounding + 1e-9 * abs(summary)
