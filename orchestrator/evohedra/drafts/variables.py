"""The keys of the variable or objective that a column becomes."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evohedra.chemistry import elements
from evohedra.drafts import evidence, names, scales
from evohedra.drafts.columns import Column, determines
from evohedra.tables.cells import has_no_value
from evohedra.tables.values import are_in_percent
from evohedra_schemas import grades
from evohedra_schemas.descriptors import ELEMENTS
from evohedra_worker import Bools

Keys = dict[str, Any]

MIN_ELEMENTS = 3
MAX_CHOSEN_LEVELS = 12
MIN_ABSENT_SHARE = 0.2
"""With so many empty cells, those mean that there was none of it, and are no slips."""
MIN_ZEROS = 3
ABSENT = "none"


class Condition(NamedTuple):
    """A variable exists only with these labels of a category, which these rows have."""

    category: str
    labels: list[str]
    rows: Bools


def objective(column: Column) -> Keys:
    if column.numbers is None and column.distinct:
        return {"name": column.name, "levels": grades.no_and_yes(column.labels) or column.labels}
    if evidence.is_percentage_of_whole(column):
        return {"name": column.name, "range": [0, 100]}
    return {"name": _with_unit(column)}


def variable(
    column: Column, described_by: Mapping[str, Column], when: Condition | None
) -> tuple[Keys, str]:
    """With what the keys were guessed from."""
    gaps = 0 if when else int((~column.is_filled).sum())
    is_optional = bool(gaps) and not described_by and may_be_absent(column)
    if column.numbers is None:
        keys, reason = _category(column, described_by, [ABSENT] if is_optional else [])
    else:
        values = column.numbers[when.rows if when else column.is_filled]
        keys, reason = scales.numeric_variable(np.append(values, 0) if is_optional else values)
        ends = keys.get("bounds") or keys["values"]
        bounds_show_unit = column.unit == "%" and are_in_percent((ends[0], ends[-1]))
        keys = {"name": column.name if bounds_show_unit else _with_unit(column), **keys}
    if when:
        keys["when"] = {when.category: when.labels}
        reason += f". It is used only with some labels of {when.category}"
    elif is_optional:
        keys["assume"] = ABSENT if column.numbers is None else 0
        reason += f". Its {gaps:,} empty cells are taken as {keys['assume']}"
    elif gaps:
        reason += f". Rows that have no value of it cannot be imported: {gaps:,}"
    return keys, reason


def may_be_absent(column: Column) -> bool:
    """Whether its empty cells may mean that there was none of it."""
    if column.is_filled.mean() > 1 - MIN_ABSENT_SHARE:
        return False
    if column.numbers is None:
        return ABSENT not in map(str.casefold, column.labels)
    amounts = column.numbers[column.is_filled]
    is_amount = bool(0 < amounts.min() <= amounts.max() / 2)
    return is_round(column) and is_amount and not column.words_for_numbers


def is_round(column: Column) -> bool:
    """Whether it has a few values, or only such of two digits, as people choose."""
    if column.numbers is None:
        return True
    levels = np.unique(column.amounts[column.is_filled])
    is_few = len(levels) <= MAX_CHOSEN_LEVELS and not evidence.is_nearly_constant(levels)
    return bool(is_few or np.allclose(levels, [float(f"{one:.2g}") for one in levels]))


def is_chosen(column: Column, goal: Column) -> bool:
    """Many numbers that differ by 1 in their last digit are short, but are not round."""
    levels = np.unique(column.amounts[column.is_filled])
    is_dense = evidence.variety(column, goal) != "few" and not evidence.has_round_step(levels)
    return is_round(column) and not is_dense


def condition(column: Column, others: Sequence[Column]) -> Condition | None:
    """The labels of another column for which alone this one is filled, or else is above 0."""
    used = [column.is_filled]
    if column.numbers is not None and np.count_nonzero(column.numbers == 0) >= MIN_ZEROS:
        used.append(column.amounts != 0)
    choices = [
        one
        for one in others
        if one.numbers is None and one.is_filled.all() and not names.is_unrepeated(one)
    ]
    for is_used, other in itertools.product(used, choices):
        if not is_used.all() and determines(other.codes, is_used.astype(np.int64)):
            labels = sorted(set(np.array(other.texts)[is_used].tolist()))
            return Condition(other.name, labels, is_used)
    return None


def are_elements(labels: Collection[str]) -> bool:
    """Labels such as B, C and F are likelier letters."""
    has_two_letters = any(len(label) > 1 for label in labels)
    return len(labels) >= MIN_ELEMENTS and has_two_letters and elements.are_symbols(list(labels))


def _with_unit(column: Column) -> str:
    """A plate has plain numbers, so its header must say the unit that the table's cells had."""
    return f"{column.name} ({column.unit})" if column.unit else column.name


def _category(
    column: Column, described_by: Mapping[str, Column], more: list[str]
) -> tuple[Keys, str]:
    keys: Keys = {"name": column.name, "type": "categorical", "values": column.labels + more}
    reason = f"{column.distinct:,} different labels"
    if described_by:
        keys["descriptors"] = _by_label(column, described_by)
        listed = ", ".join(one.name for one in described_by.values())
        reason += f", described by {listed[:200]}"
    elif are_elements(keys["values"]):
        keys["descriptors"] = ELEMENTS
        reason += ", all of them chemical elements"
    return keys, reason


def _by_label(column: Column, described_by: Mapping[str, Column]) -> dict[str, dict[str, object]]:
    rows: dict[str, dict[str, object]] = {label: {} for label in column.labels}
    for name, one in described_by.items():
        filled = np.flatnonzero(one.is_filled & column.is_filled)
        for row in filled[np.unique(column.codes[filled], return_index=True)[1]]:
            if one.numbers is not None:
                rows[column.texts[row]][name] = float(one.numbers[row])
            elif not has_no_value(one.texts[row]):
                rows[column.texts[row]][name] = one.texts[row]
    return rows
