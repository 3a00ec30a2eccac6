"""Turns a CSV or xlsx file into rows of cells, before anything is known of their meaning."""

import csv
import io
import itertools
import os
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from evohedra.sheets.writing import ESCAPED, Sheet
from evohedra_schemas.errors import InputError

MAX_BYTES = 100 * 2**20
MAX_UNPACKED_BYTES = 4 * MAX_BYTES
MAX_ROWS = 250_000
MAX_CELLS = 25_000_000
TOP_ROWS = 100
"""The header must be among the first rows."""


class Percentage(float):
    """A cell that holds 0.45 and shows 45%."""


Raw = str | float
"""A cell: text without outer spaces, or a number that the file itself marks as one."""
Row = list[Raw]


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
    if source.data.startswith(b"PK\x03\x04"):
        return _pages(source)
    if source.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{source.name}: this is an old or a locked Excel file. Save it as .xlsx or CSV."
        )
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


def _pages(source: Source) -> list[Reading]:
    import openpyxl

    def guarded(read: Callable[[], Any]) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):  # About styles that it does not keep.
                return read()
        except InputError:
            raise
        except (zipfile.BadZipFile, ParseError, KeyError, ValueError, TypeError, OSError):
            raise InputError(
                f"{source.name}: this is no readable .xlsx file. Save it again as one."
            ) from None

    def page_reading(page: Any) -> Reading:
        page.reset_dimensions()  # Some programs write a wrong size, which would hide rows.

        def parse() -> Iterator[Row]:
            return ([_raw(cell) for cell in row] for row in page.iter_rows())

        top = guarded(lambda: list(itertools.islice(parse(), TOP_ROWS)))
        return Reading(top, lambda: guarded(lambda: _limited(source, parse())), page=page.title)

    members = guarded(lambda: zipfile.ZipFile(io.BytesIO(source.data)).infolist())
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise _too_large(source)
    book = guarded(
        lambda: openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True)
    )
    return [page_reading(page) for page in book.worksheets]


def _raw(cell: Any) -> Raw:
    if isinstance(cell.value, int | float) and not isinstance(cell.value, bool):
        percent = cell.number_format.rstrip().endswith("%") and "\\%" not in cell.number_format
        return Percentage(cell.value) if percent else float(cell.value)
    return "" if cell.value is None else str(cell.value).strip()


def _limited(source: Source, rows: Iterable[Row]) -> list[Row]:
    kept, cells, filled = [], 0, 0
    for row in rows:
        kept.append(row)
        cells, filled = cells + len(row) + 1, filled + any(cell != "" for cell in row)
        if filled > MAX_ROWS + TOP_ROWS or cells > MAX_CELLS:
            raise _too_large(source)
    return kept


def _too_large(source: Source) -> InputError:
    return InputError(
        f"{source.name}: a sheet may have at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells. "
        "Split it."
    )
