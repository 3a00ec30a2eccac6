"""What a cell of a sheet can hold, and the words that stand in for a value."""

import re
import unicodedata


class Percentage(float):
    """A cell that holds 0.45 and shows 45%."""


Raw = str | float
"""A cell: text without outer spaces, or a number that the file itself marks as one."""
Row = list[Raw]

UNCOMPUTED = "#UNCOMPUTED!"
"""Stands for a formula whose value is not in the file."""
FAULT = "failed"
UNMAKEABLE = "unmakeable"

_SPACES = re.compile(r"[\s_]+")
_UNIT_IN_NAME = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]", re.DOTALL)
_ERROR_CODE = re.compile(
    r"#([\u00a1\u00bf]?[^\W\d_][\w/.]* ?[!?]|N/[ABD]|NV|GETTING_DATA)|Err:\d{3}"
)
"""Also as other languages write them, such as #WERT! and #N/D."""
_SHORT_FORMULA = re.compile(r"(?=.{1,4}$)([A-Z][a-z]?\d?){1,2}")
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{2,4}"
    r"|\d\d?\W*[^\W\d_]{3,9}\W+\d{2,4}|\d\d[^\W\d_]{3}\d{4}|[^\W\d_]{3,9}\W+\d\d?\w*\W+\d{4}"
)
_TIME = r"\d\d?:\d\d:\d\d.*|\d\d?:\d\d ?[AaPp][Mm]"
"""One without seconds could be a ratio, such as 1:10."""
_DATE_OR_TIME = re.compile(rf"([^\W\d_]{{2,10}}\W+)?({_DAY})([T ,].*)?|{_TIME}")
_NO_VALUE = re.compile(
    r"[-\u2010-\u2015\u2212]*|\?+|#?n[./]?a\.?|<na>|#nv|nan|none|null|missing"
    r"|pending|running|waiting|inprogress|tb[ad]|t\.b\.[ad]\.?|todo|n\.m\.?|notmeasured"
)


def shown(cell: Raw) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell


def as_displayed(cell: Raw) -> str:
    """With its per-cent sign, if a spreadsheet shows it with one."""
    return f"{100 * cell:.14g}%" if isinstance(cell, Percentage) else shown(cell)


def fold(text: Raw) -> str:
    """Text without what people vary freely: letter case, and spaces or underscores."""
    return _SPACES.sub("", unicodedata.normalize("NFKC", shown(text))).casefold()


def split_unit(name: str) -> tuple[str, str | None]:
    """`NaCl (mM)` is NaCl in mM. Only brackets at the end hold a unit, unlike in `Pd(OAc)2`."""
    parts = _UNIT_IN_NAME.fullmatch(name)
    return (parts[1], parts[2].strip()) if parts else (name, None)


def name_words(name: str) -> list[str]:
    """Those of a column's name before any unit, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(name)[0])
    return re.findall(r"[^\W\d_]+|#", spaced.lower())


def cell_at(row: Row, column: int) -> Raw:
    """A row may end before its last empty cells."""
    return row[column] if column < len(row) else ""


def is_filled(row: Row) -> bool:
    return any(row) or row.count("") < len(row)  # The number 0 fills a cell too.


def has_no_value(cell: Raw) -> bool:
    """Whether the cell is empty or says so. "n.d." does not: it may mean none was detected."""
    if isinstance(cell, float) or cell[-1:].isdigit():
        return False
    return bool(_NO_VALUE.fullmatch(fold(cell)))


def is_unmeasured(cell: Raw) -> bool:
    """Whether the cell of a result says that there is none, or why."""
    return has_no_value(cell) or fold(cell) in (FAULT, UNMAKEABLE)


def is_name(header: str) -> bool:
    """pandas writes `Unnamed: 0` over a column that had no name."""
    return bool(header) and not header.startswith("Unnamed: ")


def is_short_formula(text: str) -> bool:
    """Letter case matters in one: Co and CO are two labels, where Water and water are one."""
    return bool(_SHORT_FORMULA.fullmatch(text))


def is_date_or_time(text: str) -> bool:
    return bool(_DATE_OR_TIME.fullmatch(text))


def is_error(cell: Raw) -> bool:
    """Whether the cell is a formula that gave no value, such as #DIV/0!."""
    return isinstance(cell, str) and bool(_ERROR_CODE.fullmatch(cell))


def refuse_error(cell: Raw) -> None:
    """Raises ValueError, with the reason, for a formula that gave no value."""
    if cell == UNCOMPUTED:
        raise ValueError(
            "its formula has no value in the file. Open the file in a spreadsheet program, "
            "recalculate it and save it, or type the value."
        )
    if is_error(cell):
        raise ValueError(f"it shows the error {cell}. Mend its formula, or type the value.")


def column_letters(column: int) -> str:
    before = column_letters(column // 26 - 1) if column >= 26 else ""
    return before + chr(ord("A") + column % 26)
