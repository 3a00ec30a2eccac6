"""Results by well, as a plate reader writes them: in grids, or in a list with a row for each."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evohedra.tables import kinds, well_grids
from evohedra.tables.cells import Raw, fold, is_name, shown, split_unit
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra.tables.well_grids import Grid
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.explain import suggest
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.wells import row_name, well_named

_WELL_HEADERS = ("well", "well id", "well position", "position")
_ROW_HEADERS = ("well row", "row")
_COLUMN_HEADERS = ("well col", "well column", "col", "column")
_ROW_NUMBERS = {str(number) for number in range(1, 33)}
_LISTED = 8


@dataclass(frozen=True)
class Readout:
    header: list[str]
    """With the problem's names for the results."""
    rows: list[tuple[str, list[Raw]]]
    """Each with its well."""
    plates: list[str]
    """What the file says of each row's plate, or nothing."""
    notes: list[str]


def read(file: Source, results: Sequence[str], mapping: Mapping[str, str]) -> Readout | None:
    """`mapping` has the file's headings for some of the `results`. None if it has no wells."""
    if grids := well_grids.find(file):
        return _of_grids(file, grids, results, mapping)
    places = [*_WELL_HEADERS, *_ROW_HEADERS, *_COLUMN_HEADERS]
    table = Table(file, [*places, *results, *mapping.values()])
    wells, used = _wells(table)
    return _of_list(table, wells, used, results, mapping) if wells else None


def _of_grids(
    file: Source, grids: Sequence[Grid], results: Sequence[str], mapping: Mapping[str, str]
) -> Readout:
    headings = [(*grid.headings, f"grid {number}") for number, grid in enumerate(grids, 1)]
    chosen = _matched(file.name, headings, results, mapping, "grid")
    used = {name: grids[number] for name, number in chosen.items()}
    wells = dict.fromkeys(well for grid in used.values() for well in grid.cells)
    rows = [(well, [grid.cells.get(well, "") for grid in used.values()]) for well in wells]
    notes = [f"the grid under {grid.place} is read as {name}" for name, grid in used.items()]
    if others := len(grids) - len(used):
        notes.append(f"grids that were not read: {others}")
    said = " ".join(heading for grid in used.values() for heading in grid.headings)
    return Readout(list(used), rows, [said] * len(rows), notes)


def _of_list(
    table: Table,
    wells: Mapping[int, str],
    used: Sequence[int],
    results: Sequence[str],
    mapping: Mapping[str, str],
) -> Readout:
    refuse(table.row_mistakes(wells).values())
    notes = list(table.notes)
    if others := [row for row in table.body() if row not in wells]:
        notes.append(f"rows left out for naming no well: {len(others):,}")
    table.drop(others)
    plate = table.column("plate")
    names = {j: name for j, name in table.unused(used).items() if is_name(name) and j != plate}
    found = table.columns(name for name in results if name not in mapping)
    if mapping or not found:
        numeric = [
            j for j in names if kinds.holds_numbers(table, j) or names[j] in mapping.values()
        ]
        sought = [name for name in results if name not in found]
        chosen = _matched(table.name, [[names[j]] for j in numeric], sought, mapping, "column")
        for name, number in chosen.items():
            notes.append(f"the column {names[numeric[number]]!r} is read as {name}")
            names[numeric[number]] = name
    rows = [(well, [table.cell(row, column) for column in names]) for row, well in wells.items()]
    plates = ["" if plate is None else shown(table.cell(row, plate)) for row in wells]
    for (_, well), count in Counter(zip(plates, wells.values(), strict=True)).most_common(1):
        if count > 1:
            raise InputError(
                f"{table.name}: the well {well} has {count} rows, as in a series over time. "
                "Keep one row for each well."
            )
    return Readout(list(names.values()), rows, plates, notes)


def _wells(table: Table) -> tuple[dict[int, str], list[int]]:
    """The well of each row that names one, and the columns that do so."""
    rows, columns = (list(table.columns(one).values()) for one in (_ROW_HEADERS, _COLUMN_HEADERS))
    options = [[column] for column in table.columns(_WELL_HEADERS).values()]
    if rows and columns:
        options.append([rows[0], columns[0]])
    for used in options:
        texts = {row: _joined([shown(table.cell(row, j)) for j in used]) for row in table.body()}
        wells = {row: well for row, text in texts.items() if (well := well_named(text))}
        if 2 * len(wells) > len(list(filter(None, texts.values()))):
            return wells, used
    return {}, []


def _joined(parts: Sequence[str]) -> str:
    """Some readers number the rows too."""
    first, *rest = parts
    return "".join([row_name(int(first) - 1) if rest and first in _ROW_NUMBERS else first, *rest])


def _matched(
    file_name: str,
    headings: Sequence[Sequence[str]],
    results: Sequence[str],
    mapping: Mapping[str, str],
    kind: str,
) -> dict[str, int]:
    """For each result that the file has, which of its grids or columns that is."""
    listed = ", ".join(repr(_own_heading(own, headings)[:40]) for own in headings[:_LISTED])
    found: dict[str, int] = {}
    for name in results:
        fitting = _fitting(mapping.get(name, name), headings)
        if name in mapping and not fitting:
            hint = suggest(mapping[name], [text for own in headings for text in own])
            cause = f"no {kind} has the heading {mapping[name]!r}.{hint or f' They are {listed}.'}"
            raise InputError(f"{file_name}: {cause}")
        if len(fitting) > 1 or set(fitting) & set(found.values()):
            cause = f"it is not clear which {kind} is {name}. Their headings are {listed}."
            raise InputError(Sentence.of(cause, "map-readings", where=file_name, name=name))
        found |= {name: fitting[0]} if fitting else {}
    if found:
        return found
    if len(headings) == len(results) == 1:
        return {results[0]: 0}
    cause = f"no {kind} is called {' or '.join(results)}."
    cause += f" Their headings are {listed}." if headings else ""
    raise InputError(Sentence.of(cause, "map-readings", where=file_name, name=results[0]))


def _own_heading(own: Sequence[str], headings: Sequence[Sequence[str]]) -> str:
    """The heading by which to name a grid or column: the nearest that no other one has."""
    telling = (text for text in own if any(map(str.isalnum, text)))
    return next((text for text in telling if len(_fitting(text, headings)) == 1), own[-1])


def _fitting(name: str, headings: Sequence[Sequence[str]]) -> list[int]:
    """Those that have the name for a heading, or failing that within one."""
    bare = split_unit(name)[0]
    whole = [n for n, own in enumerate(headings) if {fold(name), fold(bare)} & set(map(fold, own))]
    within = re.compile(rf"(?<![^\W_]){re.escape(bare)}(?![^\W_])", re.IGNORECASE)
    return whole or [n for n, own in enumerate(headings) if any(map(within.search, own))]
