"""Reads a table of stock solutions."""

import re

from evohedra.chemistry import units
from evohedra.tables import unused
from evohedra.tables.cells import Raw, fold, has_no_value, refuse_error, shown, split_unit
from evohedra.tables.numbers import is_number, is_percentage
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra.tables.units import number_and_unit
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.explain import suggest, validated
from evohedra_schemas.pipetting import StockSolution

_NAME_HEADERS = ("name", "stock")
_KEYS = ("concentration", "amount", "molar_mass", "source")


def read(file: Source) -> list[StockSolution]:
    """A concentration's unit is in its cell, in a column `unit`, or in the header."""
    table = Table(file, [*_NAME_HEADERS, *_KEYS, "unit"])
    names = next(iter(table.columns(_NAME_HEADERS).values()), None)
    columns = {"name": table.require("name") if names is None else names}
    for header in table.header:
        for key in _KEYS:
            if fold(split_unit(header)[0]) == fold(key):
                columns.setdefault(key, table.require(header))
    others = unused.left_out(table, [*columns.values(), *table.columns(["unit"]).values()])
    if "concentration" not in columns:
        _refuse_near_miss(table)
    first = next(table.body(), 0)
    if (
        first
        and not table.cell(first, columns["name"])
        and not any(map(is_number, table.rows[first]))
    ):
        texts = enumerate(shown(cell).strip("()[]") for cell in table.rows[first])
        table.units = {column: text for column, text in texts if not has_no_value(text)}
        table.drop([first])
    stocks = []
    mistakes = []
    for row in table.body():
        try:
            stocks.append(_stock(table, row, columns))
        except InputError as error:
            mistakes.append(str(error))
    refuse(mistakes, "Mend these cells.")
    if not stocks:
        raise InputError(f"{file.name}: it has no row under its header.")
    unused.note_left_out(table, dict.fromkeys(others, "for being no key of a stock solution"))
    unused.log_notes(table)
    return stocks


def _refuse_near_miss(table: Table) -> None:
    """With its concentration left out, a stock solution would be dosed as a pure liquid."""
    for header in table.header:
        name = split_unit(header)[0]
        if re.search(r"[ck]on[cz]", fold(name)) or suggest(name, ["concentration"]):
            raise InputError(
                f"{table.name}: the column {header!r} is not known. Did you mean 'concentration'?"
            )


def _stock(table: Table, row: int, columns: dict[str, int]) -> StockSolution:
    if mistake := table.row_mistake(row):
        raise InputError(mistake)
    fields: dict[str, object] = {}
    for key, column in columns.items():
        cell = table.cell(row, column)
        if cell == "" or (key != "name" and has_no_value(cell)):
            continue
        try:
            refuse_error(cell)
            if key == "molar_mass":
                unit = _unit(table, row, column, key) or "g/mol"
                fields[key] = units.grams_per_mole(_quantity(table, cell, column, unit))
            elif key in ("concentration", "amount"):
                fields[key] = _quantity(table, cell, column, _unit(table, row, column, key))
            else:
                fields[key] = shown(cell)
        except ValueError as error:
            raise InputError(table.message(row, column, str(error))) from None
    return validated(StockSolution, fields, where=f"{table.name}, {table.row_name(row)}")


def _unit(table: Table, row: int, column: int, key: str) -> str | None:
    unit_column = table.column("unit") if key == "concentration" else None
    in_row = "" if unit_column is None else shown(table.cell(row, unit_column))
    return in_row or split_unit(table.header[column])[1] or table.units.get(column)


def _quantity(table: Table, cell: Raw, column: int, unit: str | None) -> str:
    """With a decimal point, and with its unit. The name of a variable stays as it is."""
    if is_number(cell):
        unit = "%" if is_percentage(cell) else unit
        number = table.number(cell, column)
        if number and not unit:
            raise ValueError(f"{shown(cell)} has no unit. Write it like {shown(cell)} mM.")
        return f"{number:.15g} {unit or 'uL'}"
    if not (parts := number_and_unit(cell)):
        return shown(cell)
    number_text, own_unit = parts
    return f"{table.number(number_text, column):.15g} {own_unit}"
