"""Turns a text file or a workbook into rows of cells, before anything is known of their meaning."""

import csv
import io
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evohedra.sheets import workbooks
from evohedra.sheets.cells import Row, is_filled
from evohedra.sheets.limits import MAX_COLUMNS, MAX_ROW_CHARS, RowTooLargeError
from evohedra.sheets.writing import ESCAPED, Sheet
from evohedra_schemas.errors import InputError, using_file
from evohedra_schemas.mistakes import Sentence

MAX_BYTES = 100 * 2**20
MAX_ROWS = 250_000
MAX_CELLS = 25_000_000
MAX_LINES = 8 * MAX_ROWS
"""With the empty ones."""
TYPED = "what you typed"
"""What messages call values that were typed."""
TOP_ROWS = 100
"""The header must be among the first rows."""


@dataclass(frozen=True)
class Source:
    """The contents of a file with a table, and how to read them.

    You need one only for a file with an unusual encoding or with numbers such as `1,234`, or for
    contents that are not on disk.

    Example:
        >>> source = Source("earlier.csv", b"temperature;solvent;yield\\n75;THF;41,5")
        >>> campaign.import_results(source).summary
        '1 matched, 1 measured'
    """

    name: str
    """What messages call the file."""
    data: bytes
    """The bytes of a text file or a workbook."""
    encoding: str | None = None
    """The encoding of a text file, such as `cp1252`. By default it is UTF-8."""
    decimal: str | None = None
    """The decimal mark, `.` or `,`. By default the file's own numbers settle it."""

    @classmethod
    def typed(cls, cells: Mapping[str, str]) -> "Source":
        """One row of text, to be read like any other table.

        Args:
            cells: The text of each cell, by the name of its column.
        """
        return cls(TYPED, Sheet(list(cells), [list(cells.values())]).csv())

    @classmethod
    def of(
        cls,
        file: "str | os.PathLike[str] | Source",
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "Source":
        """Reads a file.

        Args:
            file: The path of a CSV, xlsx, xls or ods file. A `Source` is returned as it is.
            encoding: The encoding of a text file, if it is not UTF-8.
            decimal: The decimal mark, `.` or `,`, if the file's own numbers do not settle it.

        Returns:
            What `tell_plate` and `import_results` take in place of a path.

        Raises:
            InputError: The file cannot be read, or has more than 100 MiB.

        Example:
            >>> source = Source.of("examples/earlier.csv", encoding="cp1252", decimal=",")
        """
        if isinstance(file, Source):
            return file
        path = Path(file)
        with using_file(path):
            if path.stat().st_size > MAX_BYTES:
                raise InputError(
                    f"{path}: a sheet may have at most {MAX_BYTES // 2**20} MiB. Split it."
                )
            return cls(str(path), path.read_bytes(), encoding, decimal)


@dataclass(frozen=True, kw_only=True)
class FrameSource(Source):
    """The cells of a DataFrame. The first row is the header."""

    rows: list[Row]
    row_names: Sequence[str]
    """What messages call each row under the header."""


class ProblemSource(Source):
    """A file that a problem names. No option says how to read it, so no message may offer one."""

    @classmethod
    def among(cls, files: Mapping[str, bytes], name: str) -> "ProblemSource":
        """It comes with its problem, so that no problem can make a server read its own files."""
        if name not in files:
            raise InputError(
                f"The problem cannot name a file here, as it does with {name!r}. Give the table's "
                "contents in its place, or send the file with it."
            )
        return cls(name, files[name])


@dataclass(frozen=True)
class Reading:
    """One way to read a file: with one separator, or one page of a workbook."""

    top: list[Row]
    rows: Callable[[], list[Row]]
    separator: str | None = None
    page: str | None = None


def readings(source: Source) -> list[Reading]:
    if isinstance(source, FrameSource):
        return [Reading(source.rows[:1], lambda: source.rows)]
    if workbooks.is_workbook(source.data):
        with workbooks.refusing_damage(source.name):
            return list(_pages(source))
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
    for page in workbooks.pages(source.name, source.data):
        reading = _page(source, page)
        cells += sum(map(len, reading.top))
        if cells > MAX_CELLS:
            raise too_large(source.name)
        yield reading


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


def too_large(name: str) -> InputError:
    return InputError(
        f"{name}: a sheet may have at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Split it."
    )
