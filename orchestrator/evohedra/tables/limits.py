"""How large a sheet, a row and a cell may be."""

from evohedra_schemas.errors import InputError

MAX_BYTES = 100 * 2**20
MAX_ROWS = 250_000
MAX_CELLS = 25_000_000
MAX_LINES = 8 * MAX_ROWS
"""With the empty ones."""
MAX_COLUMNS = 16_384
"""As in Excel."""
MAX_CELL_CHARS = 131_072
"""As in Python's `csv`, and four times what Excel allows."""
MAX_ROW_CHARS = 5_000_000
"""In the file. It is checked before a row is parsed, which takes many times as much memory."""


def too_large(name: str) -> InputError:
    return InputError(
        f"{name}: a sheet may have at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Split it."
    )


class RowTooLargeError(ValueError):
    def __init__(self) -> None:
        super().__init__(
            f"a row may have at most {MAX_COLUMNS:,} columns and {MAX_ROW_CHARS:,} characters, "
            f"and a cell {MAX_CELL_CHARS:,} characters"
        )
