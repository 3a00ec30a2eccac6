"""Earlier results of this campaign, from any table."""

import difflib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta

from evohedra.import_export import stored_rows
from evohedra.jobs.changes import as_cells
from evohedra.jobs.outcomes import outside_bounds
from evohedra.jobs.revisions import revisions
from evohedra.sheets import columns, recipes, results, slots
from evohedra.sheets.experiments import Experiment, read_experiments
from evohedra.sheets.former_names import table_in_todays_names
from evohedra.state import rules, suspects, versions
from evohedra.state.repository import Repository, now
from evohedra.tables.cells import fold, shown
from evohedra.tables.garbage import collector_paused
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra_schemas.base import Cell, Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import MAX_CHANGES, Change, SheetReceipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.outcomes import std_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import EarlierResult, Job, Measurement, Record
from evohedra_schemas.renames import Renames
from evohedra_schemas.variables import Categorical, Mixture, column_names

_CHUNK = 10_000
_LISTED_REASONS = 5
_ROUNDING = 0.01
"""A spreadsheet may have saved a result with as few as three digits."""
_TICK = timedelta(microseconds=1)
"""Each row counts as received this long after the one above it, which keeps their order."""


@collector_paused()
def import_results(
    repository: Repository,
    table: Table,
    found: Mapping[str, int],
    dry_run: bool = False,
    skip_bad: bool = False,
    plate: str | None = None,
) -> SheetReceipt:
    """Of a table that `open_table` has opened. Equal rows are replicates."""
    campaign = repository.campaign()
    problem = versions.with_former_fidelities(campaign.problems)
    _require_variables(table, problem, found)
    variables = columns.variable_columns(problem, found)
    measured = columns.result_columns(problem, found)
    recipes.keep_data(table, problem, variables, measured)
    plate_column = table.require(plate) if plate else None
    experiments, empty, mistakes = read_experiments(table, problem, found, plate_column)
    refuse(() if skip_bad else mistakes, columns.SKIP_ADVICE)

    rows = stored_rows.identify(repository, campaign, problem, experiments)
    new = _measurements(repository.key, len(campaign.problems), rows.new)
    if _unknown_labels(problem, new):  # Only these can take a problem past its limits.
        versions.require_describable(campaign.problems, [*repository.everything_learned(), *new])
    completed, corrected = stored_rows.amend(repository, rows, dry_run)
    suspect_results = suspects.among(repository, new)
    if not dry_run:
        insert(repository, new)
    absent: Point = {name: 0 for name, v in problem.columns.items() if isinstance(v, Mixture)}
    return SheetReceipt(
        measured=(
            *(one.id for one in new if one.values and not one.retracted),
            *sorted(completed),
        ),
        failed=tuple(one.id for one in new if one.retracted),
        unmakeable=tuple(one.id for one in new if one.unmakeable),
        corrected=tuple(sorted(corrected)),
        repeated=tuple(id for id in rows.stored if id not in completed and id not in corrected),
        suspect=tuple(one.result.trial for one in suspect_results),
        warnings=(
            *suspects.warnings(repository, suspect_results),
            *outside_bounds(campaign.problem, {one.id: one.point for one in new}),
        ),
        changes=tuple(
            Change(id=one.id, old=None, new=as_cells(problem, one, absent))
            for one in new[: MAX_CHANGES * dry_run]
        ),
        empty=empty,
        skipped=tuple(mistakes),
        notes=(
            *table.notes,
            *column_notes(table, problem, found),
            *_kept_columns(table, problem, [*found.values(), *[plate_column or 0] * bool(plate)]),
            *_set_aside(new),
            *_assumed_fidelity(problem, found),
            *_missing_results(problem, experiments),
            *_never_recommended(campaign.problem, problem, experiments),
        ),
        dry_run=dry_run,
    )


def insert(repository: Repository, records: Sequence[Record]) -> None:
    # In the order of the store's indexes, so that each chunk changes few of their pages.
    records = sorted(records, key=lambda record: record.id)
    for first in range(0, len(records), _CHUNK):
        repository.insert(records[first : first + _CHUNK])


def open_table(
    source: Source,
    problem: Problem,
    mapping: Mapping[str, str],
    renames: Renames,
    described_too: bool = False,
) -> tuple[Table, dict[str, int]]:
    """The table, and where the problem's names are in it. At least one objective must be.

    `mapping` gives, for a name in the problem, the table's column.
    """
    mapping = renames.keyed(mapping)
    objectives = [objective.name for objective in problem.measured]
    names = [*problem.columns, *objectives, *results.std_names(problem)]
    for name in mapping.keys() - set(names):
        if name in problem.formulas:
            raise InputError(
                f"{name} is computed by its formula, and cannot be read from a column."
            )
        if not slots.is_slot_name(problem, name):
            raise InputError(
                f"{name!r} is not a name in the problem.{suggest(name, names)} Map as NAME=COLUMN."
            )
    # The error of a mapped result has the table's name for it.
    errors = {std_name(name): std_name(mapping[name]) for name in objectives if name in mapping}
    sought = [mapping.get(name, name) for name in [*names, *problem.slots]]
    table = table_in_todays_names(source, sought, problem, renames, mapping)
    unmapped = (name for name in names if name not in mapping and name not in mapping.values())
    found = columns.named(table, unmapped)
    found |= {name: j for name, own in errors.items() if (j := table.column(own)) is not None}
    found |= {name: table.require(column) for name, column in mapping.items()}
    if not found.keys() & objectives:
        found[objectives[0]] = table.require(objectives[0])
    columns.take_units(table, problem, found)
    found |= {key: one.index for key, one in columns.fidelity(problem, table).items()}
    return table, slots.unfold(table, problem, found, described_too)


def _require_variables(table: Table, problem: Problem, found: Mapping[str, int]) -> None:
    for variable in problem.variables:
        own = column_names(variable)
        is_optional = variable.assume is not None or variable.when or variable.is_measured
        if not (found.keys() & own or is_optional):
            cause = f"there is no column {own[0]!r}.{suggest(own[0], table.header)}"
            if isinstance(variable, Mixture):
                cause += " Its components may also be listed in slots such as M1 and M1 amount."
            raise InputError(Sentence.of(cause, "map-column", where=table.name, name=own[0]))


def drop_own_rows(
    repository: Repository, table: Table, problem: Problem, found: Mapping[str, int]
) -> None:
    """An export of this campaign would count every result twice, also by way of another one."""
    known = {id for kind in (Job, Measurement, EarlierResult) for id in repository.known_ids(kind)}
    own = {
        row: (column, id)
        for column, name in enumerate(table.header)
        if fold(name.rstrip("_")) == "id"
        for row in table.rows
        if (id := shown(table.cell(row, column))) in known
    }
    if not own:
        return
    jobs = repository.get(Job, [id for _, id in own.values()])
    history = revisions(repository, jobs)
    of_jobs = [row for row, (_, id) in own.items() if id in jobs]
    reader = results.ResultReader(table, problem, columns.result_columns(problem, found), found)
    mistakes = []
    for row, told in zip(of_jobs, reader.read(of_jobs)[0], strict=True):
        column, id = own[row]
        ever = [pair for one in history.get(id, ()) for pair in one.values.items()]
        if not all(
            any(name == key and math.isclose(value, was, rel_tol=_ROUNDING) for key, was in ever)
            for name, value in told.values.items()
        ):
            text = f"{id} is a job of this campaign, and has never had these results."
            mistakes.append(table.message(row, column, text))
    advice = (
        "Nothing was stored. If they are this campaign's, `tell` them. If they are from another of "
        "the same name, remove the column of ids."
    )
    refuse(mistakes, advice)
    table.notes.append(f"rows left out because they are this campaign's own: {len(own):,}")
    table.drop(list(own))


def _measurements(campaign: str, version: int, rows: Mapping[str, Experiment]) -> list[Measurement]:
    received = now()
    measurements = [
        Measurement(
            campaign=campaign,
            id=id,
            trial=id,
            individual=id,
            state="imported",
            point=row.point,
            cheaper_fidelity=row.cheaper_fidelity,
            values=row.told.values,
            bounds=row.told.bounds,
            std=row.told.std,
            unmakeable=not (row.told.values or row.marks.status in ("failed", "retracted")),
            note=row.marks.note,
            plate=row.marks.plate,
            well=row.marks.well,
            name=row.name,
            exported_revision=row.marks.revision,
            meta=row.meta,
            problem_version=version,
            received=received + number * _TICK,
        )
        for number, (id, row) in enumerate(rows.items())
    ]
    return [
        one.model_copy(update=row.marks.flags) if row.marks.status else one
        for one, row in zip(measurements, rows.values(), strict=True)
    ]


def _set_aside(new: Sequence[Measurement]) -> Iterator[str]:
    if count := sum(one.excluded and bool(one.values) for one in new):
        yield f"rows that are stored and do not count, as their status says: {count:,}"


def column_notes(table: Table, problem: Problem, used: Mapping[str, int]) -> Iterator[str]:
    components = [name for name, v in problem.columns.items() if isinstance(v, Mixture)]
    if absent := [name for name in components if name not in used]:
        yield f"components with no column, taken as 0: {', '.join(absent)}"
    if table.replaced:
        names = (table.header[column] for column in sorted(table.replaced))
        yield f"columns that were read as slots: {listed_columns(names)}"
    if computed := results.computed_columns(table, problem, used.values()):
        names_computed = listed_columns(computed.values())
        yield f"columns that were not read, since formulas give them: {names_computed}"


def _kept_columns(table: Table, problem: Problem, used: Sequence[int]) -> Iterator[str]:
    if kept := results.meta_columns(table, problem, used):
        names = listed_columns(kept.values())
        yield f"columns that are kept as text, and not learned from: {names}"


def listed_columns(names: Iterable[str]) -> str:
    return ", ".join(names)[:500]


def _assumed_fidelity(problem: Problem, found: Mapping[str, int]) -> Iterator[str]:
    if problem.fidelities and FIDELITY not in found:
        last = problem.fidelities[-1].name
        yield f"there is no column {FIDELITY!r}, so every row counts as {last}"


def _missing_results(problem: Problem, rows: Sequence[Experiment]) -> Iterator[str]:
    for objective in problem.learned:
        if count := sum(objective.name not in row.told.values for row in rows if row.told.values):
            yield f"rows whose {objective.name} is missing: {count:,}"


def _unknown_labels(
    problem: Problem, rows: Sequence[Experiment | Measurement]
) -> dict[str, set[Cell]]:
    """For each category that has any, the labels in the rows that the problem lacks."""
    unknown = {
        one.name: {row.point[one.name] for row in rows} - {None, *one.values}
        for one in problem.variables
        if isinstance(one, Categorical) and not one.is_measured
    }
    return {name: labels for name, labels in unknown.items() if labels}


def _never_recommended(today: Problem, widened: Problem, rows: Sequence[Experiment]) -> list[str]:
    """Notes on the rows that have an unknown label or break a rule."""
    labels = {v.name: v.values for v in today.variables if isinstance(v, Categorical)}
    points = [row.point for row in rows]
    unknown = Counter[tuple[str, str]]()
    if strange := _unknown_labels(today, rows):
        unknown.update(
            (name, str(point[name]))
            for point in points
            for name in strange
            if point[name] in strange[name]
        )
        points = [p for p in points if not any(p[name] in strange[name] for name in strange)]
    reasons = []
    for (name, label), count in unknown.most_common(_LISTED_REASONS):
        known = {fold(one): one for one in sorted(labels[name])}
        nearest = known[difflib.get_close_matches(fold(label), known, n=1, cutoff=0)[0]]
        reasons.append((f"the unknown {name} {label!r} (the nearest label is {nearest!r})", count))
    if (more := len(unknown) - _LISTED_REASONS) > 0:
        rest = unknown.total() - sum(count for _, count in reasons)
        reasons.append((f"{more:,} more unknown labels", rest))
    broken = Counter(filter(None, rules.broken(widened, points, as_made=True) if points else ()))
    reasons += [(f"breaking {rule}", count) for rule, count in broken.most_common(_LISTED_REASONS)]
    return [
        f"rows that teach the models and are never recommended, for {reason}: {count:,}"
        for reason, count in reasons
    ]
