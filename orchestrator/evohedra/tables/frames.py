"""Lets a pandas DataFrame be read by the same code as a sheet, without importing pandas."""

import dataclasses
import os
import sys
from decimal import Decimal
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from evohedra.tables import limits
from evohedra.tables.cells import Raw
from evohedra.tables.garbage import collector_paused
from evohedra.tables.source import FrameSource, Source
from evohedra_schemas.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

NAME = "the DataFrame"
_MAX_EXACT_INTEGER = 2**53
_AS_IN_PYTHON = ("float64", "int64", "object", "str", "string")
"""The usual types of a column, whose values are the same in a list."""


def is_frame(given: object) -> bool:
    # Whoever has a DataFrame has imported pandas already.
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)


def is_series(given: object) -> bool:
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].Series)


def source_of(
    table: "str | os.PathLike[str] | Source | DataFrame", page: str | None = None
) -> Source:
    """Whatever a user gives as a table, ready to be read."""
    if not (is_frame(table) or isinstance(table, str | os.PathLike | Source)):
        raise InputError(f"Give a file's path or a pandas DataFrame, not a {type(table).__name__}.")
    source = _frame_source(table) if is_frame(table) else Source.of(table)
    return dataclasses.replace(source, page=page) if page else source


@collector_paused()
def _frame_source(frame: "DataFrame") -> FrameSource:
    if frame.columns.nlevels > 1:
        raise InputError(f"{NAME}: its columns have several levels. Give each column one name.")
    if len(frame) > limits.MAX_ROWS or frame.size > limits.MAX_CELLS:
        raise limits.too_large(NAME)
    header = [str(name).strip() for name in frame.columns]
    cells = [_cells(column) for _, column in frame.items()]
    for level in range(frame.index.nlevels):
        labels = frame.index.get_level_values(level)
        holds_ids = labels.name is None and all(isinstance(label, str) for label in labels)
        name = "id" if holds_ids else labels.name
        if name is not None and str(name).casefold() not in map(str.casefold, header):
            header.append(str(name))
            cells.append(_cells(labels))
    if not header:
        raise InputError(f"{NAME}: it has no columns.")
    if frame.index.is_unique:
        row_names = [f"row {label!r}" for label in frame.index.tolist()]
    else:
        row_names = [f"the row at position {position}" for position in range(len(frame))]
    rows = [list[Raw](header), *map(list, zip(*cells, strict=True))]
    return FrameSource(NAME, b"", rows=rows, row_names=row_names)


def _cells(column: Any) -> list[Raw]:
    """The cells of a Series or an Index."""
    # A list is far quicker to go through, but would turn single precision into double.
    values = column.tolist() if str(column.dtype).lower() in _AS_IN_PYTHON else column.array
    pairs = zip(values, column.isna().tolist(), strict=True)
    return ["" if is_missing else _cell(value) for value, is_missing in pairs]


def _cell(value: object) -> Raw:
    if isinstance(value, float):
        return float(value)
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, Integral) and not isinstance(value, bool):
        return float(value) if abs(int(value)) <= _MAX_EXACT_INTEGER else str(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        # By way of its digits, or 0.1 in single precision would become 0.10000000149.
        return float(str(value) if hasattr(value, "dtype") else value)
    return str(value).strip()
