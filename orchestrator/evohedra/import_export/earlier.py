"""The results of a related campaign, from any table.

They are read more leniently than this campaign's own: they may be in other units, lack a variable,
and have labels and components that the problem has not.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from evohedra.import_export import imports, source_rows
from evohedra.sheets import columns, exported, recipes
from evohedra.sheets.results import ResultReader, Told, computed_columns
from evohedra.state import sources, versions
from evohedra.state.repository import Repository
from evohedra.tables.cells import shown
from evohedra.tables.garbage import collector_paused
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra.tables.values import Column, RowReader
from evohedra_schemas.base import Contract, Label, Point
from evohedra_schemas.descriptors import DescriptorTable
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import SheetReceipt
from evohedra_schemas.explain import validated
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.points import WEIGHING, PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import EarlierResult
from evohedra_schemas.variables import Categorical, Discrete, Mixture, Range

MAX_SOURCES = 500
"""Each is two inputs of every model."""
_LISTED_LABELS = 5


class _Named(Contract):
    source: Label


@dataclass
class _Row:
    number: int
    source: str
    point: Point
    told: Told
    other_components: Point = field(default_factory=dict)


@collector_paused()
def import_results(
    repository: Repository,
    file: Source,
    source: str,
    mapping: Mapping[str, str],
    dry_run: bool = False,
    skip_bad: bool = False,
    *,
    origin: str | None = None,
    excluded: Collection[int] = (),
) -> SheetReceipt:
    """`mapping` gives, for a name in the problem, the table's column. Equal rows are replicates.

    A table replaces the one before it of the same `origin`. `excluded` are some of its rows.
    """
    validated(_Named, {"source": source})
    campaign = repository.campaign()
    problem = campaign.problem
    if not problem.search.method.models.candidates:
        raise InputError(
            f"{repository.name} cannot learn from {source}, since its search has no model. "
            "Update it to a preset that has one, such as auto."
        )
    table, found = imports.open_table(file, problem, mapping, campaign.renames, described_too=True)
    variables = columns.variable_columns(problem, found)
    if not variables:
        table.require(next(iter(problem.columns)))
    # Their scale does not matter, so 62% may be read as 62, and nothing is out of range.
    results = {
        name: replace(column, bounds=None, in_percent=True)
        for name, column in columns.result_columns(problem, found).items()
    }
    recipes.keep_data(table, problem, variables, results)
    exported.drop_uncounted(table)
    imports.drop_own_rows(repository, table, problem, found)

    rows, empty, mistakes = _read(
        table, source, variables, results, ResultReader(table, problem, results, found)
    )
    factors: dict[str, float] = {}
    by_name = {variable.name: variable for variable in problem.variables}
    for mixture in map(by_name.__getitem__, problem.totals):
        if isinstance(mixture, Mixture) and (own := variables.keys() & mixture.components):
            if isinstance(mixture.total, str):  # It is in the units of the amount that it divides.
                factors[mixture.name] = factors.get(problem.columns[mixture.total].name, 1)
                _scale(rows, own, factors[mixture.name])
                continue
            factor = factors[mixture.name] = _rescale(table, mixture.name, mixture.total, own, rows)
            found |= _add_other_components(table, mixture, mixture.total, factor, found, rows)
    rows, wrong = _checked(table, problem, variables, rows)
    refuse(() if skip_bad else mistakes + wrong, columns.SKIP_ADVICE)

    records = [_record(repository.key, source, row) for row in rows]
    is_excluded = [row.number in excluded for row in rows]
    refresh = source_rows.compare(repository, source, records, is_excluded, origin)
    if len({*sources.counts(repository), *(one.source for one in refresh.new)}) > MAX_SOURCES:
        raise InputError(f"A campaign can learn from at most {MAX_SOURCES} earlier ones.")
    versions.require_describable(
        campaign.problems, [*repository.everything_learned(), *refresh.new]
    )
    if not dry_run:
        imports.insert(repository, refresh.new)
        sources.change(repository, refresh.states)
    notes = [*table.notes, *_notes(table, problem, found, rows)]
    if removed := sum(state == "removed" for _, state in refresh.states):
        notes.append(
            f"stored rows of {source} that this later version of them replaces: {removed:,}"
        )
    return SheetReceipt(
        measured=tuple(one.id for one in refresh.new),
        repeated=tuple(refresh.kept),
        empty=empty,
        skipped=tuple(mistakes + wrong),
        notes=tuple(notes),
        dry_run=dry_run,
    )


def _read(
    table: Table,
    source: str,
    variables: dict[str, Column],
    results: dict[str, Column],
    result_reader: ResultReader,
) -> tuple[list[_Row], int, list[str]]:
    """The rows that have results, how many have none, and the mistakes in the others."""
    fidelity = (
        None if FIDELITY in map(str.casefold, variables | results) else table.column(FIDELITY)
    )
    fidelities = set() if fidelity is None else set(table.cells(fidelity))
    numbers = [n for n in table.rows if columns.result_word(table, n, results.values()) is None]
    values = RowReader(table, variables, new_labels=True).read_rows(numbers)
    told, bad_results = result_reader.read(numbers)
    rows = []
    mistakes = []
    for position, (number, cells) in enumerate(zip(numbers, values.filled(), strict=True)):
        errors = values.mistakes.get(position, []) + bad_results.get(position, [])
        mistakes += errors
        name = source
        if fidelity is not None and len(fidelities) > 1:  # Each has a scale of its own.
            name = f"{source} ({shown(table.cell(number, fidelity))[:100]})"
        if not errors:
            rows.append(_Row(number, name, cells, told[position]))
    return rows, len(table.rows) - len(numbers), mistakes


def _amount(point: Point, names: Iterable[str]) -> float:
    return sum(float(point.get(name) or 0) for name in names)


def _rescale(table: Table, mixture: str, total: float, names: set[str], rows: list[_Row]) -> float:
    """Brings amounts in per cent, in fractions or in another total to the mixture's own."""
    sums = sorted(filter(None, (_amount(row.point, names) for row in rows)))
    factor = total / _their_total(sums, total) if sums else 1
    if abs(factor - 1) <= WEIGHING:
        return 1
    _scale(rows, names, factor)
    table.notes.append(f"the amounts of {mixture} were multiplied by {factor:g}")
    return factor


def _scale(rows: list[_Row], names: set[str], factor: float) -> None:
    for row in rows:
        row.point |= {name: factor * _amount(row.point, [name]) for name in names}


def _their_total(sums: list[float], ours: float) -> float:
    """From the rows' sums, in order. A row with a component that is not ours sums to less."""
    usual = sums[len(sums) // 2]
    if sums[-1] - sums[0] <= 2 * WEIGHING * usual:
        return usual
    if usual > (1 + WEIGHING) * ours:
        return 100 if 50 < sums[-1] <= 100 * (1 + WEIGHING) else sums[-1]
    return ours / 100 if sums[-1] <= (1 + WEIGHING) * ours / 100 else ours


def _add_other_components(
    table: Table,
    mixture: Mixture,
    total: float,
    factor: float,
    found: Mapping[str, int],
    rows: list[_Row],
) -> dict[str, int]:
    """Takes columns that have descriptors and fill up the mixture as further components.

    Without descriptors such a component says nothing of ours, and the amounts just sum to less.
    """
    if not isinstance(mixture.descriptors, DescriptorTable):
        return {}
    described = set(mixture.descriptors.labels) - found.keys()
    lacking = [total - _amount(row.point, mixture.components) for row in rows]
    slack = WEIGHING * total
    others = {}
    for column, name in enumerate(table.header):
        if name in described and column not in found.values():
            reader = RowReader(table, {name: Column(column, optional=True)})
            amounts = [factor * _amount(reader.read(row.number)[0], [name]) for row in rows]
            # P may be a pressure, and Y a yield.
            if all(0 <= one <= most + slack for one, most in zip(amounts, lacking, strict=True)):
                others[name] = column, amounts
    filled = [sum(amounts) for amounts in zip(*(one for _, one in others.values()), strict=True)]
    if any(abs(one - most) > slack for one, most in zip(filled, lacking, strict=False)):
        return {}
    for name, (_, amounts) in others.items():
        for row, amount in zip(rows, amounts, strict=True):
            row.other_components[name] = amount
    return {name: column for name, (column, _) in others.items()}


def _checked(
    table: Table, problem: Problem, variables: dict[str, Column], rows: list[_Row]
) -> tuple[list[_Row], list[str]]:
    """The rows that are points, as far as the table has columns, and the others' mistakes."""
    reader = PointReader(problem)
    good = []
    mistakes = []
    for row in rows:
        point, wrong = reader.point(row.point, new_labels=True)
        if wrong := {name: sentence for name, sentence in wrong.items() if name in variables}:
            mistakes += columns.by_cell(table, row.number, variables, wrong)
        else:
            stated = {name: value for name, value in point.items() if value is not None}
            good.append(replace(row, point=stated | row.other_components))
    return good, mistakes


def _record(campaign: str, label: str, row: _Row) -> EarlierResult:
    """It has no id yet."""
    return EarlierResult(
        campaign=campaign,
        id="",
        source=row.source,
        label=None if label == row.source else label,
        point=row.point,
        values=row.told.values,
        bounds=row.told.bounds,
        std=row.told.std,
    )


def _notes(
    table: Table, problem: Problem, found: Mapping[str, int], rows: list[_Row]
) -> Iterator[str]:
    yield from imports.column_notes(table, problem, found)
    computed = computed_columns(table, problem, found.values())
    if unused := table.unused([*found.values(), *computed]):
        yield f"columns that were not used: {imports.listed_columns(unused.values())}"
    for variable in problem.variables:
        name = variable.name
        values = {row.point[name] for row in rows if name in row.point}
        if not isinstance(variable, Mixture) and name not in found:
            yield f"there is no column {name!r}, so these results speak for all its values"
        elif isinstance(variable, Categorical):
            if others := sorted(map(str, values - set(variable.values))):
                listed = ", ".join(others[:_LISTED_LABELS]) + ", ..." * (
                    len(others) > _LISTED_LABELS
                )
                yield f"labels of {name} that teach and are never suggested: {listed}"
        elif isinstance(variable, Range | Discrete) and values:
            ends = variable.bounds if isinstance(variable, Range) else variable.values
            if not any(min(ends) <= float(value or 0) <= max(ends) for value in values):
                yield f"every {name} lies outside its bounds. If its unit is another, convert it"
