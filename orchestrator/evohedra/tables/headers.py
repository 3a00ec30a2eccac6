"""Finds how to read a file: with which separator or from which pages, and under which header."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from evohedra.tables.cells import Row, fold
from evohedra.tables.numbers import is_number
from evohedra.tables.readings import Reading, readings
from evohedra.tables.source import ProblemSource, Source
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence

SHARE_IN_COMMON = 0.6
"""Pages that share so many of their columns have one table, as when each round has a page."""
ENOUGH_KNOWN_NAMES = 3
"""So have pages with this many expected names in common, whatever else is on them."""


class Header(NamedTuple):
    """A row that may be the header."""

    reading: Reading
    position: int
    known: frozenset[str]
    """The expected names that it has."""

    @property
    def cells(self) -> Row:
        return self.reading.top[self.position]

    @property
    def names(self) -> set[str]:
        return set(map(fold, self.cells)) - {""}

    def merit(self) -> tuple[int, ...]:
        """A row of data may have more filled cells than the header, but has fewer words."""
        filled = [cell for cell, _ in itertools.groupby(self.cells) if cell != ""]  # Merged: one.
        texts = (cell for cell in filled if isinstance(cell, str))
        words = sum(any(map(str.isalpha, text)) and not is_number(text) for text in texts)
        return len(self.known), words, len(filled), -self.position


def find(source: Source, names: Collection[str]) -> tuple[list[Header], list[str]]:
    """The header on each page of the table, and the names of the other pages that hold anything."""
    wanted = frozenset(map(fold, names))
    by_reading = (
        [
            Header(reading, position, wanted.intersection(map(fold, set(row))))
            for position, row in enumerate(reading.top)
            if any(cell != "" for cell in row)
        ]
        for reading in readings(source)
    )
    headers = [_best(rows) for rows in by_reading if rows]
    if not headers:
        raise InputError(f"{source.name}: the sheet is empty.")
    best = _best(headers)
    if best.reading.page is None:
        return [best], []

    # No option chooses a page of a file that a problem names, so it must have one that fits.
    may_join = not isinstance(source, ProblemSource)
    alike = [one for one in headers if one is best or (may_join and _is_alike(one, best))]
    others = [one for one in headers if not any(one is other for other in alike)]
    if rivals := [one for one in others if len(one.known) == len(best.known) > 0]:
        cause = f"the pages {best.reading.page!r} and {rivals[0].reading.page!r} both fit"
        if not may_join:
            raise InputError(f"{source.name}: {cause}. Keep one.")
        raise InputError(
            Sentence.of(f"{cause}, and have other columns.", "page", where=source.name)
        )
    return alike, [str(one.reading.page) for one in others]


def _best(headers: Sequence[Header]) -> Header:
    most = max(len(one.known) for one in headers)
    return max((one for one in headers if len(one.known) == most), key=Header.merit)


def _is_alike(one: Header, other: Header) -> bool:
    if one.known == other.known and len(one.known) >= ENOUGH_KNOWN_NAMES:
        return True
    most = max(len(one.names), len(other.names))
    return len(one.names & other.names) >= SHARE_IN_COMMON * most
