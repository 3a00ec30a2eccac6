"""Reads numbers with either decimal mark, and refuses those that could be read two ways."""

import re
from collections.abc import Callable, Iterable, Sequence

from evohedra.tables.cells import Percentage, Raw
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
_PLAIN = re.compile(r"-?(?:0\.\d+|\d{1,20}(?:\.(?:\d{4,}|\d\d?))?)", re.ASCII)
"""A number that is not too large, and means the same whatever the decimal mark."""
_PLAIN_WITH = {mark: re.compile(rf"-?\d{{1,20}}\{mark}\d+", re.ASCII) for mark in ".,"}
_THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}", re.ASCII)
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_TYPOGRAPHY |= {0xFEE0 + code: chr(code) for code in b"+,-.0123456789"}  # Their full-width forms.


class AmbiguousNumberError(ValueError):
    """The number depends on the decimal mark, and nothing settles that."""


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
        if isinstance(cell, float):
            continue
        # Most cells have one mark at most, which earlier cells have shown already.
        if cell.count(".") > ("." in marks) or cell.count(",") > ("," in marks):
            found = meanings(str(without_side(cell)).rstrip("% "))
            marks.update(found if len(found) == 1 else ())
    return marks


def is_number(cell: Raw) -> bool:
    return isinstance(cell, float) or bool(meanings(cell.rstrip("% ")))


def is_percentage(cell: Raw) -> bool:
    if isinstance(cell, float):
        return isinstance(cell, Percentage)
    return cell.endswith("%") and is_number(cell)


def plain_numbers(cells: Sequence[Raw], marks: Callable[[], set[str]]) -> list[float | None]:
    """The numbers of the cells that Python's `float` reads as they are meant, and else None.

    That is nearly every cell of a large table. `marks` gives the decimal marks that they use.
    """
    texts = [cell for cell in dict.fromkeys(cells) if isinstance(cell, str) and cell]
    known: dict[Raw, float] = {text: float(text) for text in filter(_PLAIN.fullmatch, texts)}
    if len(known) < len(texts) and len(marks()) == 1:
        (mark,) = marks()
        others = (text for text in texts if text not in known)
        with_mark = filter(_PLAIN_WITH[mark].fullmatch, others)
        known |= {text: float(text.replace(mark, ".")) for text in with_mark}
    return [
        cell if type(cell) is float and abs(cell) < MAX_VALUE else known.get(cell) for cell in cells
    ]


def read_number(cell: Raw, marks: Callable[[str], set[str]]) -> float:
    """The number that the cell shows, so 62 for 62%. Raises ValueError with the reason.

    For a text that depends on the decimal mark, `marks` gives those that it may have.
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
    if len(possible := marks(cell)) == 1:
        return found[next(iter(possible))]
    small, large = sorted(values, key=abs)
    raise AmbiguousNumberError(
        f"{cell!r} could be {small:g} or {large:g}. Write it as {small:.4f} or {large:.0f}."
    )
