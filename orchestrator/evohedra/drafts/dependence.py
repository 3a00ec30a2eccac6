"""Finds the numeric columns that are computed from others, and so cannot be set on their own."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evohedra.drafts.columns import Column, sampled_rows
from evohedra_worker import Floats

MIN_ROWS = 8
SPARE_ROWS = 6
"""A linear fit says something only with so many more different rows than terms."""
MAX_SAMPLED_ROWS = 400
SCREENED_ROWS = 16
MAX_SUMMED = 5
MAX_FACTORS = 3
MAX_COLUMNS_IN_PRODUCTS = 30
MIN_LEVELS = 3
"""In a fractional design, a factor with two levels is the product of others on purpose."""
MIN_LEVELS_PER_OPERAND = 5
MAX_ERROR_OF_SPREAD = 0.03
MAX_ROUNDING = 0.1
USUAL_ERROR = 0.02
LARGEST_ERROR = 0.15
"""How far a computed column is off, usually and at most, since what it came from was rounded."""

Values = Mapping[Column, Floats]


class Relation(NamedTuple):
    operands: Sequence[Column]
    reason: str


def computed(
    targets: Sequence[Column], given: Sequence[Column]
) -> Iterator[tuple[Column, Relation]]:
    """Those of the targets that follow from the others, or from the `given` ones.

    People put a sum or a ratio after its operands, and set the rounder of two numbers.
    """
    columns = sorted([*targets, *given], key=lambda column: column.position)
    if not targets or len(targets[0].codes) < MIN_ROWS:
        return
    sample = sampled_rows(columns[0], MAX_SAMPLED_ROWS)
    values = {column: column.amounts[sample] for column in columns}
    last_first = [one for one in reversed(targets) if one.distinct >= MIN_LEVELS]
    finest_first = sorted(last_first, key=lambda one: -one.distinct)
    for relation_of, order in (
        (_as_sum, last_first),
        (_as_product, last_first),
        (_as_weighted_sum, finest_first),
    ):
        for column in [one for one in order if one in values]:
            rows = column.is_filled[sample]
            others = {other: one[rows] for other, one in values.items() if other is not column}
            target = values[column][rows]
            can_tell = others and len(target) >= MIN_ROWS and target.std()
            if can_tell and (found := relation_of(target, others)):
                del values[column]
                yield column, found


def _as_sum(target: Floats, others: Values) -> Relation | None:
    """Of the runs of neighbouring columns, the one that is nearest, and of those the shortest."""
    runs = [(run, total) for run, total in _runs(others) if len(run) > 1 and _agree(target, total)]
    # A small term beside one that is nearly the target itself is no part of it.
    runs = [
        (run, total)
        for run, total in runs
        if all(3 * abs(total - target).mean() <= abs(others[one] - target).mean() for one in run)
    ]
    if not runs:
        return None
    run, _ = min(
        runs, key=lambda one: (round(abs(one[1] - target).mean() / target.std(), 6), len(one[0]))
    )
    return Relation(run, f"it is {_sum_in_words(run)}")


def _as_product(target: Floats, others: Values) -> Relation | None:
    """A product or ratio of two columns or sums, perhaps times a constant such as 100."""
    rows = np.flatnonzero(target)
    if len(others) > MAX_COLUMNS_IN_PRODUCTS or len(np.unique(target[rows])) < MIN_LEVELS:
        return None
    runs, totals = zip(((), np.ones(len(target))), *_runs(others), strict=True)
    rows = rows[:: len(rows) // SCREENED_ROWS + 1]
    few = np.array(totals)[:, rows]
    found = []
    with np.errstate(all="ignore"):
        for sign, apply in (("/", np.divide), ("*", np.multiply)):
            factors = target[rows] / apply(few[:, None], few[None])
            is_steady = factors.std(2) < LARGEST_ERROR / 3 * abs(factors.mean(2))
            for a, b in np.argwhere(is_steady):
                factor = np.median(factors[a, b])
                result = factor * apply(totals[a], totals[b])
                if _agree(target, result) and not _is_chosen(target, result):
                    error = abs(result - target).mean() / target.std()
                    found.append((len(runs[a] + runs[b]) * (error + 1e-3), a, b, sign, factor))
    if not found:
        return None
    _, a, b, sign, factor = min(found)
    first, second = (
        f"({_sum_in_words(run)})" if run[1:] else _sum_in_words(run) for run in (runs[a], runs[b])
    )
    formula = f"{first or 1} {sign} {second}".removeprefix("1 * ") if second else first
    how = "it is" if abs(factor - 1) < USUAL_ERROR else "it is in proportion to"
    return Relation(runs[a] + runs[b], f"{how} {formula}")


def _is_chosen(target: Floats, result: Floats) -> bool:
    """A few exact values are set, and what only scatters around them follows from them."""
    levels = len(np.unique(target))
    return levels**2 < len(np.unique(result)) and not np.allclose(result, target, rtol=1e-3)


def factors(goal: Column, columns: Sequence[Column]) -> set[Column]:
    """The columns of which the goal is a product or a ratio, as a yield is of two peak areas."""
    rows = sampled_rows(goal, MAX_SAMPLED_ROWS)
    rows = rows[goal.amounts[rows] > 0]
    logs = {one: np.log(one.amounts[rows]) for one in columns if (one.amounts[rows] > 0).all()}
    target = np.log(goal.amounts[rows])
    if len(np.unique(target)) < MIN_ROWS or len(logs) > MAX_COLUMNS_IN_PRODUCTS:
        return set()
    tolerance = min(USUAL_ERROR, MAX_ROUNDING * target.std())
    for count in range(2, MAX_FACTORS + 1):
        exponents = np.array(list(itertools.product((1, -1), repeat=count)))
        found = {
            column
            for some in itertools.combinations(logs, count)
            if (target - exponents @ [logs[one] for one in some]).std(1).min() < tolerance
            for column in some
        }
        if found:
            return found
    return set()


def _as_weighted_sum(target: Floats, others: Values) -> Relation | None:
    """Least squares on all the others, from which the needless ones are then dropped."""
    operands = list(others)

    def error_with(columns: Sequence[Column]) -> float:
        table = np.unique(np.column_stack([target, *map(others.__getitem__, columns)]), axis=0)
        table = (table - table.mean(0)) / table.std(0).clip(1e-300)
        freedom = len(table) - len(columns) - 1
        if freedom < max(SPARE_ROWS, len(columns) / 2):
            return np.inf
        residuals = table[:, 0] - table[:, 1:] @ np.linalg.lstsq(table[:, 1:], table[:, 0])[0]
        return float(np.sqrt((residuals**2).sum() / freedom))

    if len(operands) > 2 * MAX_COLUMNS_IN_PRODUCTS:
        return None
    least = error_with(operands)
    if least > MAX_ERROR_OF_SPREAD / 3:
        return None
    for column in sorted(operands, key=lambda one: -one.distinct):
        fewer = [one for one in operands if one is not column]
        if fewer and error_with(fewer) <= 1.5 * least + 1e-6:
            operands = fewer
    # A few values can be fitted by the columns that happen to change with them.
    if len(np.unique(target)) < MIN_LEVELS_PER_OPERAND * len(operands):
        return None
    return Relation(operands, f"it can be computed from {', '.join(one.name for one in operands)}")


def _runs(values: Values) -> Iterator[tuple[tuple[Column, ...], Floats]]:
    """Neighbouring columns with their sum, which is how people write the parts of a total."""
    columns = tuple(values)
    for first in range(len(columns)):
        run = columns[first : first + MAX_SUMMED]
        for length, total in enumerate(itertools.accumulate(map(values.__getitem__, run)), 1):
            yield run[:length], total


def _sum_in_words(run: Sequence[Column]) -> str:
    return " + ".join(one.name for one in run)


def _rounding(values: Floats) -> float:
    """Half of their last digit, unless that is most of their spread."""
    digits = next((n for n in range(7) if np.allclose(values.round(n), values, 0, 1e-9)), 7)
    return min(0.5 * 10.0**-digits, MAX_ROUNDING * float(values.std()))


def _agree(target: Floats, result: Floats) -> bool:
    if not np.isfinite(result).all():
        return False
    errors = (abs(result - target) - _rounding(target)).clip(0)
    if errors.mean() > MAX_ERROR_OF_SPREAD * target.std():
        return False
    shares = errors / abs(target).clip(1e-300)
    return bool(np.median(shares) < USUAL_ERROR and np.quantile(shares, 0.95) < LARGEST_ERROR)
