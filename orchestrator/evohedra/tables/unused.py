"""Tells the user of the columns of a table that are not used."""

import logging
from collections.abc import Collection, Mapping

from evohedra.tables.cells import (
    column_letters,
    fold,
)
from evohedra.tables.table import Table

log = logging.getLogger("evohedra")

MAX_NAMED = 20


def left_out(table: Table, used: Collection[int]) -> list[int]:
    """The other columns that hold anything, also those with no name."""
    taken = {*used, *table.replaced}
    names = {fold(table.header[column]) for column in taken} - {""}
    width = max((len(table.rows[row]) for row in table.body()), default=0)
    return [
        column
        for column in range(table.own_width if table.replaced else width)
        if column not in taken
        and fold(_header(table, column)) not in names  # A merged header names several columns.
        and any(cell != "" for cell in table.cells(column))
    ]


def note_left_out(table: Table, reasons: Mapping[int, str]) -> None:
    """Adds a note for each reason, which names its columns."""
    by_reason: dict[str, list[str]] = {}
    for column, reason in reasons.items():
        name = _header(table, column)
        shown = repr(name[:60]) if name else f"{column_letters(column)} (no name)"
        by_reason.setdefault(reason, []).append(shown)
    for reason, names in by_reason.items():
        more = f" and {len(names) - MAX_NAMED:,} more" * (len(names) > MAX_NAMED)
        table.notes.append(f"columns left out {reason}: {', '.join(names[:MAX_NAMED])}{more}")


def log_notes(table: Table) -> None:
    """For a table whose reading has no answer in which to return its notes."""
    for note in table.notes:
        log.warning("Note: %s: %s.", table.name, note)


def _header(table: Table, column: int) -> str:
    return table.header[column] if column < len(table.header) else ""
