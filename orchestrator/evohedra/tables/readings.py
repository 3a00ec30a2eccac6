"""Turns a text file or a workbook into rows of cells, before anything is known of their meaning."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from evohedra.tables import workbooks
from evohedra.tables.cells import Row, fold, is_filled
from evohedra.tables.limits import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_LINES,
    MAX_ROW_CHARS,
    MAX_ROWS,
    RowTooLargeError,
    too_large,
)
from evohedra.tables.source import FrameSource, ProblemSource, Source
from evohedra.tables.writing import ESCAPED
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Sentence

TOP_ROWS = 100
"""The header must be among the first rows."""


@dataclass(frozen=True)
class Reading:
    """One way to read a file: with one separator, or one page of a workbook."""

    top: list[Row]
    rows: Callable[[], list[Row]]
    separator: str | None = None
    page: str | None = None


def readings(source: Source) -> list[Reading]:
    if workbooks.is_workbook(source.data):
        with workbooks.refusing_damage(source.name):
            return list(_pages(source))
    if source.page:
        raise InputError(f"{source.name} is no workbook, so it has no page {source.page!r}.")
    if isinstance(source, FrameSource):
        return [Reading(source.rows[:1], lambda: source.rows)]
    text = _decode(source)
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise too_large(source.name)
    return _splits(source, text)


def _decode(source: Source) -> str:
    try:
        text = source.data.decode(source.encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{source.encoding!r} is not a known text encoding.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        cause = f"this is not {source.encoding or 'UTF-8'} text."
        if isinstance(source, ProblemSource):
            raise InputError(f"{source.name}: {cause} Save it as CSV UTF-8.")
        raise InputError(Sentence.of(cause, "encoding", where=source.name))
    return text.rstrip("\x1a")


def _splits(source: Source, text: str) -> list[Reading]:
    """The text as each separator splits it."""
    file = io.StringIO(text, newline="")
    may_be_escaped = "'" in text
    may_be_unclosed = text.count('"') % 2

    def parse(separator: str, strict: bool) -> Iterator[Row]:
        """Unless `strict`, it only stops at a mistake, since the separator may be wrong."""
        file.seek(0)
        lines = _Lines(file)
        try:
            for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
                lines.row_chars = 0
                if strict and len(cells) > MAX_COLUMNS:
                    raise RowTooLargeError
                stripped = map(str.strip, cells[:MAX_COLUMNS])
                yield list(map(_unescape, stripped) if may_be_escaped else stripped)
                if strict and may_be_unclosed and _swallows_rows(cells, separator):
                    raise csv.Error('a quote (") is opened and never closed')
        except (csv.Error, RowTooLargeError) as error:
            if strict:
                raise InputError(f"{source.name}, line {lines.number}: {error}.") from None

    def reading(separator: str) -> Reading:
        top = list(itertools.islice(parse(separator, strict=False), TOP_ROWS))
        return Reading(top, lambda: _limited(source, parse(separator, strict=True)), separator)

    found = [reading(separator) for separator in ",;\t|"]
    if not any(is_filled(row) for one in found for row in one.top):
        found[0].rows()  # Raises if it is a mistake in the first row that makes it look empty.
    return found


class _Lines:
    """Feeds `csv.reader`, and stops it before it has made a list of a row that is too long."""

    def __init__(self, file: io.StringIO) -> None:
        self._file = file
        self.number = 0
        self.row_chars = 0
        """How many have been read of the current row, which may have several lines."""

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline(MAX_ROW_CHARS + 1):
            self.number += 1
            self.row_chars += len(line)
            if self.row_chars > MAX_ROW_CHARS:
                raise RowTooLargeError
            yield line


def _swallows_rows(cells: Sequence[str], separator: str) -> bool:
    """A quote that is never closed would silently take in all the rows after it."""
    return any("\n" in cell and cell.count(separator) >= len(cells) > 1 for cell in cells)


def _unescape(text: str) -> str:
    return text[1:] if text[:1] == "'" and ESCAPED.match(text) else text


def _pages(source: Source) -> Iterator[Reading]:
    """A few bytes can repeat a cell across a page, so the tops of all pages share one limit."""
    cells = 0
    for page in _chosen(source, workbooks.pages(source.name, source.data)):
        reading = _page(source, page)
        cells += sum(map(len, reading.top))
        if cells > MAX_CELLS:
            raise too_large(source.name)
        yield reading


def _chosen(source: Source, pages: list[workbooks.Page]) -> list[workbooks.Page]:
    if not source.page:
        return pages
    exact = [page for page in pages if page.name == source.page]
    if found := exact or [page for page in pages if fold(page.name) == fold(source.page)]:
        return found[:1]
    listed = ", ".join(repr(page.name) for page in pages)[:300]
    raise InputError(f"{source.name}: there is no page {source.page!r}. It has: {listed}.")


def _page(source: Source, page: workbooks.Page) -> Reading:
    def rows() -> list[Row]:
        with workbooks.refusing_damage(source.name):
            return _limited(source, page.rows())

    return Reading(list(itertools.islice(page.rows(), TOP_ROWS)), rows, page=page.name)


def _limited(source: Source, rows: Iterable[Row]) -> list[Row]:
    kept = []
    cells = 0
    filled_rows = 0
    for row in rows:
        kept.append(row)
        cells += len(row) + 1
        filled_rows += is_filled(row)
        if filled_rows > MAX_ROWS + TOP_ROWS or len(kept) > MAX_LINES or cells > MAX_CELLS:
            raise too_large(source.name)
    return kept
