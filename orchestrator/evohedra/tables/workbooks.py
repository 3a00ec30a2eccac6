"""The pages of an xlsx, xls or ods workbook, with the values that a spreadsheet would show."""

import functools
import io
import itertools
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from evohedra.tables.cells import UNCOMPUTED, Percentage, Raw, Row, is_error
from evohedra.tables.limits import MAX_CELL_CHARS, MAX_COLUMNS, MAX_ROW_CHARS, RowTooLargeError
from evohedra_schemas.errors import InputError

ZIP_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
MAX_UNPACKED_BYTES = 400 * 2**20

# The libraries have no one error for a damaged file. They fail wherever the damage trips them.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    SyntaxError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    ArithmeticError,
    AssertionError,
    RuntimeError,
)
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >/]")
_MERGE_TAG = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")
_RECALCULATE = re.compile(rb"fullCalcOnLoad=[\"'](1|true)")
_ERROR_IN_ANY_LANGUAGE = re.compile(r"#[^#\d]|[^\W\d]+ ?: ?5\d\d$")
"""What a cell that holds 0 shows if it is an error, such as #PUUTTUU or Fehler:502."""
_ROW_TAG = re.compile(rb"row[ >]")
_STRICT_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": (
        b"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    ),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": (
        b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    ),
}
"""Those of Excel's Strict Open XML, and the usual ones, which alone openpyxl knows."""
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')


@dataclass(frozen=True)
class Page:
    name: str
    rows: Callable[[], Iterator[Row]]


class MergedRange(NamedTuple):
    """Both are counted from 0."""

    rows: range
    columns: range


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP_SIGNATURE, XLS_SIGNATURE))


@contextmanager
def refusing_damage(file_name: str) -> Iterator[None]:
    """Pages are read lazily, so their rows must be taken inside this too."""
    from xlrd.biffh import XLRDError
    from xlrd.compdoc import CompDocError

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles that openpyxl does not keep.
            yield
    except InputError:
        raise
    except RowTooLargeError as error:
        raise InputError(f"{file_name}: {error}.") from None
    except (*_DAMAGE, XLRDError, CompDocError):
        raise InputError(
            f"{file_name}: this is no readable .xlsx, .xls or .ods file. It may be damaged, or "
            "locked with a password. Save it again."
        ) from None


def pages(file_name: str, data: bytes) -> list[Page]:
    if data.startswith(XLS_SIGNATURE):
        return _xls_pages(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{file_name}: a workbook may unpack to at most {MAX_UNPACKED_BYTES // 2**20} MiB. "
            "Split it."
        )
    if "content.xml" in archive.namelist():
        return _ods_pages(data)
    for name in archive.namelist():
        if "worksheets/" in name:
            _require_short_rows(archive.read(name))
    return _xlsx_pages(_with_usual_namespaces(archive) if _is_strict(archive) else data)


def has_formulas(page_xml: bytes) -> bool:
    return bool(_FORMULA_TAG.search(page_xml))


def _require_short_rows(page_xml: bytes) -> None:
    tags = (tag.start() for tag in _ROW_TAG.finditer(page_xml))
    if any(end - start > MAX_ROW_CHARS for start, end in itertools.pairwise(tags)):
        raise RowTooLargeError


def _workbook_xml(archive: zipfile.ZipFile) -> bytes:
    return b"".join(archive.read(one) for one in archive.namelist() if one.endswith("workbook.xml"))


def _is_strict(archive: zipfile.ZipFile) -> bool:
    xml = _workbook_xml(archive)
    return any(namespace in xml for namespace in _STRICT_NAMESPACES)


def _with_usual_namespaces(archive: zipfile.ZipFile) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            contents = archive.read(name)
            for strict, usual in _STRICT_NAMESPACES.items():
                contents = contents.replace(strict, usual)
            copy.writestr(name, contents)
    return file.getvalue()


def _xlsx_pages(data: bytes) -> list[Page]:
    from openpyxl import load_workbook
    from openpyxl.worksheet.cell_range import CellRange

    archive = zipfile.ZipFile(io.BytesIO(data))

    @functools.cache
    def book(data_only: bool) -> Any:
        return load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)

    def cells(name: str, data_only: bool) -> Any:
        page = book(data_only)[name]
        page.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
        return page.iter_rows()

    def rows(name: str) -> Iterator[Row]:
        # A page that is read as a stream tells neither its formulas nor its merged cells.
        xml = archive.read(book(True)[name]._worksheet_path)
        areas = (CellRange(found.decode()) for found in _MERGE_TAG.findall(xml))
        merged = [
            MergedRange(range(a.min_row - 1, a.max_row), range(a.min_col - 1, a.max_col))
            for a in areas
        ]
        if not has_formulas(xml):
            return _unmerged((list(map(_xlsx_cell, row)) for row in cells(name, True)), merged)
        both = zip(cells(name, True), cells(name, False), strict=True)
        return _unmerged((list(map(computed, *row)) for row in both), merged)

    def computed(cell: Any, formula: Any) -> Raw:
        is_missing = cell.value is None and cell.data_type != "str"
        is_placeholder = cell.value == 0 and never_calculated
        if formula.data_type == "f" and (is_missing or is_placeholder):
            return UNCOMPUTED
        return _xlsx_cell(cell)

    # Programs that cannot calculate write 0 for each formula, and ask the next one to do it.
    never_calculated = bool(_RECALCULATE.search(_workbook_xml(archive)))
    return [Page(p.title, functools.partial(rows, p.title)) for p in book(True).worksheets]


def _xlsx_cell(cell: Any) -> Raw:
    if isinstance(cell.value, int | float) and not isinstance(cell.value, bool):
        return _formatted(cell.value, cell.number_format)
    return "" if cell.value is None else _text(str(cell.value))


def _xls_pages(data: bytes) -> list[Page]:
    import xlrd

    book: Any = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def value(cell: Any) -> Raw:
        match cell.ctype:
            case xlrd.XL_CELL_NUMBER:
                number_format = book.format_map[book.xf_list[cell.xf_index].format_key]
                return _formatted(cell.value, number_format.format_str or "")
            case xlrd.XL_CELL_DATE:
                return str(xlrd.xldate_as_datetime(cell.value, book.datemode))
            case xlrd.XL_CELL_BOOLEAN:
                return str(bool(cell.value))
            case xlrd.XL_CELL_ERROR:
                return xlrd.error_text_from_code[cell.value]
            case xlrd.XL_CELL_TEXT if not cell.value:  # How a formula with no value is stored.
                return UNCOMPUTED
        return str(cell.value).strip()

    def rows(page: Any) -> Iterator[Row]:
        merged = [MergedRange(range(*area[:2]), range(*area[2:])) for area in page.merged_cells]
        return _unmerged((list(map(value, row)) for row in page.get_rows()), merged)

    return [Page(page.name, functools.partial(rows, page)) for page in book.sheets()]


def _ods_pages(data: bytes) -> list[Page]:
    from odfdo import Document

    def rows(page: Any) -> Iterator[Row]:
        merged: list[MergedRange] = []
        return _unmerged(_ods_rows(page, merged), merged)

    tables = Document(io.BytesIO(data)).body.tables
    return [Page(str(table.name), functools.partial(rows, table)) for table in tables]


def _ods_rows(page: Any, merged: list[MergedRange]) -> Iterator[Row]:
    """Adds to `merged` the ranges that begin in a row, before it yields that row.

    A page is padded with a million repeats of an empty row, so gaps are filled only when a value
    follows them.
    """
    top = 0
    yielded = 0
    for element in page.get_elements("descendant::table:table-row"):
        row: Row = []
        left = 0
        for cell in element.children:
            repeats = cell.repeated or 1
            if (value := _ods_cell(cell)) != "":
                if left + repeats > MAX_COLUMNS:
                    raise RowTooLargeError
                row += [""] * (left - len(row)) + [value] * repeats
                height = cell.get_attribute_integer("table:number-rows-spanned") or 1
                width = cell.get_attribute_integer("table:number-columns-spanned") or 1
                if height * width > 1:
                    merged.append(MergedRange(range(top, top + height), range(left, left + width)))
            left += repeats
        repeats = element.repeated or 1
        if row:
            yield from itertools.repeat([], top - yielded)
            yield from itertools.repeat(row, repeats)
            yielded = top + repeats
        top += repeats


def _ods_cell(cell: Any) -> Raw:
    kind = cell.type
    if kind in ("float", "currency", "percentage"):
        return _ods_number(cell, Percentage if kind == "percentage" else float)
    text = _ods_text(cell)
    if text is None and cell.formula and not kind:
        return UNCOMPUTED
    if kind in ("date", "boolean") and not is_error(text or ""):
        return str(cell.value)
    return text or _text(str(cell.value or ""))


def _ods_number(cell: Any, kind: type[float]) -> Raw:
    """An error and a formula that was never calculated are stored as 0. Only the text tells."""
    stored = cell.get_attribute_string("office:value")
    if stored and (number := kind(stored)):
        return number
    text = _ods_text(cell)
    if text is None and cell.formula:
        return UNCOMPUTED
    if not stored or _ERROR_IN_ANY_LANGUAGE.match(text or ""):
        return text or ""
    return kind(0)


def _ods_text(cell: Any) -> str | None:
    paragraphs = [child.inner_text for child in cell.children if child.tag == "text:p"]
    return _text("\n".join(paragraphs)) if paragraphs else None


def _text(text: str) -> str:
    if len(text) > MAX_CELL_CHARS:
        raise RowTooLargeError
    return text.strip()


def _formatted(number: float, number_format: str) -> float:
    return Percentage(number) if _is_percent_format(number_format) else float(number)


@functools.lru_cache(maxsize=1024)
def _is_percent_format(number_format: str) -> bool:
    """A % sign multiplies by 100, unless it is quoted, escaped or only makes room."""
    return "%" in _FORMAT_LITERALS.sub("", number_format)


def _unmerged(rows: Iterable[Row], merged: list[MergedRange]) -> Iterator[Row]:
    """Gives each cell of a merged range the value of its first. `merged` may grow meanwhile."""
    merged.sort(key=lambda area: area.rows.start)
    begun = 0
    active: list[tuple[MergedRange, Raw]] = []
    for number, row in enumerate(rows):
        while begun < len(merged) and merged[begun].rows.start <= number:
            area = merged[begun]
            begun += 1
            first = row[area.columns.start] if area.columns.start < len(row) else ""
            if first != "" and not _is_caption(first, area, row):
                active.append((area, first))
        active = [(area, value) for area, value in active if number in area.rows]
        if active:
            width = min(max(area.columns.stop for area, _ in active), MAX_COLUMNS)
            row = row + [""] * (width - len(row))
            for area, value in active:
                for column in range(area.columns.start, min(area.columns.stop, width)):
                    row[column] = value
        yield row


def _is_caption(first: Raw, area: MergedRange, row: Sequence[Raw]) -> bool:
    """A title or a remark that is spread across the table is not a value of each column."""
    is_alone = sum(cell != "" for cell in row) == 1
    return isinstance(first, str) and len(area.columns) > 1 and is_alone
