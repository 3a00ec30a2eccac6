"""Reads a table of descriptors: a label in each row, with its SMILES, its numbers or both."""

import itertools
import math
from collections.abc import Collection, Sequence

from evohedra.chemistry import molecules
from evohedra.tables import kinds, layout, units, unused
from evohedra.tables.cells import Raw, has_no_value, is_name, refuse_error, shown
from evohedra.tables.numbers import is_number
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra.tables.values import Column, RowReader
from evohedra_schemas.descriptors import SMILES
from evohedra_schemas.errors import InputError, refuse

Row = dict[str, str | float | None]

_LABEL_HEADERS = ("label", "name")
_UNNAMED = "for having no name"
_INFINITE: dict[Raw, Raw] = dict.fromkeys(
    ["inf", "-inf", "Inf", "-Inf", "INF", "-INF", math.inf, -math.inf], "n.a."
)
"""Programs that compute descriptors write these where they fail."""
_SAMPLED_CELLS = 200
"""So many of a column's filled cells say whether it holds SMILES."""


def read(
    file: Source, variable: str, known_labels: Sequence[str], stored_names: Collection[str] = ()
) -> dict[str, Row]:
    """For each label its descriptors by name. The columns that are left out are logged.

    `stored_names` are the columns that the campaign has already. They stay, whatever they hold.
    """
    table = Table(file, [variable, *_LABEL_HEADERS, SMILES])
    if any(map(is_number, table.header)) and not table.columns([variable, *_LABEL_HEADERS, SMILES]):
        raise InputError(
            f"{file.name}: no header was found. Give the column of labels the name {variable!r}."
        )
    labels = _label_column(table, variable)
    smiles = _smiles_column(table, labels)
    others = [column for column in range(len(table.header)) if column not in (labels, smiles)]
    units.take_units(table, others)
    table.replace_cells(
        {
            column: _INFINITE
            for column in others
            if not _INFINITE.keys().isdisjoint(table.cells(column))
        }
    )
    reasons = {column: _reason_to_leave_out(table, column, stored_names) for column in others}
    numeric = {table.header[column]: column for column in others if not reasons[column]}
    for name in numeric:
        table.column(name)  # Refuses two columns of one name.
    if smiles is None and not numeric:
        raise InputError(
            f"{file.name}: it has no column {SMILES!r}, and none of numbers that describe the "
            "labels."
        )

    label_column = Column(labels, labels=known_labels)
    layout.keep_data(
        table,
        numeric.values(),
        names_point=lambda row: False,
        is_data=lambda row: row > table.header_row and _is_data(table, row, label_column, smiles),
    )
    reader = RowReader(table, {variable: label_column}, new_labels=True)
    rows: dict[str, Row] = {}
    mistakes = []
    for row in table.rows:
        cells, errors = reader.read(row)
        values, bad_numbers = _numbers(table, row, numeric)
        if smiles is not None:
            cell = table.cell(row, smiles)
            values[SMILES] = None if has_no_value(cell) else shown(cell)
        if not (errors or cells):
            errors.append(table.message(row, labels, "the label is missing."))
        elif cells and _stands_alone(table, row) and not label_column.has(str(cells[variable])):
            if not known_labels:  # A note under the table must not become a label.
                text = "it has no descriptors. Delete it if it is a note, or write n.a. beside it."
                errors.append(table.message(row, labels, text))
        elif cells and rows.setdefault(str(cells[variable]), values) != values:
            text = f"{cells[variable]!r} is listed twice, with other values. Remove one row."
            errors.append(table.message(row, labels, text))
        mistakes += errors + bad_numbers
    refuse(mistakes, "Mend these cells.")
    used = [column for column in (labels, smiles, *numeric.values()) if column is not None]
    not_read = unused.left_out(table, used)
    unused.note_left_out(table, {one: reasons.get(one) or _UNNAMED for one in not_read})
    if smiles is not None and table.header[smiles].lower() != SMILES:
        table.notes.append(f"the column {table.header[smiles]!r} is read as SMILES")
    unused.log_notes(table)
    return rows


def _label_column(table: Table, variable: str) -> int:
    named = table.columns([variable, *_LABEL_HEADERS]).values()
    filled = (column for column in range(len(table.header)) if any(table.cells(column)))
    return next(iter(named), next(filled, 0))


def _smiles_column(table: Table, labels: int) -> int | None:
    """The one that is called so, or else the first that holds SMILES. That may be the labels'."""
    if (named := table.column(SMILES)) is not None:
        return named
    others = [column for column in range(len(table.header)) if column != labels]
    return next((column for column in [*others, labels] if _holds_smiles(table, column)), None)


def _holds_smiles(table: Table, column: int) -> bool:
    texts = (
        cell for cell in table.cells(column) if isinstance(cell, str) and not has_no_value(cell)
    )
    sample = list(itertools.islice(texts, _SAMPLED_CELLS))
    header = table.header[column]
    if not molecules.is_available():  # The molecules may be stored, and else the user must be told.
        return SMILES in header.lower() and not kinds.holds_numbers(table, column)
    return molecules.holds_smiles(header, sample)


def _reason_to_leave_out(table: Table, column: int, stored_names: Collection[str]) -> str | None:
    name = table.header[column]
    if not is_name(name):
        return _UNNAMED
    if not kinds.holds_numbers(table, column):
        if _holds_smiles(table, column):
            return "since another column gives the SMILES"
        return "for holding neither SMILES nor numbers in one unit"
    if name not in stored_names and kinds.is_identifier(name, table.cells(column)):
        return "as identifiers, which say nothing of a label"
    return None


def _stands_alone(table: Table, row: int) -> bool:
    return sum(cell != "" for cell in table.rows[row]) == 1 < sum(map(bool, table.header))


def _is_data(table: Table, row: int, labels: Column, smiles: int | None) -> bool:
    label = table.cell(row, labels.index)
    return labels.has(label) or (
        label != "" and smiles is not None and table.cell(row, smiles) != ""
    )


def _number(table: Table, cell: Raw, column: int) -> float:
    refuse_error(cell)
    return table.number(cell, column)


def _numbers(table: Table, row: int, columns: dict[str, int]) -> tuple[Row, list[str]]:
    values: Row = {}
    mistakes = []
    for name, column in columns.items():
        cell = table.cell(row, column)
        try:
            values[name] = None if has_no_value(cell) else _number(table, cell, column)
        except ValueError as error:
            mistakes.append(table.message(row, column, f"{error} Leave it empty if it is unknown."))
    return values, mistakes
