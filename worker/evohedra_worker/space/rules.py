"""Constraints and conditions as they are compiled, and whether a condition holds."""

import math
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.formulas import Node
from evohedra_worker.arrays import Bools, Floats

_FEW_LEVELS = 100

Condition = tuple[tuple[int, Floats], ...]
"""A compiled `when`: columns, each with the values of which it must have one."""


@dataclass(frozen=True)
class Rule:
    """A compiled constraint: low <= weights . v <= high wherever `when` holds.

    For a linear rule v is the point. For a count rule it is 1 for each non-zero amount, else 0.
    """

    label: str
    """What a message to the user calls it."""
    weights: Floats
    low: float
    high: float
    when: Condition


@dataclass(frozen=True)
class FormulaRule:
    """A constraint that is not linear: low <= formula <= high wherever `when` holds.

    With no limits, it only says that the formula must be defined.
    """

    label: str
    formula: Node
    low: float = -math.inf
    high: float = math.inf
    when: Condition = ()


def holds(condition: Condition, rows: Floats, exists: Bools) -> Bools:
    """Which rows (n, d) meet a condition. A column that does not exist meets none."""
    met = np.ones(len(rows), bool)
    for column, values in condition:
        met &= exists[:, column] & is_among(rows[:, column], values)
    return met


def is_among(values: Floats, levels: Floats) -> Bools:
    """As `np.isin`, whose overhead is most of the time where the levels are few."""
    if len(levels) > _FEW_LEVELS:
        return np.isin(values, levels)
    return np.asarray((values[:, None] == levels).any(1))
