"""Tells a row that was imported before from a replicate of it.

Two rows are the same experiment if they have the same point, and agree in every other cell that
both have filled. So a file is recognised after a column was added to it or a result filled in,
and so are rows that were stored without their other cells.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from evohedra.sheets.experiments import Experiment
from evohedra.tables.cells import fold, has_no_value, is_date_or_time
from evohedra.tables.numbers import meanings

MAX_ROUND_OFF = 2e-11
"""Numbers are compared by 12 digits, so those that agree differ by less than this share."""
_COMPARED_CHARS = 200
"""A stored row may have no more of a cell than this."""
_DAY_ZERO = datetime(1899, 12, 30)
"""Spreadsheets count days from here."""
_LIKELY_DAYS = range(20_000, 80_000)


def match(rows: Sequence[Experiment], stored: Sequence[Experiment]) -> dict[int, int]:
    """For each row that is stored already, its place in `stored`. None is matched twice."""
    if not stored:
        return {}
    by_point = defaultdict[str, dict[int, Experiment]](dict)
    for place, experiment in enumerate(stored):
        by_point[_point_key(experiment)][place] = experiment
    rows_by_point = defaultdict[str, dict[int, Experiment]](dict)
    for number, row in enumerate(rows):
        rows_by_point[_point_key(row)][number] = row
    matches = {}
    for point in rows_by_point.keys() & by_point.keys():
        # The surest matches come first, so that a looser one cannot take their partner.
        for matcher in (_identical, _with_same_results, _with_more_results):
            if rows_by_point[point] and by_point[point]:
                for number, place in list(matcher(rows_by_point[point], by_point[point])):
                    matches[number] = place
                    del rows_by_point[point][number]
                    del by_point[point][place]
    return matches


Group = Mapping[int, Experiment]
Matches = Iterator[tuple[int, int]]


def _identical(rows: Group, stored: Group) -> Matches:
    def key(experiment: Experiment) -> Hashable:
        told = experiment.told
        return _key(told.values), _key(told.bounds), frozenset(experiment.meta.items())

    places = defaultdict[Hashable, list[int]](list)
    for place in reversed(list(stored)):
        places[key(stored[place])].append(place)
    for number, row in rows.items():
        if free := places[key(row)]:
            yield number, free.pop()


def _with_same_results(rows: Group, stored: Group) -> Matches:
    return _agreeing(rows, stored, lambda a, b: a.told.values.keys() == b.told.values.keys())


def _with_more_results(rows: Group, stored: Group) -> Matches:
    def nested(a: Experiment, b: Experiment) -> bool:
        fewer, more = sorted((a.told.values.keys(), b.told.values.keys()), key=len)
        return bool(fewer) and fewer < more

    return _agreeing(rows, stored, nested)


def _agreeing(
    rows: Group, stored: Group, allowed: Callable[[Experiment, Experiment], bool]
) -> Matches:
    """Pairs that agree wherever both have a cell. An index by cell spares comparing all pairs."""
    free = {place: _readings(experiment) for place, experiment in stored.items()}
    names = {name for cells in free.values() for name in cells}
    index = defaultdict[Hashable, set[int]](set)
    for place, cells in free.items():
        for entry in _index_entries(cells, names):
            index[entry].add(place)
    for number, row in rows.items():
        cells = _readings(row)
        options = [
            [index[name, reading] for reading in (*cells[name], None)]
            for name in cells.keys() & names
        ]
        fewest = min(options, key=lambda sets: sum(map(len, sets)), default=[set(free)])
        for place in (place for places in fewest for place in places):
            other = free[place]
            agree = all(cells[name] & other[name] for name in cells.keys() & other.keys())
            if agree and allowed(row, stored[place]):
                for entry in _index_entries(free.pop(place), names):
                    index[entry].discard(place)
                yield number, place
                break


Readings = dict[Hashable, frozenset[Hashable]]
"""For each filled cell of a row, all that it can mean."""


def _index_entries(cells: Readings, names: set[Hashable]) -> list[Hashable]:
    """An empty cell is listed under None."""
    return [(name, reading) for name in names for reading in cells.get(name, [None])]


def _readings(experiment: Experiment) -> Readings:
    told = experiment.told
    readings: Readings = {
        ("result", name): frozenset([f"{told.bounds.get(name, '')}{_digits(value)}"])
        for name, value in told.values.items()
    }
    for name, cell in experiment.meta.items():
        if not has_no_value(text := str(cell)[:_COMPARED_CHARS]):
            readings["other", fold(name)] = _cell_readings(text)
    return readings


@functools.lru_cache(maxsize=4096)
def _cell_readings(text: str) -> frozenset[Hashable]:
    from dateutil import parser

    readings: set[Hashable] = {fold(text)}
    if numbers := meanings(text.rstrip("% ")).values():
        readings.update(f"{number:.14g}" for number in numbers)
        days = [number for number in numbers if int(min(abs(number), 1e9)) in _LIKELY_DAYS]
        readings.update(_minute(_DAY_ZERO + timedelta(day, seconds=0.5)) for day in days)
    elif is_date_or_time(text) or ":" in text:
        # 04/03/2024 can be in April or in March, and 2024-03-04 only in March.
        for day_first in (False,) if text[:4].isdigit() else (False, True):
            with suppress(ValueError, OverflowError):
                moment = parser.parse(text, default=_DAY_ZERO, dayfirst=day_first, ignoretz=True)
                readings.add(_minute(moment))
    return frozenset(readings)


def _minute(moment: datetime) -> datetime:
    """A spreadsheet drops the seconds when it saves a time as text."""
    return moment.replace(second=0, microsecond=0)


def _point_key(experiment: Experiment) -> str:
    """The same for equal points, whatever their order, zeros and last digits."""
    stated = {name: value for name, value in experiment.point.items() if value}
    return f"{_key(stated)}\0{experiment.cheaper_fidelity}"


def _digits(number: float) -> str:
    """Rounded first as a spreadsheet saves it, or the two might round different ways."""
    return f"{float(f'{number:.15g}'):.12g}"


def _key(values: Mapping[str, Any]) -> str:
    return "\0".join(
        name + "\0" + (value if isinstance(value, str) else _digits(value))
        for name, value in sorted(values.items())
    )
