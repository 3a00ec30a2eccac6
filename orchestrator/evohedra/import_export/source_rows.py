"""What a source's table adds to the rows that are stored of it, and which of those it replaces.

A source may have several tables. One is a later version of a stored one if it has at least half of
its rows. The rows that it no longer has then stop teaching, so a mended slip is gone.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass

from evohedra.state import sources
from evohedra.state.repository import Repository
from evohedra.state.rules import recipe_key
from evohedra_schemas.records import EarlierResult, EarlierState

PREFIX = "_source-"
"""Begins the id of a source's row, which a spreadsheet then never takes for a number."""


@dataclass(frozen=True)
class Refresh:
    new: list[EarlierResult]
    kept: list[str]
    """The ids of the rows that are stored just as the table has them."""
    states: list[tuple[EarlierResult, EarlierState]]


def compare(
    repository: Repository,
    source: str,
    rows: Sequence[EarlierResult],
    is_excluded: Sequence[bool],
    origin: str | None,
) -> Refresh:
    """`rows` have no ids yet. With an `origin`, they replace all that came from there before."""
    tables = defaultdict[str, list[EarlierResult]](list)
    for stored in sources.rows_of(repository, source):
        tables[stored.table].append(stored)
    partners: dict[int, EarlierResult] = {}
    states: list[tuple[EarlierResult, EarlierState]] = []
    for name, table in tables.items():
        free = {number: row for number, row in enumerate(rows) if number not in partners}
        found = _same_rows(free, table)
        partners |= found
        if name == origin or 2 * len(found) >= len(table):
            origin = name if origin is None else origin
            matched = {one.id for one in found.values()}
            states += [(one, "removed") for one in table if one.id not in matched]

    changed = repository.earlier_states()
    taken = set(repository.known_ids(EarlierResult))
    counts = Counter[Hashable]()
    new, kept = [], []
    for number, row in enumerate(rows):
        partner = partners.get(number)
        stays_out = is_excluded[number] or bool(
            partner and changed.get(partner.id) == (partner.source, "excluded")
        )
        if partner and _content(partner) == _content(row):
            kept.append(partner.id)
            # One that was let back in here stays so.
            states += [(partner, "excluded")] if stays_out and partner.id not in changed else []
            continue
        id = _free_id(_content(row), counts, taken)
        origin = id if origin is None else origin
        new.append(row.model_copy(update={"id": id, "table": origin}))
        states += [(partner, "removed")] if partner else []
        states += [(new[-1], "excluded")] if stays_out else []
    return Refresh(new, kept, states)


def _same_rows(
    rows: dict[int, EarlierResult], stored: Sequence[EarlierResult]
) -> dict[int, EarlierResult]:
    """The pairs that agree in the variables and results which both tables have."""
    both = (stored, rows.values())
    variables = set.intersection(*({name for one in each for name in one.point} for each in both))
    results = set.intersection(*({name for one in each for name in one.values} for each in both))

    def key(row: EarlierResult) -> Hashable:
        point = {name: value for name, value in row.point.items() if name in variables}
        values = {name: value for name, value in row.values.items() if name in results}
        bounds = sorted(one for one in row.bounds.items() if one[0] in results)
        return row.source, recipe_key(point), recipe_key(dict(values)), *sorted(values), *bounds

    free = defaultdict[Hashable, list[EarlierResult]](list)
    for one in reversed(stored) if results else ():
        free[key(one)].append(one)
    return {number: alike.pop() for number, row in rows.items() if (alike := free[key(row)])}


def _content(row: EarlierResult) -> Hashable:
    numbers = (recipe_key(dict(one)) for one in (row.point, row.values, row.std))
    return row.source, *numbers, *sorted(row.values), *sorted(row.bounds.items())


def _free_id(content: Hashable, counts: Counter[Hashable], taken: Set[str]) -> str:
    """From the content, so that two imports of one file at the same time store it once."""
    while True:
        counts[content] += 1
        id = PREFIX + hashlib.sha256(f"{content}{counts[content]}".encode()).hexdigest()[:16]
        if id not in taken:
            return id
