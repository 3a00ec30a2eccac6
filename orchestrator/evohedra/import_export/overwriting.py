"""Finds what a user has added to a plate or an export, and would lose if it were written again."""

import io
import math
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from evohedra.jobs.transitions import OPEN
from evohedra.sheets import columns, results, slots
from evohedra.sheets.exported import EXPORT_NAMES, EXPORT_PREFIXES
from evohedra.sheets.former_names import table_in_todays_names
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra.tables import workbooks
from evohedra.tables.cells import (
    FAULT,
    UNMAKEABLE,
    Percentage,
    Raw,
    column_letters,
    fold,
    has_no_value,
    shown,
)
from evohedra.tables.numbers import meanings
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra_schemas.base import Meta, Point
from evohedra_schemas.controls import CONTROL
from evohedra_schemas.errors import InputError
from evohedra_schemas.outcomes import result_cells, split_bound
from evohedra_schemas.records import EarlierResult, Individual, Job, Measurement
from evohedra_schemas.variables import Mixture

_KEPT_DIGITS = 1e-9
"""A spreadsheet drops digits, so numbers that agree to this share are the same."""


def addition(repository: Repository, file: Source, our_names: Collection[str]) -> str | None:
    """The first thing in the file that the campaign does not hold, in words, if there is any.

    `our_names` is the header of the sheet that is to take its place.
    """
    try:
        campaign = repository.campaign()
        names = ["id", *our_names]
        table = table_in_todays_names(file, names, campaign.problem, campaign.renames)
        if workbooks.is_workbook(file.data):
            with workbooks.refusing_damage(file.name):
                if found := next(_workbook_additions(file), None):
                    return found
        return next(_table_additions(repository, table, our_names), None)
    except InputError:
        return "it cannot be read as a plate or an export"


def _workbook_additions(file: Source) -> Iterator[str]:
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    pages = workbooks.pages(file.name, file.data)
    filled = [page for page in pages if any(cell != "" for row in page.rows() for cell in row)]
    if len(filled) > 1:
        yield f"the pages {filled[0].name!r} and {filled[1].name!r}"
    members = [name for name in archive.namelist() if name.endswith(".xml")]
    if "xl/workbook.xml" not in members:
        yield "a workbook in another format"
    if any("comment" in name.lower() for name in members):
        yield "comments"
    for name in members:
        if name.startswith("xl/worksheets/"):
            xml = archive.read(name)
            if workbooks.has_formulas(xml):
                yield "formulas"
            if b"<hyperlink " in xml:
                yield "links"
        elif name.startswith("xl/drawings/") and b"Anchor" in archive.read(name):
            yield "a chart or a picture"
        elif name == "xl/styles.xml" and b'patternType="solid"' in archive.read(name):
            yield "coloured cells"


def _table_additions(
    repository: Repository, table: Table, our_names: Collection[str]
) -> Iterator[str]:
    problems = repository.campaign().problems
    id_column = table.require("id")
    defaults: Point = {
        name: 0 if isinstance(variable, Mixture) else variable.assume
        for problem in problems
        for name, variable in problem.columns.items()
    }
    source_rows = repository.unchanging(EarlierResult).values()
    defaults = dict.fromkeys(name for one in source_rows for name in one.point) | defaults
    today = versions.widened(problems, [])
    doses = slots.unfold(table, today, table.columns(defaults))
    computed = {name for problem in problems for name in problem.formulas}
    computed -= {objective.name for objective in today.measured}
    objectives = {o.name for problem in problems for o in problem.measured} - computed
    told = table.columns([*objectives, *results.std_names(today)])
    bookkeeping = _bookkeeping(table, id_column, our_names)
    ours = {id_column, *doses.values(), *told.values(), *bookkeeping.values(), *table.replaced}
    ours.update(table.columns(computed - defaults.keys()).values())
    states, notes, metas = _stored(repository, defaults, objectives)
    others = results.meta_columns(table, today, ours)
    kept = {name for of_id in metas.values() for one in of_id for name in one}
    for column, name in table.unused(ours).items():
        if others.get(column) not in kept:
            yield f"the column {name!r}"

    failed = {job.id for job in repository.find(Job, states=["failed"])}
    compared = doses | told
    for row, cells in table.rows.items():
        id = shown(table.cell(row, id_column))
        if id not in states or row in table.refusals:
            yield f"row {row}"
            continue
        for column, cell in enumerate(cells):
            if cell == "" or column in ours:
                continue
            stored = [one[others[column]] for one in metas[id] if others.get(column) in one]
            if not any(_says(cell, str(text)) for text in stored):
                yield f"cell {column_letters(column)}{row}"
        if {"status", "note"} <= bookkeeping.keys():
            note = fold(table.cell(row, bookkeeping["note"]))
            # A job that was tried again has lost the error that the export noted.
            was_retried = table.cell(row, bookkeeping["status"]) == "failed" and id not in failed
            if note and note not in notes[id] and not was_retried:
                yield f"cell {column_letters(bookkeeping['note'])}{row}"
        differences = (
            [j for name, j in compared.items() if not _says(table.cell(row, j), state.get(name))]
            for state in states[id]
        )
        if fewest := min(differences, key=len):
            yield f"cell {column_letters(fewest[0])}{row}"


def _bookkeeping(table: Table, id_column: int, our_names: Collection[str]) -> dict[str, int]:
    """The columns that a plate has after its ids, and an export after its results."""
    exported = columns.export_columns(table)
    places = columns.place_columns(table, id_column, has_controls=CONTROL in our_names)
    found: dict[str, int] = {}
    for column, name in enumerate(table.header):
        is_usual = name in our_names or name.rstrip("_") in EXPORT_NAMES
        is_exported = column in exported and (is_usual or name.startswith(EXPORT_PREFIXES))
        if column in places or is_exported:
            found.setdefault(name.rstrip("_"), column)
    return found


def _stored(
    repository: Repository, defaults: Point, objectives: Collection[str]
) -> tuple[Mapping[str, list[Point]], Mapping[str, set[str]], Mapping[str, list[Meta]]]:
    """For each id, the doses and results that its row has ever stood for, its notes and meta."""
    problem = repository.campaign().problem
    states = defaultdict[str, list[Point]](list)
    notes = defaultdict[str, set[str]](set)
    metas = defaultdict[str, list[Meta]](list)
    for individual in repository.find(Individual):
        states[individual.id].append(defaults | individual.point)
    for job in repository.find(Job):
        made = [defaults | one for one in (job.point, job.point | job.dosed, *job.spoiled)]
        states[job.id] += made
        notes[job.id].update(fold(text) for text in (job.error, job.flag) if text)
        metas[job.id].append(job.meta)
        if job.state not in OPEN:
            states[job.id] += [one | dict.fromkeys(objectives, FAULT) for one in made]
    for row in repository.unchanging(EarlierResult).values():
        states[row.id].append(defaults | row.point)
    for result in repository.find(Measurement):
        values = result_cells(problem.shown(result.values), result.bounds, result.std)
        if result.unmakeable:
            values = dict.fromkeys(objectives, UNMAKEABLE)
        metas[result.trial].append(result.meta)
        states[result.trial].append({**defaults, **result.point, **values})
        notes[result.trial].add(fold(result.note or ""))
    return states, notes, metas


def _says(cell: Raw, value: float | str | None) -> bool:
    """Whether the cell says nothing, or this value in any spelling."""
    if cell == value or has_no_value(cell):
        return True
    if value is None:
        return False
    if isinstance(value, str) and fold(cell) == fold(value):
        return True
    if isinstance(value, str) and (bound := split_bound(value)):
        own = split_bound(shown(cell))
        return own is not None and own[0] == bound[0] and _says(own[1], bound[1])
    stored = meanings(value).values() if isinstance(value, str) else [value]
    if isinstance(cell, float):
        written = [cell, 100 * cell] if isinstance(cell, Percentage) else [cell]
    else:
        written = list(meanings(cell.rstrip("% ")).values())
    return any(math.isclose(a, b, rel_tol=_KEPT_DIGITS) for a in written for b in stored)
