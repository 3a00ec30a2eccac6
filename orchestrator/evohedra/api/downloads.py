"""Sheets as the answers of operations."""

from evohedra.api.base import Download
from evohedra.tables.writing import Format, Sheet

_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def of_sheet(sheet: Sheet, name: str, format: Format) -> Download:
    return Download(f"{name}.{format}", [sheet.as_file(format)], _MEDIA_TYPES[format])
