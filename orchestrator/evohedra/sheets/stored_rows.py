"""The ids of imported rows: finds those of rows that are stored, and gives the others new ones.

An id is a hash of the row's content and of a count that tells equal rows apart. So two imports of
one file at the same time store it once, and a row that is stored just as it is now is found
without reading any record. Stored campaigns depend on how the hash is made.
"""

import hashlib
import itertools
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from evohedra.jobs import intake
from evohedra.jobs.revisions import revisions
from evohedra.sheets import repeats
from evohedra.sheets.cells import fold
from evohedra.sheets.experiments import Experiment
from evohedra.sheets.results import Told
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.outcomes import result_cells
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, Measurement


@dataclass(frozen=True)
class Identified:
    new: dict[str, Experiment]
    """The rows that were not imported before, by the ids that they are to have."""
    stored: list[str]
    """The ids of the other rows. Both are in the order of the table."""
    additions: list[Outcome]
    """What those rows tell that the stored ones lack."""


def identify(
    repository: Repository, problem: Problem, version: int, rows: Sequence[Experiment]
) -> Identified:
    """`problem` is the one that the rows were read with, and `version` is its number."""
    taken = {id for id in repository.ids(Measurement) if id.startswith(IMPORTED)}
    contents = _contents(problem, rows)
    unchanged = _unchanged(contents, taken)
    candidates = []
    if taken and len(unchanged) < len(rows):
        unsettled = [row for number, row in enumerate(rows) if number not in unchanged]
        could_match = repeats.result_filter(unsettled, problem)
        # Rows that may compete for one stored row are matched together, in the table's order.
        unchanged = {n: id for n, id in unchanged.items() if not could_match(rows[n].told.values)}
        candidates = _candidates(repository, taken.difference(unchanged.values()), could_match)
    others = {number: row for number, row in enumerate(rows) if number not in unchanged}
    revised = revisions(repository, [one.id for one in candidates if _is_revised(one.id, taken)])
    latest = {one.id: revised.get(one.id, [one])[-1] for one in candidates}
    changed = _changed(problem, version, others, candidates, latest)

    stored = unchanged | changed
    new = [number for number in others if number not in changed]
    new_ids = _new_ids([contents[number] for number in new], taken)
    additions = (_addition(latest[id], rows[number]) for number, id in changed.items())
    return Identified(
        new={id: rows[number] for id, number in zip(new_ids, new, strict=True)},
        stored=[stored[number] for number in sorted(stored)],
        additions=list(filter(None, additions)),
    )


def complete(repository: Repository, additions: Sequence[Outcome], dry_run: bool) -> set[str]:
    """Adds what stored rows lacked. Returns the ids of those that got results or known errors."""
    if not additions:
        return set()
    return set(intake.take(repository, additions, "refuse", dry_run).corrected)


def _contents(problem: Problem, rows: Iterable[Experiment]) -> list[str]:
    """For each row, the `repr` of its point, results and other cells, and then its fidelity."""
    # All points have the same names, which a template spares writing out each time.
    entries = ", ".join(repr(name).replace("%", "%%") + ": %r" for name in problem.columns)
    template = "({" + entries + "}, %r, %r)%s"
    contents = []
    for row in rows:
        cells = result_cells(row.told.values, row.told.bounds, row.told.std)
        parts = (*row.point.values(), cells, row.meta, row.cheaper_fidelity or "")
        contents.append(template % parts)
    return contents


def _id(content: str, count: int) -> str:
    return IMPORTED + hashlib.sha256(f"{content}{count}".encode()).hexdigest()[:14]


def _new_ids(contents: Iterable[str], taken: Set[str]) -> list[str]:
    ids = []
    counts: dict[str, int] = {}
    for content in contents:
        count = counts.get(content, 0) + 1
        while (id := _id(content, count)) in taken:
            count += 1
        counts[content] = count
        ids.append(id)
    return ids


def _is_revised(id: str, taken: Set[str]) -> bool:
    return f"{id}#2" in taken


def _unchanged(contents: Sequence[str], taken: Set[str]) -> dict[int, str]:
    """For each row that is stored with the very same content, its id."""
    found = {}
    free: dict[str, list[str]] = {}
    for number, content in enumerate(contents if taken else ()):
        if (ids := free.get(content)) is None:
            ids = free[content] = []
            for count in itertools.count(1):
                if (id := _id(content, count)) not in taken:
                    break
                if not _is_revised(id, taken):  # Or its id may no longer say what it holds.
                    ids.append(id)
            ids.sort(reverse=True)
        if ids:
            found[number] = ids.pop()
    return found


def _candidates(
    repository: Repository, ids: Set[str], could_match: repeats.ResultFilter
) -> list[Measurement]:
    """The imported rows among these measurements whose results pass the filter, by id."""
    stored = repository.measurements() if ids else {}
    found = (stored[id] for id in ids)
    found = (one for one in found if one.state == "imported" and could_match(one.values))
    return sorted(found, key=lambda one: one.id)


def _changed(
    problem: Problem,
    version: int,
    rows: Mapping[int, Experiment],
    candidates: Sequence[Measurement],
    latest: Mapping[str, Measurement],
) -> dict[int, str]:
    """For each row that is stored in another spelling, or with more or fewer cells, its id."""
    if not candidates:
        return {}
    point_reader = PointReader(problem)
    objectives = {objective.name for objective in problem.measured}

    def in_todays_terms(result: Measurement) -> Point:
        if result.problem_version == version:
            return result.point
        known = {name: value for name, value in result.point.items() if name in problem.columns}
        restated, mistakes = point_reader.point(known, new_labels=True)
        return known if mistakes else restated

    stored = [
        Experiment(
            in_todays_terms(one),
            Told({k: value for k, value in one.values.items() if k in objectives}, one.bounds),
            latest[one.id].meta | one.meta,
            one.cheaper_fidelity,
        )
        for one in candidates
    ]
    numbers = list(rows)
    matches = repeats.match(list(rows.values()), stored)
    return {numbers[row]: candidates[matches[row]].id for row in sorted(matches)}


def _addition(old: Measurement, row: Experiment) -> Outcome | None:
    new = row.told
    values = {name: value for name, value in new.values.items() if name not in old.values}
    std = {name: one for name, one in new.std.items() if name not in old.std}
    names = set(map(fold, old.meta))
    meta = {name: text for name, text in row.meta.items() if fold(name) not in names}
    if old.retracted or not (meta or (old.values and (values or std))):
        return None
    if not old.values:
        return Outcome(id=old.trial, unmakeable=True, meta=meta)
    bounds = old.bounds | {name: side for name, side in new.bounds.items() if name in values}
    return Outcome(id=old.trial, values=values | old.values, bounds=bounds, std=std, meta=meta)
