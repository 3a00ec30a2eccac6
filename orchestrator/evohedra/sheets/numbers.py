"""Reads numbers with either decimal mark, and refuses those that could be read two ways."""

import re
from collections.abc import Iterable

from evohedra.sheets.cells import Percentage, Raw
from evohedra_schemas.exchange import MAX_VALUE
from evohedra_schemas.outcomes import split_bound

_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+)"
        rf"(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?(0\.\d+|\d+(\.(\d\d?|\d{4,}))?)", re.ASCII)
_THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}", re.ASCII)
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_TYPOGRAPHY |= {0xFEE0 + code: chr(code) for code in b"+,-.0123456789"}  # Their full-width forms.


def meanings(text: str) -> dict[str, float]:
    """What the text means under each decimal mark that it can be read with."""
    if _PLAIN.fullmatch(text):  # Nearly every cell, and ten times as quick.
        return {".": float(text)} if "." in text else dict.fromkeys(".,", float(text))
    if _THREE_DECIMALS.fullmatch(text):  # Or else the point separates thousands.
        return {".": float(text), ",": float(text.replace(".", ""))}
    text = text.translate(_TYPOGRAPHY)
    return {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def without_side(cell: Raw) -> Raw:
    """The number of a bound such as <0.1. Any other cell stays as it is."""
    bound = split_bound(cell) if isinstance(cell, str) else None
    return bound[1] if bound and is_number(bound[1]) else cell


def marks_in(cells: Iterable[Raw]) -> set[str]:
    """The decimal marks that some of these cells can only be read with."""
    marks: set[str] = set()
    for cell in cells:
        if isinstance(cell, str) and not all(mark in marks or mark not in cell for mark in ".,"):
            found = meanings(str(without_side(cell)).rstrip("% "))
            marks.update(found if len(found) == 1 else ())
    return marks


def is_number(cell: Raw) -> bool:
    return isinstance(cell, float) or bool(meanings(cell.rstrip("% ")))


def is_percentage(cell: Raw) -> bool:
    if isinstance(cell, float):
        return isinstance(cell, Percentage)
    return cell.endswith("%") and is_number(cell)


def read_number(cell: Raw, column_marks: set[str], sheet_marks: set[str]) -> float:
    """The number that the cell shows, so 62 for 62%. Raises ValueError with the reason.

    The marks are the decimal marks that the cell's column and its sheet are known to use.
    """
    if isinstance(cell, float):
        if not abs(cell) < MAX_VALUE:
            raise ValueError(f"{cell:g} is too large, or not a number.")
        return float(f"{100 * cell:.14g}") if isinstance(cell, Percentage) else cell
    if is_percentage(cell):
        cell = cell.rstrip("% ")
    found = meanings(cell)
    values = set(found.values())
    if not values or max(map(abs, values)) >= MAX_VALUE:
        raise ValueError(f"{cell[:40]!r} is not a number.")
    if len(values) == 1:
        return values.pop()
    # Other columns may vouch for a decimal mark, but only its own for a thousands separator.
    marks = column_marks or (sheet_marks if sheet_marks <= set(cell) else set())
    if len(marks) == 1:
        return found[next(iter(marks))]
    raise ValueError(
        f"{cell!r} could be {min(values, key=abs):g} or {max(values, key=abs):g}. "
        "Write it another way, or give --decimal."
    )
