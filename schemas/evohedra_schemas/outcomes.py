"""How the parts of a told outcome are written: bounds, known errors and other notes."""

import json
import math
import re
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

from evohedra_schemas.base import Meta
from evohedra_schemas.objectives import Side

MAX_META_KEYS = 200
MAX_KEY_CHARS = 200
MAX_META_CHARS = 10_000
"""What is past these is cut off, since refusing it would lose the result with it."""

_BOUND = re.compile(r"\s*(?:([<\u2264\u2a7d\uff1c])|[>\u2265\u2a7e\uff1e])=?\s*(\S.*)", re.DOTALL)
_MAX_EXACT_INTEGER = 2**53


def std_name(objective: str) -> str:
    """The column or key that gives a result's known error."""
    return f"{objective} sd"


def split_bound(text: str) -> tuple[Side, str] | None:
    """The side and the number's text, if this is a bound such as <0.1 or ≥90%."""
    found = _BOUND.fullmatch(text)
    return ("<" if found[1] else ">", found[2].strip()) if found else None


def result_cells(
    values: Mapping[str, float | str], bounds: Mapping[str, Side], std: Mapping[str, float]
) -> dict[str, float | str]:
    """A result as a sheet has it, by column. One with a level has no bound."""
    cells: dict[str, float | str] = dict(values)
    for name, side in bounds.items():
        cells[name] = f"{side}{values[name]:.15g}"
    for name, one in std.items():
        cells[std_name(name)] = one
    return cells


def split_answer(
    given: Mapping[Any, Any], objectives: Collection[str]
) -> dict[str, dict[Any, Any]]:
    """An outcome's `values`, `std` and `meta`, from one flat answer."""
    stds = {std_name(name): name for name in objectives if std_name(name) not in objectives}
    stated = {key: value for key, value in given.items() if value is not None}
    values = {name: stated[name] for name in objectives if name in stated}
    return {
        "values": values,
        "std": {
            name: stated[key] for key, name in stds.items() if key in stated and name in values
        },
        "meta": {key: one for key, one in stated.items() if key not in values and key not in stds},
    }


def as_meta(given: Mapping[object, object]) -> Meta:
    """Text, numbers and truth values stay as they are. Anything else becomes JSON text."""
    stated = [(key, value) for key, value in given.items() if value is not None]
    return {_text(key)[:MAX_KEY_CHARS]: _plain(value) for key, value in stated[:MAX_META_KEYS]}


def _plain(value: object) -> str | bool | int | float:
    if isinstance(value, str):
        return _text(value)[:MAX_META_CHARS]
    if isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value) if abs(int(value)) <= _MAX_EXACT_INTEGER else _text(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple | dict):
        try:
            value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
        except (ValueError, RecursionError):
            value = "(nested too deeply to keep)"
    return _text(value)[:MAX_META_CHARS]


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()  # A lone surrogate could not be stored.
