"""A stored problem as its user would write it: a dict for the pages' form, or a TOML file."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.items import Item, Table

from evohedra.operations import point_lists
from evohedra_schemas.descriptors import ELEMENTS, SMILES, DescriptorTable
from evohedra_schemas.point_lists import PointTable
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Mixture, labels_of
from evohedra_worker import unpack

Written = dict[str, Any]
Comments = Mapping[str, Sequence[str]]
"""Lines for above each objective or variable by its name, above each section, and for the top."""

TOP = ""
MAX_LINE_CHARS = 100


def as_written(problem: Problem) -> Written:
    """Without defaults, and with nothing that was computed when it was stored."""
    data = problem.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    for key, items in (("variables", problem.variables), ("constraints", problem.constraints)):
        for written, item in zip(data.get(key, []), items, strict=True):
            written["type"] = item.type
            if isinstance(item, Categorical | Mixture) and isinstance(
                item.descriptors, DescriptorTable
            ):
                written["descriptors"] = _descriptors(item.descriptors, labels_of(item))
    if isinstance(problem.allowed_points, PointTable):
        data["allowed_points"] = point_lists.as_points(problem.allowed_points)
    data.get("pipetting", {}).pop("volumes", None)
    # Here a default that was written means something: it overrides a preset, or asks for batches.
    search = problem.search.model_dump(mode="json", exclude_none=True)
    steps = ("clusters", "models", "genetic", "control")
    data["search"] = data.get("search", {}) | {
        key: search[key] for key in ("batch", *steps) if search.get(key)
    }
    return data


def as_toml(data: Written, comments: Comments | None = None) -> str:
    comments = comments or {}
    plain = {key: value for key, value in data.items() if not _is_section(key, value)}
    parts = [_comment(comments.get(TOP, ())) + tomlkit.dumps(_table(plain))]
    for key, value in data.items():
        if key not in plain:
            for item in value if isinstance(value, list) else [value]:
                header = f"[[{key}]]" if isinstance(value, list) else f"[{key}]"
                about = comments.get(item.get("name", f"[{key}]"), ())
                parts.append(f"{_comment(about)}{header}\n{_body(key, item)}")
    return "\n".join(parts)


def _descriptors(table: DescriptorTable, labels: Sequence[str]) -> object:
    if any(one.kind == "element" for one in table.sets):
        return ELEMENTS
    rows: list[Written] = [{} for _ in table.labels]
    for row, smiles in zip(rows, table.smiles, strict=False):
        row.update({SMILES: smiles} if smiles else {})
    for given in (one for one in table.sets if one.kind == "given"):
        for row, values in zip(rows, unpack(given.values).astype("f4"), strict=True):
            pairs = zip(given.names, values, strict=True)
            row.update({name: float(str(one)) for name, one in pairs if not math.isnan(one)})
    by_label = dict(zip(table.labels, rows, strict=True))
    return {label: by_label[label] for label in labels}


def _is_section(key: str, value: object) -> bool:
    return isinstance(value, list | dict) and key != "allowed_points"


def _body(section: str, item: Written) -> str:
    """Descriptors get a line for each label, since an inline table has to fit on one."""
    ordered = {key: item[key] for key in ("name", "type") if key in item} | item
    if not isinstance(item.get("descriptors"), dict):
        return tomlkit.dumps(_table(ordered))
    by_label = ordered.pop("descriptors")
    lines = "".join(tomlkit.dumps(_table({label: row})) for label, row in by_label.items())
    return f"{tomlkit.dumps(_table(ordered))}[{section}.descriptors]\n{lines}"


def _table(data: Written) -> Table:
    table = tomlkit.table()
    for key, value in data.items():
        if value is not None:
            table[key] = _inline(value)
    return table


def _inline(value: Any) -> Item:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(one) for key, one in value.items() if one is not None})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array.multiline(len(repr(value)) > MAX_LINE_CHARS)
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return tomlkit.item(int(value) if is_whole else value)


def _comment(paragraphs: Sequence[str]) -> str:
    """A line break in a user's name must not end the comment."""
    printable = ("".join(c if c.isprintable() else " " for c in one) for one in paragraphs)
    lines = (line for one in printable for line in textwrap.wrap(one, MAX_LINE_CHARS - 2) or [""])
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)
