"""Earlier results, or the user's own points, from any table."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence

from evohedra import steering, versions
from evohedra.history import History, now
from evohedra.sheets.grid import Source
from evohedra.sheets.plates import FAULT, SKIP_ADVICE, UNMAKEABLE, labels_of, word_in
from evohedra.sheets.table import Table, shown
from evohedra_schemas.base import Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import SheetReceipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, CampaignRecord, Job, Measurement
from evohedra_schemas.variables import Mixture

_CHUNK = 10_000


def import_results(
    history: History,
    source: Source,
    mapping: Mapping[str, str],
    dry_run: bool = False,
    skip_bad: bool = False,
) -> SheetReceipt:
    """`mapping` gives, for a name in the problem, the table's column. Equal rows are replicates."""
    campaign = history.campaign()
    problem = versions.widened(campaign.problems, [])
    objectives = [objective.name for objective in problem.objectives]
    table, columns, notes = _open(source, problem, objectives, mapping)
    results = {name: columns.pop(name) for name in objectives if name in columns} or {
        objectives[0]: table.require(objectives[0])
    }
    labels = labels_of(problem)
    numeric = [column for name, column in (columns | results).items() if name not in labels]
    table.drop_units(
        numeric, keep=[row for row in list(table.rows)[:2] if word_in(table, row, results)]
    )
    if own := _own_rows(history, table):
        notes.append(f"rows left out because they are this campaign's own jobs: {len(own):,}")
        table.drop(own)

    found, empty, problems, seen, received = [], 0, [], Counter[str](), now()
    for row in table.rows:
        word = word_in(table, row, results)
        if word == FAULT or all(table.cell(row, column) == "" for column in results.values()):
            empty += 1
            continue
        cells, errors = table.record(
            row, columns if word else columns | results, labels, any_label=True
        )
        values = {
            name: value for name in results if isinstance(value := cells.pop(name, None), float)
        }
        point, errors = (
            (cells, errors) if errors else _completed(table, row, problem, columns, cells)
        )
        problems += errors
        if not errors:
            # The id comes from the content, so the same rows are the same also in another file.
            seen[
                content := repr(
                    ([(k, v) for k, v in sorted(point.items()) if v], sorted(values.items()))
                )
            ] += 1
            id = IMPORTED + hashlib.sha256(f"{content}{seen[content]}".encode()).hexdigest()[:14]
            found.append(
                Measurement(
                    campaign=history.name,
                    id=id,
                    tag=id,
                    individual=id,
                    state="imported",
                    point=point,
                    values=values,
                    unmakeable=word == UNMAKEABLE,
                    problem_version=len(campaign.problems),
                    received=received,
                )
            )
    refuse(() if skip_bad else problems, SKIP_ADVICE)
    steering.require_describable(campaign.problems, [*history.results(), *found])

    known = set(history.store.ids(Measurement, history.name))
    new = [one for one in found if one.id not in known]
    for first in range(0, 0 if dry_run else len(new), _CHUNK):
        history.store.insert(new[first : first + _CHUNK])
    return SheetReceipt(
        measured=tuple(one.id for one in new if one.values),
        unmakeable=tuple(one.id for one in new if one.unmakeable),
        repeated=tuple(one.id for one in found if one.id in known),
        empty=empty,
        skipped=tuple(problems),
        notes=(*table.notes, *notes, *_outside(campaign, found)),
        dry_run=dry_run,
    )


def read_points(problem: Problem, source: Source, others: Sequence[str] = ()) -> list[Point]:
    names = [*problem.columns, *others]
    table, labels = Table(source, names), labels_of(problem)
    columns = table.columns(names) or {name: table.require(name) for name in names}
    if len(table.rows) > 1:
        table.drop_units([column for name, column in columns.items() if name not in labels])
    records = [table.record(row, columns, labels) for row in table.rows]
    refuse((error for _, errors in records for error in errors), "Nothing was changed.")
    return [
        {name: value for name, value in cells.items() if value is not None} for cells, _ in records
    ]


def _open(
    source: Source, problem: Problem, objectives: list[str], mapping: Mapping[str, str]
) -> tuple[Table, dict[str, int], list[str]]:
    names = [*problem.columns, *objectives]
    for name in mapping.keys() - set(names):
        raise InputError(
            f"{name!r} is not a name in the problem.{suggest(name, names)} Map as NAME=COLUMN."
        )
    table = Table(source, [mapping.get(name, name) for name in names])
    columns = table.columns(
        name for name in names if name not in mapping and name not in mapping.values()
    )
    columns |= {name: table.require(column) for name, column in mapping.items()}
    for variable in problem.variables:
        own = variable.components if isinstance(variable, Mixture) else [variable.name]
        if not (columns.keys() & own or variable.assume is not None or variable.when):
            raise InputError(
                f"{source.name}: there is no column {own[0]!r}.{suggest(own[0], table.header)} "
                f"Name it with --map '{own[0]}=COLUMN', or give the variable an assume."
            )
    absent = [
        name
        for name, v in problem.columns.items()
        if isinstance(v, Mixture) and name not in columns
    ]
    unused = [
        text for column, text in enumerate(table.header) if text and column not in columns.values()
    ]
    notes = [f"components with no column, taken as 0: {', '.join(absent)}"] * bool(absent)
    return (
        table,
        columns,
        notes + [f"columns that were not used: {', '.join(unused)[:500]}"] * bool(unused),
    )


def _completed(
    table: Table, row: int, problem: Problem, columns: Mapping[str, int], cells: Point
) -> tuple[Point, list[str]]:
    point = versions.restated(
        problem, {name: value for name, value in cells.items() if value is not None}
    )
    return point, [
        str(table.error(row, columns.get(name, 0), f"{name} has no value."))
        for name in problem.missing(point)
    ]


def _own_rows(history: History, table: Table) -> list[int]:
    """An export of this campaign would otherwise count every result twice."""
    if (column := table.column("id")) is None:
        return []
    ids = {*history.store.ids(Job, history.name), *history.store.ids(Measurement, history.name)}
    return [row for row in table.rows if shown(table.cell(row, column)) in ids]


def _outside(campaign: CampaignRecord, results: list[Measurement]) -> list[str]:
    from evohedra.judging import breaches

    rules = breaches(
        versions.widened(campaign.problems, results), [one.point for one in results], as_made=True
    )
    counts = Counter(filter(None, rules)).most_common(5)
    return [
        f"rows that teach the models and are never recommended, for breaking {rule}: {n:,}"
        for rule, n in counts
    ]
