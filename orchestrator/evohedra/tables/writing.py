"""Writes rows as CSV or xlsx, so that text stays text."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evohedra_schemas.base import Cell
from evohedra_schemas.errors import InputError

Format = Literal["csv", "xlsx"]
_OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".fods", ".numbers")

ESCAPED = re.compile(r"'*[=+\-@\t\r]")
"""Text that a spreadsheet would run, or that looks like such text after its protective quote."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[list[Cell]]

    def dicts(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def as_file(self, format: Format) -> bytes:
        return self.xlsx() if format == "xlsx" else self.csv()

    def csv(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [_plain(cell) for cell in row] for row in [list[Cell](self.header), *self.rows]
        )
        # Without a byte-order mark Excel garbles every letter beyond ASCII.
        return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")

    def xlsx(self) -> bytes:
        from openpyxl import Workbook
        from openpyxl.cell import WriteOnlyCell
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
        from openpyxl.styles import Font
        from openpyxl.utils import get_column_letter

        book = Workbook(write_only=True)
        page = book.create_sheet()
        page.freeze_panes = "B2"
        for number, column in enumerate(zip(self.header, *self.rows[:100], strict=True), 1):
            width = max(len(str(value or "")) for value in column)
            page.column_dimensions[get_column_letter(number)].width = min(max(width + 3, 8), 40)

        def cell(value: Cell, font: Font | None = None) -> object:
            if not isinstance(value, str):
                return value
            text = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub("", value))
            text.data_type = "s"
            text.number_format = "@"
            if font:
                text.font = font
            return text

        page.append([cell(name, Font(bold=True)) for name in self.header])
        for row in self.rows:
            page.append([cell(value) for value in row])
        book.save(file := io.BytesIO())
        return file.getvalue()


def format_of(path: Path) -> Format:
    suffix = path.suffix.lower()
    if suffix in _OTHER_WORKBOOKS:
        raise InputError(f"{path}: {suffix} files cannot be written. Name it .xlsx or .csv.")
    return "xlsx" if suffix == ".xlsx" else "csv"


def _plain(value: Cell) -> Cell:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return f"'{value}" if isinstance(value, str) and ESCAPED.match(value) else value
