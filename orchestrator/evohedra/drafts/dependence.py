"""Finds the columns that follow from others, and so cannot be set on their own."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from evohedra.drafts.columns import Column, combined, determines
from evohedra_worker import Floats, Ints

ROWS_A_GROUP = 3
"""With fewer rows of each value, any column could seem to follow from it."""
MIN_ROWS = 12
MAX_SAMPLED_ROWS = 400
MAX_SUMMED = 5
MAX_COLUMNS_IN_PRODUCTS = 20
USUAL_ERROR = 0.02
LARGEST_ERROR = 0.15
"""How far a computed column is off, usually and at most, since what it came from was rounded."""
MAX_ERROR_OF_SPREAD = 0.05


def follows_from(groups: Ints, column: Column) -> bool:
    """Whether each group has one value of the column, and enough rows for that to count."""
    is_repeated = len(groups) >= max(ROWS_A_GROUP * (groups.max() + 1), MIN_ROWS)
    return bool(is_repeated) and determines(groups, column.codes)


def is_name_of_others(column: Column, others: Sequence[Column]) -> bool:
    """Such as `Pt/SiO2` beside a metal and a support."""
    parts = [one for one in others if one is not column and follows_from(column.codes, one)]
    labels = [one for one in parts if one.numbers is None and one.distinct < column.distinct]
    return len(labels) > 1 and determines(combined(parts), column.codes)


def computed(columns: Sequence[Column]) -> Iterator[tuple[Column, str]]:
    """The numeric columns that are a sum, product or ratio of others, each with its formula."""
    if not columns or len(columns[0].codes) < MIN_ROWS:
        return
    step = len(columns[0].codes) // MAX_SAMPLED_ROWS + 1
    values = {column: column.amounts[::step] for column in columns}
    for column in columns[::-1]:
        others = {other: one for other, one in values.items() if other is not column}
        if formula := _as_sum(values[column], others):
            del values[column]
            yield column, formula
    for column in list(values)[::-1] if len(values) <= MAX_COLUMNS_IN_PRODUCTS else ():
        others = {other: one for other, one in values.items() if other is not column}
        if formula := _as_product(values[column], others):
            del values[column]
            yield column, formula


def _as_sum(target: Floats, others: dict[Column, Floats]) -> str | None:
    """Tries the runs of neighbouring columns, which is how people write the parts of a total."""
    columns = list(others)
    for first in range(len(columns)):
        total = np.zeros(len(target))
        for last, column in enumerate(columns[first : first + MAX_SUMMED], first):
            total = total + others[column]
            if _agree(target, total):
                return " + ".join(one.name for one in columns[first : last + 1])
    return None


def _as_product(target: Floats, others: dict[Column, Floats]) -> str | None:
    with np.errstate(all="ignore"):
        for (a, x), (b, y) in itertools.permutations(others.items(), 2):
            for sign, result in (("/", x / y), ("*", x * y)):
                if _agree(target, result):
                    return f"{a.name} {sign} {b.name}"
    return None


def _agree(target: Floats, result: Floats) -> bool:
    if not np.isfinite(result).all():
        return False
    errors = abs(result - target)
    if errors.mean() > MAX_ERROR_OF_SPREAD * target.std():
        return False
    shares = errors / abs(target).clip(1e-300)
    return bool(np.median(shares) < USUAL_ERROR and np.quantile(shares, 0.95) < LARGEST_ERROR)
