"""Fuzzy rules as a person reads them: with ranges, and with counts of the rows inside those.

A term such as "medium" is a triangle of membership. It is shown as the range in which that is at
least a half, cut to the values in the table and rounded outward. All counts are made from the
ranges as they are shown, in the user's units, so a filter in a spreadsheet gives the same numbers.

Shapes: n rows, d inputs. A table of `columns` is (n, d + 1), with the output last. A label's column
is 1 where the category has that label and else 0. A variable that does not exist in a row is NaN.
"""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np
from scipy.special import betaln

from evohedra_schemas.findings import FuzzyRule
from evohedra_worker.arrays import Bools, Floats, Ints
from evohedra_worker.models.base import Input
from evohedra_worker.models.fuzzy.rules import ABSENT, SHOWN_MEMBERSHIP

WORDS = {
    3: ["low", "medium", "high"],
    5: ["very low", "low", "medium", "high", "very high"],
    7: ["lowest", "very low", "low", "medium", "high", "very high", "highest"],
}
DIGITS = 3
"""The significant digits of a range's ends; more where the range is narrow."""
EXACT_DIGITS = 12
"""The digits that survive the way to a model's scale and back."""
MIN_CONFIRMED = 2
"""A rule that holds in one row only repeats that row."""
MAX_CHANCE = 0.1
"""A rule says nothing if rows drawn at random would meet its conclusion as often, this easily."""


@dataclass(frozen=True)
class Statement:
    """A condition or a conclusion: that a column lies from `low` to `high`, both included."""

    text: str
    column: int
    low: float
    high: float

    def holds(self, columns: Floats) -> Bools:
        values = columns[:, self.column]
        return (self.low <= values) & (values <= self.high)


@dataclass(frozen=True)
class ReadableRule:
    """IF all the conditions hold THEN the conclusion does."""

    conditions: list[Statement]
    conclusion: Statement
    weight: float

    def covers(self, columns: Floats) -> Bools:
        """Which rows meet every condition. The output's column may be left off."""
        return np.asarray(np.all([one.holds(columns) for one in self.conditions], axis=0))

    def is_informative(self, columns: Floats) -> bool:
        """Whether the conclusion mostly holds where the conditions do, and clearly less elsewhere.

        The latter is Fisher's exact test, which a conclusion that spans the whole range fails.
        """
        inside = self.covers(columns)
        concluded = self.conclusion.holds(columns)
        confirmed = int((inside & concluded).sum())
        if confirmed < max(MIN_CONFIRMED, inside.sum() / 2):
            return False
        chance = chance_of_overlap(confirmed, int(inside.sum()), int(concluded.sum()), len(columns))
        return chance <= MAX_CHANCE

    def counted(self, columns: Floats) -> FuzzyRule:
        """The rule as text, with how many of these rows it covers and is right about."""
        inside = self.covers(columns)
        covered = int(inside.sum())
        confirmed = int((inside & self.conclusion.holds(columns)).sum())
        conditions = " AND ".join(one.text for one in self.conditions)
        return FuzzyRule(
            text=f"IF {conditions} THEN {self.conclusion.text}",
            coverage=covered / len(columns),
            confidence=confirmed / max(covered, 1),
            weight=self.weight,
            rows=len(columns),
            covered=covered,
            confirmed=confirmed,
        )


def chance_of_overlap(shared: int, drawn: int, marked: int, rows: int) -> float:
    """That at least `shared` of the rows that are drawn at random are marked ones.

    It is the hypergeometric tail. `scipy.stats` has it, but takes half a second to load.
    """

    def log_ways(count: int, chosen: Ints | int) -> Floats:
        return np.asarray(-np.log1p(count) - betaln(count - chosen + 1, chosen + 1))

    overlaps = np.arange(max(shared, drawn + marked - rows), min(drawn, marked) + 1)
    ways = log_ways(marked, overlaps) + log_ways(rows - marked, drawn - overlaps)
    return float(np.exp(ways - log_ways(rows, drawn)).sum())


def covered_by_any(rules: list[ReadableRule], columns: Floats) -> Bools:
    """Which rows meet all the conditions of at least one rule."""
    covered = np.zeros(len(columns), bool)
    for rule in rules:
        covered |= rule.covers(columns)
    return covered


def crisp_statement(subject: Input, column: int, term: int) -> Statement:
    """That a component is absent or present, or that a category lacks or has a label."""
    if term == ABSENT:
        word = "absent" if subject.label is None else f"not {subject.label}"
        return Statement(f"{subject.name} is {word}", column, 0, 0)
    word = "present" if subject.label is None else subject.label
    return Statement(f"{subject.name} is {word}", column, math.ulp(0), math.inf)


def range_statement(
    subject: Input, column: int, word: str, ends: Floats, values: Floats
) -> Statement:
    """`ends` (2) are where the term holds, on the model's scale; `values` are in the user's."""
    low, high = np.clip([subject.in_units(end) for end in ends], values.min(), values.max())
    low, high = _without_round_off(np.array([low, high])).tolist()
    shown_low = _rounded(low, high - low, ROUND_FLOOR)
    shown_high = _rounded(high, high - low, ROUND_CEILING)
    text = (
        f"{subject.name} is {word} ({shown_low:.{EXACT_DIGITS}g} to {shown_high:.{EXACT_DIGITS}g})"
    )
    return Statement(text, column, shown_low, shown_high)


def shown_range(triangle: Floats) -> Floats:
    """The two ends between which a triangle (a, b, c) has enough membership to be shown."""
    feet = triangle[[0, 2]]
    ends: Floats = feet + SHOWN_MEMBERSHIP * (triangle[1] - feet)
    return ends


def user_column(subject: Input, values: Floats) -> Floats:
    """One column (n) on a model's scale, as the user gave it."""
    if subject.label is not None:
        return np.asarray(values > 0, float)
    return _without_round_off(np.array([subject.in_units(value) for value in values.tolist()]))


def _without_round_off(values: Floats) -> Floats:
    largest = Decimal(float(abs(values).max()))
    places = EXACT_DIGITS - 1 - largest.adjusted()
    return np.array([round(value, places) + 0.0 for value in values.tolist()])


def _rounded(end: float, width: float, direction: str) -> float:
    size = min(abs(end), width or math.inf)
    last_place = Decimal(1).scaleb(Decimal(repr(size)).adjusted() - DIGITS + 1)
    return float(Decimal(repr(end)).quantize(last_place, direction))
