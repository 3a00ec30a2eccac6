"""The rows of an export, sorted and filtered, a page at a time."""

import math
from collections import Counter

from evohedra.import_export import exports
from evohedra.sheets import rows
from evohedra.state.repository import Repository
from evohedra.tables.cells import shown
from evohedra.tables.writing import Sheet
from evohedra_schemas.base import Cell
from evohedra_schemas.errors import InputError
from evohedra_schemas.http import RowQuery, Rows
from evohedra_schemas.outcomes import split_bound
from evohedra_schemas.records import IMPORTED, ArtefactRecord, Measurement


def page(repository: Repository, query: RowQuery) -> Rows:
    sheet = _sheet(repository)
    status = _status_column(sheet)
    found = sheet.rows
    if query.status:
        found = [row for row in found if row[status] == query.status]
    if query.within and (query.low is not None or query.high is not None):
        column = _column(sheet, query.within)
        low = -math.inf if query.low is None else query.low
        high = math.inf if query.high is None else query.high
        found = [row for row in found if low <= _number(row[column]) <= high]
    for word in query.search.casefold().split():
        found = [row for row in found if word.replace(",", ".") in _text(row)]
    if query.sort:
        found = _sorted(found, _column(sheet, query.sort), query.descending)
    else:
        found = found[::-1]
    listed = found[query.offset : query.offset + query.limit]
    imported = repository.get(
        Measurement, [id for row in listed if (id := str(row[0])).startswith(IMPORTED)]
    )
    return Rows(
        header=sheet.header,
        rows=listed,
        names={id: one.name for id, one in imported.items() if one.name},
        matching=len(found),
        total=len(sheet.rows),
        statuses=Counter(str(row[status]) for row in sheet.rows),
    )


def _sheet(repository: Repository) -> Sheet:
    """Is made again only after a change."""
    # Another server's stamp can come a moment after the result that it has acknowledged.
    basis = repository.stamp(), repository.count(Measurement)
    known_basis, known = repository.cache.get("rows", (None, None))
    sheet: Sheet = known if known_basis == basis else _with_files(repository)
    repository.cache["rows"] = basis, sheet
    return sheet


def _with_files(repository: Repository) -> Sheet:
    """With the files counted."""
    sheet = exports.export(repository)
    files = Counter(one.trial for one in repository.find(ArtefactRecord, states=[""]))
    if files:
        for row in sheet.rows:
            row.append(files.get(str(row[0])))
        sheet.header.extend(rows.distinct_names(["files"], sheet.header))
    return sheet


def _status_column(sheet: Sheet) -> int:
    return max(j for j, name in enumerate(sheet.header) if name.rstrip("_") == "status")


def _column(sheet: Sheet, name: str) -> int:
    if name not in sheet.header:
        raise InputError(f"There is no column {name!r}.")
    return sheet.header.index(name)


def _sorted(found: list[list[Cell]], column: int, descending: bool) -> list[list[Cell]]:
    """Numbers come first, then text, and then empty cells, whichever the direction."""
    numbers = [row for row in found if not math.isnan(_number(row[column]))]
    texts = [row for row in found if row[column] is not None and math.isnan(_number(row[column]))]
    numbers.sort(key=lambda row: _number(row[column]), reverse=descending)
    texts.sort(key=lambda row: str(row[column]).casefold(), reverse=descending)
    return numbers + texts + [row for row in found if row[column] is None]


def _number(cell: Cell) -> float:
    """That of a bound or of a note too. NaN for any other text."""
    if not isinstance(cell, str):
        return math.nan if cell is None else cell
    bound = split_bound(cell)
    try:
        return float(bound[1] if bound else cell)
    except ValueError:
        return math.nan


def _text(row: list[Cell]) -> str:
    return (
        "\n".join(
            [
                shown(cell) if isinstance(cell, float) else str(cell)
                for cell in row
                if cell is not None
            ]
        )
        .casefold()
        .replace(",", ".")
    )
