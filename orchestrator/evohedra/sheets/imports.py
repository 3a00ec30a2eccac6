"""Earlier results, or the user's own points, from any table."""

import difflib
import hashlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from evohedra.jobs import intake
from evohedra.sheets import columns, layout, repeats
from evohedra.sheets.cells import FAULT, UNMAKEABLE, Percentage, fold, shown
from evohedra.sheets.grid import Source
from evohedra.sheets.repeats import Experiment
from evohedra.sheets.table import Table
from evohedra.sheets.values import Column, RowReader
from evohedra.state import rules, suspects, versions
from evohedra.state.repository import Repository, now
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import Outcome, SheetReceipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, Job, Measurement, Record
from evohedra_schemas.variables import Categorical, Mixture

_CHUNK = 10_000
_KEPT_CHARS = 200
"""How much of a cell in an unused column is stored."""
_LISTED_REASONS = 5


def import_results(
    repository: Repository,
    source: Source,
    mapping: Mapping[str, str],
    dry_run: bool = False,
    skip_bad: bool = False,
) -> SheetReceipt:
    """`mapping` gives, for a name in the problem, the table's column. Equal rows are replicates."""
    campaign = repository.campaign()
    problem = versions.widened(campaign.problems, [])
    table, found = open_table(source, problem, mapping)
    _require_variables(table, problem, found)
    variables = columns.variable_columns(problem, found)
    results = columns.result_columns(problem, found)
    keep_data(table, problem, variables, results)
    columns.drop_excluded(table)
    drop_own_rows(repository, table)
    experiments, empty, mistakes = _read(table, problem, variables, results)
    refuse(() if skip_bad else mistakes, columns.skip_advice(table))

    stored_ids = _stored_ids(repository, problem, experiments)
    unseen = [one for number, one in enumerate(experiments) if number not in stored_ids]
    new = _measurements(repository, unseen, len(campaign.problems))
    versions.require_describable(campaign.problems, [*repository.everything_learned(), *new])
    completed = _complete(repository, {id: experiments[n] for n, id in stored_ids.items()}, dry_run)
    suspect_results = suspects.among(repository, new)
    if not dry_run:
        insert(repository, new)
    return SheetReceipt(
        measured=tuple(one.id for one in new if one.values),
        unmakeable=tuple(one.id for one in new if one.unmakeable),
        corrected=tuple(sorted(completed)),
        repeated=tuple(id for id in stored_ids.values() if id not in completed),
        suspect=tuple(one.result.trial for one in suspect_results),
        warnings=tuple(map(str, suspect_results)),
        empty=empty,
        skipped=tuple(mistakes),
        notes=(
            *table.notes,
            *column_notes(table, problem, found),
            *_assumed_fidelity(problem, found),
            *_missing_results(problem, experiments),
            *_never_recommended(campaign.problem, problem, experiments),
        ),
        dry_run=dry_run,
    )


def read_points(problem: Problem, source: Source, others: Sequence[str] = ()) -> list[Point]:
    """The values that each row states, of the variables and of the objectives in `others`."""
    names = [*problem.columns, *others]
    table = Table(source, names)
    found = table.columns(names) or {name: table.require(name) for name in names}
    variables = columns.variable_columns(problem, found)
    results = columns.result_columns(problem, found, optional=False)
    if len(table.rows) > 1:
        keep_data(table, problem, variables, {})
    row_reader = RowReader(table, variables | results)
    point_reader = PointReader(problem)
    points = []
    mistakes = []
    for row in table.rows:
        cells, errors = row_reader.read(row)
        _, wrong = point_reader.point({name: cells.get(name) for name in variables})
        # A value that is not stated may still come from the plate, or from the stored result.
        wrong = {name: sentence for name, sentence in wrong.items() if name in cells}
        wrong |= point_reader.results({n: float(cells[n] or 0) for n in results if n in cells})
        mistakes += errors + columns.by_cell(table, row, variables | results, wrong)
        if cells or len(table.rows) == 1:
            points.append(cells)
    refuse(mistakes, "Nothing was changed.")
    return points


def insert(repository: Repository, records: Sequence[Record]) -> None:
    for first in range(0, len(records), _CHUNK):
        repository.insert(records[first : first + _CHUNK])


def open_table(
    source: Source, problem: Problem, mapping: Mapping[str, str]
) -> tuple[Table, dict[str, int]]:
    """The table, and where the problem's names are in it. At least one objective must be."""
    objectives = [objective.name for objective in problem.objectives]
    names = [*problem.columns, *objectives]
    for name in mapping.keys() - set(names):
        raise InputError(
            f"{name!r} is not a name in the problem.{suggest(name, names)} Map as NAME=COLUMN."
        )
    table = Table(source, [mapping.get(name, name) for name in names])
    found = table.columns(
        name for name in names if name not in mapping and name not in mapping.values()
    )
    found |= {name: table.require(column) for name, column in mapping.items()}
    if not found.keys() & objectives:
        found[objectives[0]] = table.require(objectives[0])
    return table, found | {key: one.index for key, one in columns.fidelity(problem, table).items()}


def _require_variables(table: Table, problem: Problem, found: Mapping[str, int]) -> None:
    for variable in problem.variables:
        own = variable.components if isinstance(variable, Mixture) else [variable.name]
        if not (found.keys() & own or variable.assume is not None or variable.when):
            option = (
                f"columns={{{own[0]!r}: ...}}" if table.is_frame else f"--map '{own[0]}=COLUMN'"
            )
            raise InputError(
                f"{table.name}: there is no column {own[0]!r}.{suggest(own[0], table.header)} "
                f"Name it with {option}, or give the variable an assume."
            )


def keep_data(
    table: Table, problem: Problem, variables: Mapping[str, Column], results: Mapping[str, Column]
) -> None:
    row_reader = RowReader(table, variables)
    point_reader = PointReader(problem)

    def has_result(row: int) -> bool:
        return not results or columns.result_word(table, row, results.values()) != ""

    def names_point(row: int) -> bool:
        cells, errors = row_reader.read(row)
        missing = point_reader.point(cells)[1].keys() & variables.keys()
        return bool(cells) and not errors and not missing and has_result(row)

    def begins_with_label(row: int) -> bool:
        index, first = next((j, cell) for j, cell in enumerate(table.rows[row]) if cell != "")
        is_label = any(one.index == index and one.has(first) for one in variables.values())
        return is_label and row > table.header_row

    numeric = columns.numeric({**variables, **results})
    layout.keep_data(table, numeric, names_point, is_data=begins_with_label)


def drop_own_rows(repository: Repository, table: Table) -> None:
    """An export of this campaign would otherwise count every result twice."""
    if (column := table.column("id")) is None:
        return
    ids = {*repository.ids(Job), *repository.ids(Measurement)}
    if own := [row for row in table.rows if shown(table.cell(row, column)) in ids]:
        table.notes.append(f"rows left out because they are this campaign's own jobs: {len(own):,}")
        table.drop(own)


def _read(
    table: Table, problem: Problem, variables: dict[str, Column], results: dict[str, Column]
) -> tuple[list[Experiment], int, list[str]]:
    """The experiments, how many rows have no result, and the mistakes in the other rows.

    An experiment with no values is unmakeable.
    """
    used = variables | results
    fidelity = columns.fidelity(problem, table)
    fidelity_reader = RowReader(table, fidelity)
    point_reader = PointReader(problem)
    variable_reader = RowReader(table, variables, new_labels=True)
    row_reader = RowReader(table, used, new_labels=True)
    others = _other_columns(table, used | fidelity)
    experiments = []
    empty = 0
    mistakes = []
    for row in table.rows:
        word = columns.result_word(table, row, results.values())
        if word in ("", FAULT):
            empty += 1
            continue
        cells, errors = (variable_reader if word == UNMAKEABLE else row_reader).read(row)
        values = {name: float(cells.pop(name) or 0) for name in results if name in cells}
        point, wrong = point_reader.point(cells, new_labels=True)
        if errors:  # A bad cell would be reported again, as a missing value.
            wrong = {name: sentence for name, sentence in wrong.items() if name in cells}
        wrong |= point_reader.results(values)
        stated, bad_fidelity = fidelity_reader.read(row)
        if fidelity and not (stated or bad_fidelity):
            errors.append(table.message(row, fidelity[FIDELITY].index, "the fidelity is missing."))
        errors += [mistake for mistake in bad_fidelity if mistake not in errors]
        if errors or wrong:
            mistakes += errors + columns.by_cell(table, row, used, wrong)
        else:
            cheaper = problem.cheaper_fidelity(str(stated[FIDELITY])) if stated else None
            experiments.append(Experiment(point, values, _other_cells(table, row, others), cheaper))
    return experiments, empty, mistakes


def _other_columns(table: Table, used: Mapping[str, Column]) -> list[int]:
    """Those that can tell replicates apart. A column with no name only counts the rows."""
    taken = {column.index for column in used.values()} | {*columns.export_columns(table)}
    return [
        column
        for column, name in enumerate(table.header)
        if name and not name.startswith("Unnamed: ") and column not in taken
    ]


def _other_cells(table: Table, row: int, others: Sequence[int]) -> dict[str, str]:
    texts = {}
    for column in others:
        cell = table.cell(row, column)
        text = f"{100 * cell:.14g}%" if isinstance(cell, Percentage) else shown(cell)
        if text:
            texts[table.header[column][:_KEPT_CHARS]] = text[:_KEPT_CHARS]
    return texts


def _stored_ids(
    repository: Repository, problem: Problem, rows: Sequence[Experiment]
) -> dict[int, str]:
    """For each of the rows that was imported before, its id."""
    point_reader = PointReader(problem)

    def in_todays_terms(point: Point) -> Point:
        known = {name: value for name, value in point.items() if name in problem.columns}
        restated, mistakes = point_reader.point(known, new_labels=True)
        return known if mistakes else restated

    stored = [one for one in repository.measurements().values() if one.state == "imported"]
    stored.sort(key=lambda one: one.id)
    objectives = {objective.name for objective in problem.objectives}
    experiments = [
        Experiment(
            in_todays_terms(one.point),
            {name: value for name, value in one.values.items() if name in objectives},
            one.other_cells,
            one.cheaper_fidelity,
        )
        for one in stored
    ]
    matches = repeats.match(rows, experiments)
    return {number: stored[matches[number]].id for number in sorted(matches)}


def _measurements(
    repository: Repository, rows: Sequence[Experiment], version: int
) -> list[Measurement]:
    taken = repository.measurements()
    unused_ids = dict[str, Iterator[str]]()
    received = now()
    measurements = []
    for row in rows:
        content = repr((row.point, row.values, row.other_cells))
        content += row.cheaper_fidelity or ""
        id = next(unused_ids.setdefault(content, _ids(content, taken)))
        measurement = Measurement(
            campaign=repository.name,
            id=id,
            trial=id,
            individual=id,
            state="imported",
            point=row.point,
            cheaper_fidelity=row.cheaper_fidelity,
            values=dict(row.values),
            unmakeable=not row.values,
            other_cells=dict(row.other_cells),
            problem_version=version,
            received=received,
        )
        measurements.append(measurement)
    return measurements


def _ids(content: str, taken: Collection[str]) -> Iterator[str]:
    """Ids come from the content, so two imports of one file at the same time store it once."""
    for count in itertools.count(1):
        id = IMPORTED + hashlib.sha256(f"{content}{count}".encode()).hexdigest()[:14]
        if id not in taken:
            yield id


def _complete(repository: Repository, rows: Mapping[str, Experiment], dry_run: bool) -> set[str]:
    """Adds the results that stored rows lacked, and returns their ids."""
    stored = repository.trials()
    outcomes = []
    for id, row in rows.items():
        added = {name: value for name, value in row.values.items() if name not in stored[id].values}
        if added and stored[id].values:
            outcomes.append(Outcome(id=id, values=added))
    if outcomes:
        intake.take(repository, outcomes, "refuse", dry_run)
    return {outcome.id for outcome in outcomes}


def column_notes(table: Table, problem: Problem, used: Mapping[str, int]) -> Iterator[str]:
    components = [name for name, v in problem.columns.items() if isinstance(v, Mixture)]
    if absent := [name for name in components if name not in used]:
        yield f"components with no column, taken as 0: {', '.join(absent)}"
    indices = set(used.values())
    if unused := [name for j, name in enumerate(table.header) if name and j not in indices]:
        yield f"columns that were not used: {', '.join(unused)[:500]}"


def _assumed_fidelity(problem: Problem, found: Mapping[str, int]) -> Iterator[str]:
    if problem.fidelities and FIDELITY not in found:
        last = problem.fidelities[-1].name
        yield f"there is no column {FIDELITY!r}, so every row counts as {last}"


def _missing_results(problem: Problem, rows: Sequence[Experiment]) -> Iterator[str]:
    for objective in problem.objectives:
        if count := sum(objective.name not in row.values for row in rows if row.values):
            yield f"rows whose {objective.name} is missing: {count:,}"


def _never_recommended(today: Problem, widened: Problem, rows: Sequence[Experiment]) -> list[str]:
    """Notes on the rows that have an unknown label or break a rule."""
    labels = {v.name: {None, *v.values} for v in today.variables if isinstance(v, Categorical)}
    unknown = Counter[tuple[str, str]]()
    points = []
    for row in rows:
        names = [name for name, known in labels.items() if row.point[name] not in known]
        unknown.update((name, str(row.point[name])) for name in names)
        if not names:
            points.append(row.point)
    reasons = []
    for (name, label), count in unknown.most_common(_LISTED_REASONS):
        known = {fold(one): one for one in sorted(filter(None, labels[name]))}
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
