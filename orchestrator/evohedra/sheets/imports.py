"""Earlier results of this campaign, from any table."""

import difflib
import hashlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from evohedra.jobs import intake
from evohedra.sheets import columns, recipes, repeats, results, slots
from evohedra.sheets.cells import FAULT, UNMAKEABLE, fold, shown
from evohedra.sheets.grid import Source
from evohedra.sheets.repeats import Experiment
from evohedra.sheets.results import ResultReader, Told
from evohedra.sheets.table import Table
from evohedra.sheets.values import RowReader
from evohedra.state import rules, suspects, versions
from evohedra.state.repository import Repository, now
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import MAX_CHANGES, Change, Outcome, SheetReceipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.outcomes import result_cells, std_name
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, Job, Measurement, Record
from evohedra_schemas.variables import Categorical, Mixture

_CHUNK = 10_000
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
    measured = columns.result_columns(problem, found)
    recipes.keep_data(table, problem, variables, measured)
    columns.drop_excluded(table)
    drop_own_rows(repository, table)
    experiments, empty, mistakes = _read(table, problem, found)
    refuse(() if skip_bad else mistakes, columns.skip_advice(table))

    stored_ids = _stored_ids(repository, problem, experiments)
    unseen = [one for number, one in enumerate(experiments) if number not in stored_ids]
    new = _measurements(repository, unseen, len(campaign.problems))
    versions.require_describable(campaign.problems, [*repository.everything_learned(), *new])
    completed = _complete(repository, {id: experiments[n] for n, id in stored_ids.items()}, dry_run)
    suspect_results = suspects.among(repository, new)
    if not dry_run:
        insert(repository, new)
    absent: Point = {name: 0 for name, v in problem.columns.items() if isinstance(v, Mixture)}
    return SheetReceipt(
        measured=tuple(one.id for one in new if one.values),
        unmakeable=tuple(one.id for one in new if one.unmakeable),
        corrected=tuple(sorted(completed)),
        repeated=tuple(id for id in stored_ids.values() if id not in completed),
        suspect=tuple(one.result.trial for one in suspect_results),
        warnings=tuple(map(str, suspect_results)),
        changes=tuple(
            Change(id=one.id, old=None, new=intake.as_cells(one, absent))
            for one in new[: MAX_CHANGES * dry_run]
        ),
        empty=empty,
        skipped=tuple(mistakes),
        notes=(
            *table.notes,
            *column_notes(table, problem, found),
            *_kept_columns(table, problem, found),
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
    source: Source, problem: Problem, mapping: Mapping[str, str], described_too: bool = False
) -> tuple[Table, dict[str, int]]:
    """The table, and where the problem's names are in it. At least one objective must be."""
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
    table = Table(source, [mapping.get(name, name) for name in [*names, *problem.slots]])
    found = table.columns(
        name for name in names if name not in mapping and name not in mapping.values()
    )
    found |= {name: j for name, own in errors.items() if (j := table.column(own)) is not None}
    found |= {name: table.require(column) for name, column in mapping.items()}
    if not found.keys() & objectives:
        found[objectives[0]] = table.require(objectives[0])
    found |= {key: one.index for key, one in columns.fidelity(problem, table).items()}
    return table, slots.unfold(table, problem, found, described_too)


def _require_variables(table: Table, problem: Problem, found: Mapping[str, int]) -> None:
    for variable in problem.variables:
        own = variable.components if isinstance(variable, Mixture) else [variable.name]
        if not (found.keys() & own or variable.assume is not None or variable.when):
            option = (
                f"columns={{{own[0]!r}: ...}}" if table.is_frame else f"--map '{own[0]}=COLUMN'"
            )
            if isinstance(variable, Mixture):
                option += ", or list the components in slots such as M1 and M1 amount"
            raise InputError(
                f"{table.name}: there is no column {own[0]!r}.{suggest(own[0], table.header)} "
                f"Name it with {option}, or give the variable an assume."
            )


def drop_own_rows(repository: Repository, table: Table) -> None:
    """An export of this campaign would otherwise count every result twice."""
    if (column := table.column("id")) is None:
        return
    ids = {*repository.ids(Job), *repository.ids(Measurement)}
    if own := [row for row in table.rows if shown(table.cell(row, column)) in ids]:
        table.notes.append(f"rows left out because they are this campaign's own jobs: {len(own):,}")
        table.drop(own)


def _read(
    table: Table, problem: Problem, found: Mapping[str, int]
) -> tuple[list[Experiment], int, list[str]]:
    """The experiments, how many rows have no result, and the mistakes in the other rows.

    An experiment with no values is unmakeable.
    """
    variables = columns.variable_columns(problem, found)
    measured = columns.result_columns(problem, found)
    fidelity = columns.fidelity(problem, table)
    fidelity_reader = RowReader(table, fidelity)
    point_reader = PointReader(problem)
    variable_reader = RowReader(table, variables, new_labels=True)
    result_reader = ResultReader(table, problem, measured, found)
    others = results.meta_columns(table, problem, found.values())
    experiments = []
    empty = 0
    mistakes = []
    for row in table.rows:
        word = columns.result_word(table, row, measured.values())
        if word in ("", FAULT):
            empty += 1
            continue
        cells, errors = variable_reader.read(row)
        told, bad_results = (Told(), []) if word == UNMAKEABLE else result_reader.read(row)
        errors += bad_results
        point, wrong = point_reader.point(cells, new_labels=True)
        if errors:  # A bad cell would be reported again, as a missing value.
            wrong = {name: sentence for name, sentence in wrong.items() if name in cells}
        wrong |= point_reader.results(told.values)
        stated, bad_fidelity = fidelity_reader.read(row)
        if fidelity and not (stated or bad_fidelity):
            errors.append(table.message(row, fidelity[FIDELITY].index, "the fidelity is missing."))
        errors += [mistake for mistake in bad_fidelity if mistake not in errors]
        if errors or wrong:
            mistakes += errors + columns.by_cell(table, row, variables | measured, wrong)
        else:
            cheaper = problem.cheaper_fidelity(str(stated[FIDELITY])) if stated else None
            experiments.append(Experiment(point, told, results.meta(table, row, others), cheaper))
    return experiments, empty, mistakes


def _stored_ids(
    repository: Repository, problem: Problem, rows: Sequence[Experiment]
) -> dict[int, str]:
    """For each of the rows that was imported before, its id."""
    point_reader = PointReader(problem)
    version = len(repository.campaign().problems)

    def in_todays_terms(result: Measurement) -> Point:
        if result.problem_version == version:
            return result.point
        known = {name: value for name, value in result.point.items() if name in problem.columns}
        restated, mistakes = point_reader.point(known, new_labels=True)
        return known if mistakes else restated

    stored = [one for one in repository.measurements().values() if one.state == "imported"]
    stored.sort(key=lambda one: one.id)
    objectives = {objective.name for objective in problem.measured}
    latest = repository.trials()
    experiments = [
        Experiment(
            in_todays_terms(one),
            Told({k: value for k, value in one.values.items() if k in objectives}, one.bounds),
            latest[one.id].meta | one.meta,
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
        told = row.told
        content = repr((row.point, result_cells(told.values, told.bounds, told.std), row.meta))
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
            values=told.values,
            bounds=told.bounds,
            std=told.std,
            unmakeable=not told.values,
            meta=row.meta,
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
    """Adds what stored rows lacked. Returns the ids of those that got results or known errors."""
    stored = repository.trials()
    outcomes = []
    for id, row in rows.items():
        old, new = stored[id], row.told
        values = {name: value for name, value in new.values.items() if name not in old.values}
        std = {name: one for name, one in new.std.items() if name not in old.std}
        names = set(map(fold, old.meta))
        meta = {name: text for name, text in row.meta.items() if fold(name) not in names}
        if old.retracted or not (meta or (old.values and (values or std))):
            continue
        if not old.values:
            outcomes.append(Outcome(id=id, unmakeable=True, meta=meta))
            continue
        bounds = old.bounds | {name: side for name, side in new.bounds.items() if name in values}
        values |= old.values
        outcomes.append(Outcome(id=id, values=values, bounds=bounds, std=std, meta=meta))
    return set(intake.take(repository, outcomes, "refuse", dry_run).corrected if outcomes else ())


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


def _kept_columns(table: Table, problem: Problem, used: Mapping[str, int]) -> Iterator[str]:
    if kept := results.meta_columns(table, problem, used.values()):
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
