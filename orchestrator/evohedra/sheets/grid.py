"""Turns a text file or a workbook into rows of cells, before anything is known of their meaning."""

import csv
import io
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from evohedra.sheets import workbooks
from evohedra.sheets.cells import Row
from evohedra.sheets.writing import ESCAPED, Sheet
from evohedra_schemas.errors import InputError

MAX_BYTES = 100 * 2**20
MAX_ROWS = 250_000
MAX_CELLS = 25_000_000
TOP_ROWS = 100
"""The header must be among the first rows."""


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes
    encoding: str | None = None
    decimal: str | None = None

    @classmethod
    def typed(cls, cells: Mapping[str, str]) -> "Source":
        """One row from the command line, to be read like any other."""
        return cls("the command line", Sheet(list(cells), [list(cells.values())]).csv())

    @classmethod
    def of(
        cls,
        file: "str | os.PathLike[str] | Source",
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "Source":
        if isinstance(file, Source):
            return file
        path = Path(file)
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(
                    f"{path}: a sheet may have at most {MAX_BYTES // 2**20} MiB. Split it."
                )
            return cls(str(path), path.read_bytes(), encoding, decimal)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None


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
            return [_page(source, page) for page in workbooks.pages(source.name, source.data)]
    text = _decode(source)
    if text.count("\n") > 8 * MAX_ROWS:
        raise _too_large(source)
    return [_split(source, text, separator) for separator in ",;\t|"]


def _decode(source: Source) -> str:
    advice = (
        "Give its encoding, such as --encoding cp1252 or --encoding utf-16, "
        "or save it as CSV UTF-8."
    )
    try:
        text = source.data.decode(source.encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{source.encoding!r} is not a known text encoding.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{source.name}: this is not {source.encoding or 'UTF-8'} text. {advice}")
    return text.rstrip("\x1a")


def _split(source: Source, text: str, separator: str) -> Reading:
    def parse(strict: bool) -> Iterator[Row]:
        lines = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        try:
            for cells in lines:
                yield [_unescape(cell.strip()) for cell in cells]
                # A quote that is never closed would silently swallow all the rows after it.
                if (
                    strict
                    and any(
                        cell.count("\n") and cell.count(separator) >= len(cells) > 1
                        for cell in cells
                    )
                    and text.count('"') % 2
                ):
                    raise csv.Error('a quote (") is opened and never closed')
        except csv.Error as error:
            if strict:
                raise InputError(f"{source.name}, line {lines.line_num}: {error}.") from None

    top = list(itertools.islice(parse(strict=False), TOP_ROWS))
    return Reading(top, lambda: _limited(source, parse(strict=True)), separator)


def _unescape(text: str) -> str:
    return text[1:] if text[:1] == "'" and ESCAPED.match(text) else text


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
        filled_rows += any(cell != "" for cell in row)
        if filled_rows > MAX_ROWS + TOP_ROWS or cells > MAX_CELLS:
            raise _too_large(source)
    return kept


def _too_large(source: Source) -> InputError:
    return InputError(
        f"{source.name}: a sheet may have at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells. "
        "Split it."
    )
