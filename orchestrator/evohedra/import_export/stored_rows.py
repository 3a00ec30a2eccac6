"""The ids of imported rows: finds those of rows that are stored, and gives the others new ones.

An id is a hash of the row's content and of a count that tells equal rows apart. So two imports of
one file at the same time store it once, and a row that is stored just as it is now is found
without reading any record. Stored campaigns depend on how the hash is made.
"""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from evohedra.import_export import repeats
from evohedra.jobs import intake
from evohedra.jobs.revisions import mark, revised, revisions
from evohedra.sheets.experiments import Experiment
from evohedra.sheets.exported import Marks, with_first_id
from evohedra.sheets.results import Told
from evohedra.state.repository import Repository, now
from evohedra.state.result_pages import result_table
from evohedra.tables.cells import fold, shown
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.outcomes import result_cells
from evohedra_schemas.points import PointReader
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, CampaignRecord, Measurement


@dataclass(frozen=True)
class Identified:
    new: dict[str, Experiment]
    """The rows that were not imported before, by the ids that they are to have."""
    stored: list[str]
    """The ids of the other rows. Both are in the order of the table."""
    additions: list[Outcome]
    """What those rows tell that the stored ones lack."""
    corrections: list[Outcome]
    revisions: dict[str, int]
    """The revision that each corrected row has in the export."""
    marks: dict[str, Marks]
    """What a later export of another campaign says has changed there, by the stored row's id."""
    plates: dict[str, str]
    """The plate that the table gives each stored row."""


def identify(
    repository: Repository, campaign: CampaignRecord, problem: Problem, rows: Sequence[Experiment]
) -> Identified:
    """`problem` is the one that the rows were read with."""
    taken = {id for id in repository.known_ids(Measurement) if id.startswith(IMPORTED)}
    contents = _contents(problem, rows)
    unchanged = _unchanged(contents, taken)
    candidates = []
    if taken and len(unchanged) < len(rows):
        unsettled = [row for number, row in enumerate(rows) if number not in unchanged]
        similar = _with_shared_results(repository, campaign, unsettled)
        # Rows that may compete for one stored row are matched together, in the table's order.
        unchanged = {number: id for number, id in unchanged.items() if id not in similar}
        candidates = repository.measured(sorted(similar))
    others = {number: row for number, row in enumerate(rows) if number not in unchanged}
    histories = revisions(repository, [one.id for one in candidates if _is_revised(one.id, taken)])
    latest = {one.id: histories.get(one.id, [one])[-1] for one in candidates}
    version = len(campaign.problems)
    changed = _changed(problem, version, others, candidates, latest)
    # The file may have been mended as well as the stored row.
    unmatched = {number: row for number, row in others.items() if number not in changed}
    mended = [latest[id] for id in sorted(histories.keys() - changed.values())]
    changed |= _changed(problem, version, unmatched, mended, latest)

    stored = unchanged | changed
    corrected = _corrected_since(repository, rows, stored) if taken else {}
    stored |= corrected
    of_corrected = revisions(repository, corrected.values())
    corrected = {
        number: id
        for number, id in corrected.items()
        if rows[number].marks.revision >= of_corrected[id][-1].exported_revision
    }
    new = [number for number in others if number not in stored]
    new_ids = _new_ids([contents[number] for number in new], taken)
    additions = (
        _addition(problem, histories.get(id, [latest[id]]), rows[number])
        for number, id in changed.items()
    )
    return Identified(
        new={id: rows[number] for id, number in zip(new_ids, new, strict=True)},
        stored=[stored[number] for number in sorted(stored)],
        additions=list(filter(None, additions)),
        corrections=[
            _correction(problem, of_corrected[id], rows[number]) for number, id in corrected.items()
        ],
        revisions={id: rows[number].marks.revision for number, id in corrected.items()},
        marks={id: rows[number].marks for number, id in stored.items() if rows[number].marks.flags},
        plates={id: plate for number, id in stored.items() if (plate := rows[number].marks.plate)},
    )


def amend(repository: Repository, rows: Identified, dry_run: bool) -> tuple[set[str], set[str]]:
    """Brings stored rows up to date.

    Returns the ids of those that only gained results, and of those whose results or marks changed.
    """
    receipts = []
    if rows.additions:
        receipts.append(intake.take(repository, rows.additions, "refuse", dry_run))
    note = "corrected in a later export"
    if rows.corrections:
        receipts.append(intake.take(repository, rows.corrections, "correct", dry_run, note))
    completed = {id for receipt in receipts for id in receipt.measured}
    changed = {id for receipt in receipts for id in receipt.corrected}
    # Rows with the same marks and note go in one write, since each write waits for the disk.
    alike = defaultdict[tuple[tuple[tuple[str, int], ...], str | None], list[str]](list)
    for id, number in rows.revisions.items():
        alike[(("exported_revision", number),), note].append(id)
    for id, history in revisions(repository, rows.marks).items():
        marks = rows.marks[id]
        # A mark that it once had was taken off here on purpose.
        if flags := [(k, True) for k in marks.flags if not any(getattr(one, k) for one in history)]:
            alike[tuple(flags), marks.note].append(id)
            changed.add(id)
    for (fields, reason), ids in () if dry_run else alike.items():
        mark(repository, ids, dict(fields), reason)
    latest = (history[-1] for history in revisions(repository, rows.plates).values())
    moved = [
        revised(one, {"plate": rows.plates[one.trial], "received": now()})
        for one in latest
        if one.plate != rows.plates[one.trial]
    ]
    changed.update(one.trial for one in (moved if dry_run else repository.insert(moved)))
    return completed - changed, changed


def _corrected_since(
    repository: Repository, rows: Sequence[Experiment], stored: Mapping[int, str]
) -> dict[int, str]:
    """In a later export of a campaign, the stored row of each job whose cells have changed.

    Two campaigns may have one name, and so the same ids. It is the same one if at least half of the
    ids that are known here have what they had.
    """
    exported = {
        n: row.meta["id"] for n, row in enumerate(rows) if row.marks.status and "id" in row.meta
    }
    if not exported.keys() - stored.keys():
        return {}
    known = defaultdict[object, list[str]](list)
    for one in repository.trials().values():
        if one.imported and "id" in one.meta:
            known[one.meta["id"]].append(one.trial)
    matched = set(stored.values())
    changed = {
        number: ids[0]
        for number, id in exported.items()
        if number not in stored and len(ids := known[id]) == 1 and ids[0] not in matched
    }
    is_same_campaign = len(exported.keys() & stored.keys()) >= len(changed)
    return changed if is_same_campaign else {}


def _correction(problem: Problem, history: Sequence[Measurement], row: Experiment) -> Outcome:
    last, told = history[-1], row.told
    if not told.values:
        is_failed = row.marks.flags.get("retracted", False)
        error = "failed in a later export" if is_failed else None
        return Outcome(id=last.trial, point=row.point, error=error, unmakeable=not is_failed)
    return Outcome(
        id=last.trial,
        point=row.point,
        **told.for_outcome(problem),
        retract=tuple(last.values.keys() - told.values.keys()),
    )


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


def _with_shared_results(
    repository: Repository, campaign: CampaignRecord, rows: Sequence[Experiment]
) -> set[str]:
    """The ids of the imported rows that can match one of these, found without reading records.

    To match, two rows must have a result in common, or both have none.
    """
    import numpy as np  # Most commands start without it.

    table = result_table(repository, campaign)
    shares_one = np.zeros(len(table), bool)
    has_none = np.ones(len(table), bool)
    for name in (objective.name for objective in campaign.problem.measured):
        told = np.sort([row.told.values[name] for row in rows if name in row.told.values])
        stored = table.values_of(campaign.problem, name)
        slack = repeats.MAX_ROUND_OFF * abs(stored)
        shares_one |= told.searchsorted(stored - slack) < told.searchsorted(stored + slack, "right")
        has_none &= np.isnan(stored)
    can_match = shares_one | (has_none & any(not row.told.values for row in rows))
    return set(table.trial[can_match & table.imported])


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

    def in_todays_terms(result: Measurement) -> Experiment:
        """A variable that is gone is one of a row's other cells now, and the other way round."""
        point = latest[result.trial].point | result.point
        meta = with_first_id(latest[result.trial].meta | result.meta)
        if result.problem_version != version:
            gone = {k: one for k, one in point.items() if k not in problem.columns}
            meta = {k: shown(one) for k, one in gone.items() if one is not None} | meta
            known = {name: value for name, value in point.items() if name not in gone}
            restated, mistakes = point_reader.point(known, new_labels=True)
            point = known if mistakes else restated
        values = {name: value for name, value in result.values.items() if name in objectives}
        return Experiment(point, Told(values, result.bounds), meta, result.cheaper_fidelity)

    stored = list(map(in_todays_terms, candidates))
    numbers = list(rows)
    matches = repeats.match(list(rows.values()), stored)
    return {numbers[row]: candidates[matches[row]].trial for row in sorted(matches)}


def _addition(problem: Problem, history: Sequence[Measurement], row: Experiment) -> Outcome | None:
    old, new = history[-1], row.told
    # What a correction has taken back does not return with the old file.
    values = {
        k: value for k, value in new.values.items() if all(k not in one.values for one in history)
    }
    std = {k: error for k, error in new.std.items() if all(k not in one.std for one in history)}
    std = {name: error for name, error in std.items() if name in values | old.values}
    names = set(map(fold, [*old.meta, *old.point, *old.values]))
    meta = {name: text for name, text in row.meta.items() if fold(name) not in names}
    if old.retracted or not (meta or (old.values and (values or std))):
        return None
    if not old.values:
        return Outcome(id=old.trial, unmakeable=True, meta=meta)
    bounds = old.bounds | {name: side for name, side in new.bounds.items() if name in values}
    told = Told(values | old.values, bounds, std)
    return Outcome(id=old.trial, meta=meta, **told.for_outcome(problem))
